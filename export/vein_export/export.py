"""From a finished run to a checked, calibrated bundle."""

from collections.abc import Sequence
from pathlib import Path

from edge_vein.capture.dataset import Dataset
from edge_vein.evaluation.calibrate import calibrate, calibrate_by_modality
from edge_vein.evaluation.trial import run_trial
from edge_vein.imaging.region import PREPROCESSING
from edge_vein.inference.bundle import MATCHER, Manifest
from edge_vein.inference.network import Network
from vein_export.card import model_card
from vein_export.convert import to_onnx
from vein_export.parity import check_parity
from vein_export.precision import quantise
from vein_export.references import reference_inputs
from vein_models.bundles import check_destination, write_bundle
from vein_models.data import sample, split
from vein_models.lineage import trained_on, unseen
from vein_models.methods import METHODS
from vein_models.run import Run
from vein_models.train import finished_describer


def export(run: Run, bundle: Path, calibration_sets: Sequence[Dataset] = ()) -> Manifest:
    """A modality that `calibration_sets` lack is calibrated on the identities that training kept back."""
    check_destination(bundle)
    recipe = run.recipe
    describer = finished_describer(run, recipe)
    trained, kept_back = zip(*map(split, recipe.folders), strict=True)
    covered = {dataset.sensor.modality for dataset in calibration_sets}
    uncovered = [dataset for dataset in kept_back if dataset.sensor.modality not in covered]
    strangers = [unseen(dataset, recipe) for dataset in (*calibration_sets, *uncovered)]
    examples, others = sample(trained, describer.reads), sample(kept_back, describer.reads)
    fp32 = to_onnx(describer, examples[0])
    quantised = quantise(fp32, examples, others)
    parity = check_parity(describer, fp32, quantised.model, others)
    runtime = Network(quantised.model)
    trials = [run_trial(dataset, runtime) for dataset in strangers]
    manifest = Manifest(
        method=recipe.method,
        modalities=sorted({dataset.sensor.modality for dataset in strangers}),
        preprocessing=PREPROCESSING,
        template=METHODS[recipe.method].template,
        matcher=MATCHER,
        calibration=calibrate(trials),
        calibration_by_modality=calibrate_by_modality(trials),
        trained_on=trained_on(recipe),
        parity=parity,
        sha256={},
    )
    card = model_card(recipe, manifest, quantised, trials)
    write_bundle(bundle, manifest, quantised.model, reference_inputs(describer.reads), card)
    return manifest
