"""python -m benchmarks.papers EXPERIMENT DATA WORK"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from edge_vein.cli.shell import at_least, run_command
from vein_models.bundles import table

from . import capsnet, fast_transfer, pvcodenet, siamese_nmf
from .lab import Lab

EXPERIMENTS: dict[str, Callable[[Lab], dict[str, str]]] = {
    "fast-transfer": fast_transfer.run,
    "siamese-nmf-to-fvusm": partial(siamese_nmf.run, source="sdumla", target="fvusm"),
    "siamese-nmf-to-sdumla": partial(siamese_nmf.run, source="fvusm", target="sdumla"),
    "capsnet": capsnet.run,
    "pvcodenet-palms": partial(pvcodenet.run, source="polyu-palm", door="polyu-palm"),
    "pvcodenet-fingers": partial(pvcodenet.run, source="sdumla", door="fvusm"),
}


def _run(arguments: argparse.Namespace) -> None:
    options = {name: vars(arguments)[name] for name in ("size", "steps", "variant")}
    columns = {
        f"Seed {seed}": EXPERIMENTS[arguments.experiment](
            Lab(arguments.data, arguments.work / arguments.experiment / str(seed), options | {"seed": seed})
        )
        for seed in arguments.seeds
    }
    print(table(arguments.experiment, columns))


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.papers", description="Run it again to resume.")
    parser.add_argument("experiment", choices=EXPERIMENTS)
    parser.add_argument("data", type=Path, help="holds sdumla, fvusm and polyu-palm")
    parser.add_argument("work", type=Path, help="for runs and bundles, which derive from real people")
    parser.add_argument("--seeds", type=at_least(0), nargs="+", default=[0, 1, 2])
    parser.add_argument("--size", choices=("narrow", "full"), default="narrow")
    parser.add_argument("--steps", type=at_least(1), help="default: the method's own")
    parser.add_argument("--variant", help="one of the paper's ablations or baselines")
    parser.set_defaults(command=_run)
    return run_command(parser, argv)


if __name__ == "__main__":
    raise SystemExit(main())
