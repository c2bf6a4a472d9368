"""The vein-train command."""

import argparse
from collections.abc import Callable
from importlib.util import find_spec

from edge_vein.cli.shell import at_least, path, run_command
from edge_vein.errors import VeinError

# Named here as well as in `methods`, so that --help needs no torch.
_METHODS = {
    "veincode": "the shipped bundle's method",
    "fast-transfer": "a U-Net and VGG-16, for fingers",
    "siamese-nmf": "gradient histograms on a shared basis, for fingers and backs of hands",
    "capsnet": "a capsule network, for fingers",
    "pvcodenet": "a Transformer encoder and residual blocks, for palms",
}
_SET = "<identity>/<image>, and sensor.toml"


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("vein-train", description="Train a network. Run it again to resume.")
    commands = parser.add_subparsers(dest="method", metavar="METHOD", required=True)

    def command(name: str, work: Callable[[argparse.Namespace], None], about: str) -> Callable[..., object]:
        subparser = commands.add_parser(name, help=about, description=about)
        subparser.set_defaults(command=work)
        return subparser.add_argument

    for name, about in _METHODS.items():
        add = command(name, _train, about)
        _add_run_arguments(add)
        add("--size", choices=("full", "narrow"), default="full", help="the paper's, or one for two cores")
        add("--variant", help="one of the paper's ablations or baselines")
        add("--imagenet", action="store_true", help="start from ImageNet weights, from Hugging Face")
        add("--start-from", metavar="RUN", type=path, help="start from a run on other identities")
        add("--target", metavar="DIR", type=path, help="siamese-nmf: unlabelled captures of another sensor")

    add = command("finetune", _fine_tune, "train a network further on a new sensor's labelled captures")
    add("run", metavar="RUN", type=path, help="a run, or the word `shipped` for the shipped model")
    _add_run_arguments(add)

    add = command("adapt", _adapt, "adapt a bundle to a new sensor's unlabelled captures")
    add("bundle", metavar="BUNDLE", type=path)
    add("folder", metavar="DIR", type=path, help="about 30 captures of different people, and sensor.toml")
    add("--out", metavar="BUNDLE", type=path, required=True)
    add("--check-on", metavar="DIR", type=path, help="a labelled set of that sensor, to calibrate on too")
    return run_command(parser, argv)


def _add_run_arguments(add: Callable[..., object]) -> None:
    add("folders", metavar="DIR", type=path, nargs="+", help=_SET)
    add("--out", metavar="RUN", type=path, required=True)
    add("--steps", type=at_least(1), help="default: the method's own")
    add("--seed", type=at_least(0), default=0)


def _train(arguments: argparse.Namespace) -> None:
    require_workstation("torch")
    from vein_models import recipes, workers
    from vein_models.train import train

    train(recipes.for_training(arguments), arguments.out)
    if workers.rank() == 0:
        print(f"Trained. Next: vein-export {arguments.out} --out BUNDLE")


def _fine_tune(arguments: argparse.Namespace) -> None:
    require_workstation("torch")
    from vein_models import recipes
    from vein_models.new_sensor.fine_tune import fine_tune

    fine_tune(recipes.for_fine_tuning(arguments), arguments.out)


def _adapt(arguments: argparse.Namespace) -> None:
    require_workstation()
    from vein_models.new_sensor.adapt import adapt

    adapt(arguments.bundle, arguments.folder, arguments.out, arguments.check_on)


def require_workstation(*modules: str) -> None:
    if missing := [name for name in ("onnx", *modules) if not find_spec(name)]:
        raise VeinError(
            f"This needs {' and '.join(missing)}. Install Edge Vein with its workstation extra, as in: "
            "pip install '.[workstation]'"
        )
