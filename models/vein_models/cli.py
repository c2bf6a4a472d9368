"""The vein-train command."""

import argparse
from importlib.util import find_spec
from pathlib import Path

from edge_vein.cli.shell import at_least, run_command
from edge_vein.errors import VeinError


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("vein-train", description="Train a network. Run it again to resume.")
    parser.add_argument("method", metavar="METHOD", help="veincode")
    parser.add_argument(
        "folders", metavar="DIR", type=Path, nargs="+", help="<identity>/<image>, and sensor.toml"
    )
    parser.add_argument("--out", metavar="RUN", type=Path, required=True)
    parser.add_argument("--steps", type=at_least(1), help="default: the method's own")
    parser.add_argument("--seed", type=at_least(0), default=0)
    parser.set_defaults(command=_train)
    return run_command(parser, argv)


def _train(arguments: argparse.Namespace) -> None:
    require_workstation()
    from vein_models.data import split
    from vein_models.methods import METHODS
    from vein_models.run import Recipe, Run
    from vein_models.train import train

    if arguments.method not in METHODS:
        raise VeinError(f"There is no method {arguments.method!r}. Choose from: {', '.join(METHODS)}.")
    folders = [folder.resolve() for folder in arguments.folders]
    for folder in folders:
        split(folder)  # refuse a bad folder before a run records it
    steps = arguments.steps or METHODS[arguments.method].steps
    train(
        Run.start(
            arguments.out, Recipe(method=arguments.method, folders=folders, steps=steps, seed=arguments.seed)
        )
    )
    print(f"Trained. Next: vein-export {arguments.out} --out BUNDLE")


def require_workstation() -> None:
    if not (find_spec("torch") and find_spec("onnx")):
        raise VeinError("This needs torch and onnx. In the checkout, run: pip install '.[workstation]'")
