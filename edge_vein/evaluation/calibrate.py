"""Fits the distribution that turns match strengths into false-match rates."""

from collections.abc import Sequence

from edge_vein.capture.sensor import Modality
from edge_vein.errors import VeinError
from edge_vein.evaluation.trial import Trial
from edge_vein.inference.calibration import Calibration, bounding


def calibrate(trials: Sequence[Trial]) -> Calibration:
    strangers = [trial.strengths[trial.compared & ~trial.same] for trial in trials]
    if min(map(len, strangers)) < 2:
        raise VeinError("Calibration needs usable images of at least two identities in each folder.")
    sets = [trial.dataset for trial in trials]
    return bounding(strangers, sum(len(each.identities) for each in sets), [each.name for each in sets])


def calibrate_by_modality(trials: Sequence[Trial]) -> dict[Modality, Calibration]:
    """So that one modality's heavy tail does not raise the others' thresholds. Empty if there is only one."""
    groups: dict[Modality, list[Trial]] = {}
    for trial in trials:
        groups.setdefault(trial.dataset.sensor.modality, []).append(trial)
    return {modality: calibrate(group) for modality, group in groups.items()} if len(groups) > 1 else {}
