"""The commands that work on a folder of labelled images."""

import json
from argparse import Namespace

from edge_vein.capture.dataset import Dataset
from edge_vein.capture.sensor import Framing, Sensor
from edge_vein.evaluation.figures import figures
from edge_vein.evaluation.report import summary, write_report
from edge_vein.evaluation.trial import run_trial
from edge_vein.imaging.region import REGION_SHAPES
from edge_vein.inference.bundle import NETWORK, Bundle
from edge_vein.inference.network import quickest_network
from edge_vein.synthesis.people import CAPTURES, write_set


def evaluate(arguments: Namespace) -> None:
    dataset, bundle = Dataset.open(arguments.folder, arguments.people), Bundle.load(arguments.model)
    bundle.check_reads(dataset.sensor)
    example = bundle.reference(REGION_SHAPES[dataset.sensor.modality]).flat
    trial = run_trial(dataset, quickest_network(bundle.files[NETWORK], example))
    calibration = bundle.manifest.calibration_for(dataset.sensor.modality)
    result = figures(trial, calibration)
    lines = (f"{label:<44}{value}" for label, value in summary(result).items())
    print(json.dumps(result) if arguments.json else "\n".join(lines))
    if arguments.report:
        write_report(arguments.report, trial, calibration, result)


def synthesize(arguments: Namespace) -> None:
    framing: Framing = arguments.framing or ("roi" if arguments.modality == "palm" else "frame")
    write_set(
        arguments.folder,
        Sensor(modality=arguments.modality, framing=framing),
        arguments.identities,
        arguments.seed,
    )
    print(f"Wrote {arguments.folder}. Identities: {arguments.identities}, with {CAPTURES} captures each.")
