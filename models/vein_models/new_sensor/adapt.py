"""Moves a bundle's centre to the mean of a new sensor's captures. It needs no labels and no training."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx

from edge_vein.capture.dataset import Dataset
from edge_vein.errors import VeinError
from edge_vein.evaluation.calibrate import calibrate
from edge_vein.evaluation.figures import figures
from edge_vein.evaluation.rates import percent
from edge_vein.evaluation.report import summary
from edge_vein.evaluation.trial import Trial, run_trial
from edge_vein.imaging.region import Region
from edge_vein.inference.bundle import NETWORK, REFERENCES, Bundle, shipped_network
from edge_vein.inference.calibration import FEWEST_CALIBRATION_IDENTITIES, Calibration, stricter
from edge_vein.inference.inputs import input_of
from edge_vein.inference.network import Network
from edge_vein.inference.reference import unpack_references
from edge_vein.matching.encoder import describe
from edge_vein.matching.score import score
from edge_vein.matching.template import Probe, Stack
from vein_models.bundles import CARD, CENTRE, check_destination, is_shipped, table, write_bundle
from vein_models.data import unlabelled

_MOST_CAPTURES = 300


def adapt(source: Path, folder: Path, out: Path, labelled: Path | None = None) -> None:
    """Centring alone does not keep the false-accept rate, so a labelled set tightens the calibration."""
    bundle = Bundle.load(source if source.exists() or not is_shipped(source) else None)
    if out.resolve() == source.resolve():
        raise VeinError(f"Adapting would overwrite {source}. Name a new folder with --out.")
    check_destination(out)
    sensor, regions = unlabelled(folder, _MOST_CAPTURES)
    bundle.check_reads(sensor)
    check = Dataset.open(labelled) if labelled else None
    if check and check.sensor != sensor:
        raise VeinError(
            f"{labelled} and {folder} have different sensor.toml files. Check on the same sensor."
        )
    model, calibration = _recentred(bundle, regions), bundle.manifest.calibration_for(sensor.modality)
    old, new = Network(bundle.files[NETWORK]), Network(model)
    before, after = (run_trial(check, network) if check else None for network in (old, new))
    tightened = stricter(calibration, calibrate([after])) if after else calibration
    columns = {
        "Before": _measured(regions, old, calibration, before),
        "After": _measured(regions, new, tightened, after),
    }
    name = folder.resolve().name
    measured, captures = table(name, columns), f"{len(regions)} unlabelled captures of {name}"
    note = _fitness(check)
    changes = {
        "trained_on": f"{bundle.manifest.trained_on}; adapted to {captures}",
        "modalities": [sensor.modality],
        "calibration": tightened,
        "calibration_by_modality": {},
    }
    card = (source / CARD).read_text("utf-8") if (source / CARD).exists() else ""
    card += f"\n## Adapted\n\nCentred on {captures}. The figures above are from before that.\n\n{measured}\n"
    card += f"\n{note}\n"
    inputs = [reference.flat for reference in unpack_references(bundle.files[REFERENCES]).values()]
    write_bundle(out, bundle.manifest.model_copy(update=changes), model, inputs, card)
    print(f"{measured}\n\nWrote {out}, adapted to {captures}.\n{note}")


def _fitness(check: Dataset | None) -> str:
    if check and len(check.identities) >= FEWEST_CALIBRATION_IDENTITIES:
        return f"The calibration now bounds the strangers of {check.name} too."
    return (
        "On this sensor it may let in more strangers than it promises. Before it guards a door, adapt it "
        f"with --check-on and a labelled set of {FEWEST_CALIBRATION_IDENTITIES} identities or more."
    )


def _recentred(bundle: Bundle, regions: Sequence[Region]) -> bytes:
    model, network = onnx.load_from_string(bundle.files[NETWORK]), Network(bundle.files[NETWORK])
    centre = next((tensor for tensor in model.graph.initializer if tensor.name == CENTRE), None)
    if centre is None:
        run = "shipped" if bundle.manifest.sha256[NETWORK] == shipped_network() else "RUN"
        raise VeinError(
            f"This {bundle.manifest.method} bundle has no centre to adapt: a grid template removes its "
            "sensor's share from each capture. With a labelled set, run: "
            f"vein-train finetune {run} DIR --out TUNED"
        )
    offset = np.mean([network.describe(input_of(region, network.reads)) for region in regions], axis=0)
    centre.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(centre) + offset, CENTRE))
    return model.SerializeToString()


def _measured(
    regions: Sequence[Region], network: Network, calibration: Calibration, trial: Trial | None
) -> dict[str, str]:
    return _likeness(regions, network, calibration) | (summary(figures(trial, calibration)) if trial else {})


def _likeness(regions: Sequence[Region], network: Network, calibration: Calibration) -> dict[str, str]:
    """Needs no labels: nearly every pair of the captures is two strangers."""
    templates = [describe(region, network) for region in regions]
    stack = Stack(templates)
    strengths = np.concatenate([Probe(each).strengths(stack)[:n] for n, each in enumerate(templates)])
    scores = score(strengths, 1, calibration)
    return {
        f"Pairs of the captures that pass at 1 in {10**level:,}": f"{percent(np.mean(scores >= level))}%"
        for level in (1, 2, 4)
    }
