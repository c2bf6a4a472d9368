"""The vein-export command."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from edge_vein.capture.dataset import Dataset, People
from edge_vein.cli.shell import at_least, path, run_command
from edge_vein.errors import VeinError
from edge_vein.imaging.region import REGION_SHAPES
from edge_vein.inference.bundle import NETWORK, Bundle
from edge_vein.inference.calibration import FEWEST_CALIBRATION_IDENTITIES
from edge_vein.inference.gpu import open_engine
from edge_vein.inference.network import Input
from vein_models.bundles import check_destination
from vein_models.cli import require_workstation
from vein_models.data import distinct

if TYPE_CHECKING:  # imported on demand, since building an engine needs neither onnx nor torch
    from vein_export.export import Source

_FILE_OPTIONS = ("reads", "mean", "std", "size", "output")


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("vein-export", description="Turn a trained network into an INT8 bundle.")
    parser.add_argument(
        "source", metavar="NETWORK", type=path, nargs="?", help="a .onnx or .pt2 file, or a run of vein-train"
    )
    parser.add_argument("--out", metavar="BUNDLE", type=path)
    parser.add_argument(
        "--calibrate-on",
        metavar="DIR",
        type=path,
        nargs="+",
        default=[],
        help="labelled sets that training never saw (default for a run: the identities that it kept back)",
    )
    parser.add_argument(
        "--people", choices=get_args(People), default="all", help="which people of those sets"
    )
    parser.add_argument(
        "--engine", metavar="DIR", type=path, help="also build TensorRT engines for this machine, into DIR"
    )
    parser.add_argument(
        "--model",
        metavar="BUNDLE",
        type=path,
        help="for --engine without NETWORK (default: the shipped bundle)",
    )
    add = parser.add_argument_group("for a .onnx or .pt2 file").add_argument
    add("--reads", choices=get_args(Input), help="which picture it takes (default: its input's name)")
    add(
        "--mean", metavar="M", type=float, nargs="+", help="subtracted from the picture, or from each channel"
    )
    add(
        "--std",
        metavar="S",
        type=float,
        nargs="+",
        help="what the picture, or each channel, is then divided by",
    )
    add("--size", metavar=("HEIGHT", "WIDTH"), type=at_least(8), nargs=2, help="in place of a free size")
    add("--output", metavar="NAME", help="which of several outputs to match")
    parser.set_defaults(command=_run)
    return run_command(parser, argv)


def _run(arguments: argparse.Namespace) -> None:
    if arguments.source and arguments.out and not arguments.model:
        _export(arguments)
    elif arguments.source or arguments.out or arguments.calibrate_on or not arguments.engine:
        raise VeinError("Give either NETWORK --out BUNDLE [--engine DIR], or --engine DIR [--model BUNDLE].")
    if arguments.engine:
        _build_engines(Bundle.load(arguments.out or arguments.model), arguments.engine)


def _export(arguments: argparse.Namespace) -> None:
    if arguments.people != "all" and not arguments.calibrate_on:
        raise VeinError("--people chooses among the sets of --calibrate-on. Name those too.")
    require_workstation()
    from vein_export.export import export

    check_destination(arguments.out)
    manifest, measured = export(_source(arguments), arguments.out)
    print(f"{measured}\n\nWrote {arguments.out}, which gives a {manifest.template}.", end=" ")
    print(f"INT8 differs from floating point by at most {manifest.parity['int8_error']:.1%}.")
    for modality in manifest.modalities:
        identities = manifest.calibration_for(modality).identities
        print(f"Calibrated on {identities} identities ({modality}).")
        if identities < FEWEST_CALIBRATION_IDENTITIES:
            print(f"A door needs {FEWEST_CALIBRATION_IDENTITIES}. Name larger sets with --calibrate-on.")


def _source(arguments: argparse.Namespace) -> "Source":
    options = {name: value for name in _FILE_OPTIONS if (value := getattr(arguments, name))}
    sets = [Dataset.open(folder, arguments.people) for folder in distinct(arguments.calibrate_on)]
    if not arguments.source.is_dir():
        from vein_export.own.ends import Options
        from vein_export.own.source import from_file

        return from_file(arguments.source, sets, Options(**options))
    if options:
        raise VeinError(f"--{next(iter(options))} is for a .onnx or .pt2 file. A run knows its own network.")
    require_workstation("torch")
    from vein_export.runs import from_run
    from vein_models.run import Run

    return from_run(Run(arguments.source), sets)


def _build_engines(bundle: Bundle, folder: Path) -> None:
    """Needs no torch, so that it runs on the terminal: an engine is of no use on another machine."""
    for modality, shape in REGION_SHAPES.items():
        if modality in bundle.manifest.modalities:
            try:
                with open_engine(bundle.files[NETWORK], bundle.reference(shape), folder, must_keep=True):
                    print(f"The {modality} engine in {folder} agrees with the bundle's reference outputs.")
            except VeinError as error:
                raise VeinError(f"Cannot build an engine on this machine: {error}") from None
