"""Fits the distribution that turns match strengths into false-match rates."""

from collections.abc import Sequence

import numpy as np

from edge_vein.capture.sensor import Modality
from edge_vein.errors import VeinError
from edge_vein.evaluation.trial import Trial
from edge_vein.inference.bundle import Calibration

# A sensor that calibration never saw may have a heavier tail than any that it did.
_MARGIN, _MARGIN_OVER_LONGEST = 1.4, 1.15  # over the mean of their tails, and over the longest
_TAIL_SHARE = 0.002
# A small set's tail is taken deeper, or one pair of people who look alike would set it.
_SMALL_SET_SHARE, _FEWEST_IN_TAIL, _ENOUGH_IN_TAIL = 0.02, 30, 150
_BOUNDED_RATES = np.array([1e-1, 1e-2, 1e-3, 1e-4])


def calibrate(trials: Sequence[Trial]) -> Calibration:
    """A Gumbel distribution that lies above every trial's strangers, from 1 in 10 outwards."""
    strangers = [np.sort(trial.strengths[trial.compared & ~trial.same]) for trial in trials]
    if min(map(len, strangers)) < 2:
        raise VeinError("Calibration needs usable images of at least two identities in each folder.")
    tails = list(map(_tail_length, strangers))
    scale = max(_MARGIN * float(np.mean(tails)), _MARGIN_OVER_LONGEST * max(tails))
    location = max(
        np.max(np.quantile(s, 1 - _BOUNDED_RATES) + scale * np.log(_BOUNDED_RATES)) for s in strangers
    )
    return Calibration(
        location=round(float(location), 4),
        scale=round(scale, 4),
        identities=sum(len(trial.dataset.identities) for trial in trials),
        measured_on=[trial.dataset.name for trial in trials],
    )


def calibrate_by_modality(trials: Sequence[Trial]) -> dict[Modality, Calibration]:
    """So that one modality's heavy tail does not raise the others' thresholds. Empty if there is only one."""
    groups: dict[Modality, list[Trial]] = {}
    for trial in trials:
        groups.setdefault(trial.dataset.sensor.modality, []).append(trial)
    return {modality: calibrate(group) for modality, group in groups.items()} if len(groups) > 1 else {}


def _tail_length(ascending: np.ndarray) -> float:
    """The mean excess over a high threshold, which estimates an exponential tail's scale."""
    least = np.clip(_SMALL_SET_SHARE * len(ascending), _FEWEST_IN_TAIL, _ENOUGH_IN_TAIL)
    tail = ascending[-int(max(least, _TAIL_SHARE * len(ascending))) :]
    return max(float(np.mean(tail[1:] - tail[0])), 0.01)
