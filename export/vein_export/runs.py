"""From a finished training run to what export needs."""

from collections.abc import Sequence

from edge_vein.capture.dataset import Dataset
from edge_vein.inference.network import Network
from vein_export.convert import to_onnx
from vein_export.export import Source
from vein_export.parity import FP32_LIMIT, checked_drift
from vein_models.data import sample, split
from vein_models.lineage import trained_on, unseen
from vein_models.methods import METHODS
from vein_models.run import Run
from vein_models.train import finished_describer


def from_run(run: Run, sets: Sequence[Dataset]) -> Source:
    """A modality that `sets` lack is calibrated on the identities that training kept back."""
    recipe = run.recipe
    describer = finished_describer(run, recipe)
    trained, kept_back = zip(*map(split, recipe.folders), strict=True)
    covered = {dataset.sensor.modality for dataset in sets}
    uncovered = [dataset for dataset in kept_back if dataset.sensor.modality not in covered]
    strangers = [unseen(dataset, recipe) for dataset in (*sets, *uncovered)]
    examples, others = sample(trained, describer.reads), sample(kept_back, describer.reads)
    fp32 = to_onnx(describer, examples[0])
    exported, truth = map(Network(fp32).describe, others), map(describer.describe, others)
    return Source(
        method=recipe.method,
        about=METHODS[recipe.method].about,
        trained_on=trained_on(recipe),
        facts={"Size, variant": f"{recipe.size}, {recipe.variant or 'none'}"},
        fp32=fp32,
        fp32_error=checked_drift("fp32_error", exported, truth, FP32_LIMIT),
        examples=examples,
        others=others,
        calibration_sets=strangers,
    )
