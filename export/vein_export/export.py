"""From a network in floating point to a checked, calibrated bundle."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from edge_vein.capture.dataset import Dataset
from edge_vein.evaluation.calibrate import calibrate, calibrate_by_modality
from edge_vein.evaluation.figures import figures
from edge_vein.evaluation.report import summary
from edge_vein.evaluation.trial import run_trial
from edge_vein.imaging.region import PREPROCESSING
from edge_vein.inference.bundle import MATCHER, Manifest, shipped_network
from edge_vein.inference.network import ALIGNED, Network
from vein_export.card import model_card
from vein_export.parity import INT8_LIMIT, checked_drift
from vein_export.precision import quantise
from vein_export.references import reference_inputs
from vein_models.bundles import table, write_bundle


@dataclass(frozen=True)
class Source:
    """A training run, or someone's own network."""

    method: str
    about: str
    trained_on: str
    facts: Mapping[str, str]  # for the card
    fp32: bytes  # with the input and output that a door expects
    fp32_error: float
    examples: Sequence[np.ndarray]  # pictures that set the ranges of INT8
    others: Sequence[np.ndarray]  # pictures that measure its drift
    calibration_sets: Sequence[Dataset]


def export(source: Source, bundle: Path) -> tuple[Manifest, str]:
    """Also returns a table of the bundle's figures on the calibration sets."""
    quantised = quantise(source.fp32, source.examples, source.others)
    model = _marked_aligned(quantised.model)
    runtime, truth = Network(model), list(map(Network(source.fp32).describe, source.others))
    int8_error = checked_drift("int8_error", map(runtime.describe, source.others), truth, INT8_LIMIT)
    trials = [run_trial(dataset, runtime) for dataset in source.calibration_sets]
    manifest = Manifest(
        method=source.method,
        modalities=sorted({dataset.sensor.modality for dataset in source.calibration_sets}),
        preprocessing=PREPROCESSING,
        template="grid" if truth[0].ndim == 3 else "vector",
        matcher=MATCHER,
        calibration=calibrate(trials),
        calibration_by_modality=calibrate_by_modality(trials),
        trained_on=source.trained_on,
        parity={"fp32_error": source.fp32_error, "int8_error": int8_error},
        sha256={},
        beside=shipped_network(),
    )
    columns = {
        trial.dataset.name: summary(figures(trial, manifest.calibration_for(trial.dataset.sensor.modality)))
        for trial in trials
    }
    measured = table("Measured in INT8", columns)
    card = model_card(manifest, source.about, source.facts, quantised, measured)
    write_bundle(bundle, manifest, model, reference_inputs(runtime.reads, manifest.modalities), card)
    return manifest, measured


def _marked_aligned(model: bytes) -> bytes:
    marked = onnx.load_from_string(model)
    onnx.helper.set_model_props(marked, {ALIGNED: "true"})
    return marked.SerializeToString()
