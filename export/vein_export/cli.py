"""The vein-export command."""

import argparse
from pathlib import Path
from typing import get_args

from edge_vein.capture.dataset import Dataset, People
from edge_vein.cli.shell import run_command
from vein_models.cli import require_workstation


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("vein-export", description="Turn a training run into an INT8 bundle.")
    parser.add_argument("run", metavar="RUN", type=Path)
    parser.add_argument("--out", metavar="BUNDLE", type=Path, required=True)
    parser.add_argument(
        "--calibrate-on",
        metavar="DIR",
        type=Path,
        nargs="+",
        default=[],
        help="labelled sets that training never saw (default: the identities that it kept back)",
    )
    parser.add_argument(
        "--people", choices=get_args(People), default="all", help="which people of those sets"
    )
    parser.set_defaults(command=_export)
    return run_command(parser, argv)


def _export(arguments: argparse.Namespace) -> None:
    require_workstation()
    from vein_export.export import export
    from vein_models.run import Run

    sets = [Dataset.open(folder, arguments.people) for folder in arguments.calibrate_on]
    manifest = export(Run(arguments.run), arguments.out, sets)
    print(f"Wrote {arguments.out}. INT8 differs from torch by at most {manifest.parity['int8_error']:.1%}.")
    print(f"Calibrated on {manifest.calibration.identities} identities.")
