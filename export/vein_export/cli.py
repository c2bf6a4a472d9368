"""The vein-export command."""

import argparse
from pathlib import Path
from typing import get_args

from edge_vein.capture.dataset import Dataset, People
from edge_vein.cli.shell import path, run_command
from edge_vein.errors import VeinError
from edge_vein.imaging.region import REGION_SHAPES
from edge_vein.inference.bundle import NETWORK, Bundle
from edge_vein.inference.gpu import open_engine
from vein_models.cli import require_workstation


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("vein-export", description="Turn a training run into an INT8 bundle.")
    parser.add_argument("run", metavar="RUN", type=path, nargs="?")
    parser.add_argument("--out", metavar="BUNDLE", type=path)
    parser.add_argument(
        "--calibrate-on",
        metavar="DIR",
        type=path,
        nargs="+",
        default=[],
        help="labelled sets that training never saw (default: the identities that it kept back)",
    )
    parser.add_argument(
        "--people", choices=get_args(People), default="all", help="which people of those sets"
    )
    parser.add_argument(
        "--engine", metavar="DIR", type=path, help="also build TensorRT engines for this machine, into DIR"
    )
    parser.add_argument(
        "--model", metavar="BUNDLE", type=path, help="for --engine without RUN (default: the shipped bundle)"
    )
    parser.set_defaults(command=_run)
    return run_command(parser, argv)


def _run(arguments: argparse.Namespace) -> None:
    if arguments.run and arguments.out and not arguments.model:
        _export(arguments)
    elif arguments.run or arguments.out or arguments.calibrate_on or not arguments.engine:
        raise VeinError("Give either RUN --out BUNDLE [--engine DIR], or --engine DIR [--model BUNDLE].")
    if arguments.engine:
        _build_engines(Bundle.load(arguments.out or arguments.model), arguments.engine)


def _export(arguments: argparse.Namespace) -> None:
    if arguments.people != "all" and not arguments.calibrate_on:
        raise VeinError("--people chooses among the sets of --calibrate-on. Name those too.")
    require_workstation()
    from vein_export.export import export
    from vein_models.data import distinct
    from vein_models.run import Run

    sets = [Dataset.open(folder, arguments.people) for folder in distinct(arguments.calibrate_on)]
    manifest = export(Run(arguments.run), arguments.out, sets)
    print(f"Wrote {arguments.out}. INT8 differs from torch by at most {manifest.parity['int8_error']:.1%}.")
    print(f"Calibrated on {manifest.calibration.identities} identities.")


def _build_engines(bundle: Bundle, folder: Path) -> None:
    """Needs no torch, so that it runs on the terminal: an engine is of no use on another machine."""
    for modality, shape in REGION_SHAPES.items():
        if modality in bundle.manifest.modalities:
            try:
                with open_engine(bundle.files[NETWORK], bundle.reference(shape), folder, must_keep=True):
                    print(f"The {modality} engine in {folder} agrees with the bundle's reference outputs.")
            except VeinError as error:
                raise VeinError(f"Cannot build an engine on this machine: {error}") from None
