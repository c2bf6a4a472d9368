"""From vein-train's arguments to a checked recipe."""

from argparse import Namespace
from pathlib import Path

from edge_vein.capture.sensor import Modality
from edge_vein.errors import VeinError
from edge_vein.inference.bundle import MANIFEST
from vein_models.bundles import is_shipped
from vein_models.data import distinct, split
from vein_models.lineage import as_parent, homes, shipped_as_parent
from vein_models.method import Method
from vein_models.methods import METHODS, method_of
from vein_models.run import Recipe, Run

_FINE_TUNING_STEPS = 500


def for_training(arguments: Namespace) -> Recipe:
    name, method = arguments.method, METHODS[arguments.method]
    if arguments.size not in method.steps:
        raise VeinError(f"{name} has one size. Leave out --size.")
    if arguments.variant and arguments.variant not in method.variants:
        choices = ", ".join(method.variants) or "none"
        raise VeinError(f"{name} has no variant {arguments.variant!r}. It has: {choices}.")
    if arguments.imagenet and (arguments.size != "full" or arguments.start_from):
        raise VeinError("--imagenet goes with neither --size narrow nor --start-from.")
    if arguments.target and name != "siamese-nmf":
        raise VeinError("Only siamese-nmf trains with --target. For the others, use vein-train adapt.")
    folders = distinct(arguments.folders)
    modality, identities = _survey(method, folders)
    parent = _parent(arguments.start_from) if arguments.start_from else None
    recipe = Recipe(
        method=name,
        folders=folders,
        steps=arguments.steps or method.steps[arguments.size],
        seed=arguments.seed,
        size=arguments.size,
        variant=arguments.variant,
        modality=modality,
        classes=len(identities),
        identities=identities,
        imagenet=arguments.imagenet,
        target=arguments.target and arguments.target.resolve(),
        parent=as_parent(parent) if parent else None,
    )
    return _same_network(recipe, parent) if parent else recipe


def for_fine_tuning(arguments: Namespace) -> Recipe:
    parent, folders = (
        None if is_shipped(arguments.run) else _parent(arguments.run),
        distinct(arguments.folders),
    )
    modality, identities = _survey(method_of(parent) if parent else METHODS["veincode"], folders)
    changes = {
        "folders": folders,
        "steps": arguments.steps or _FINE_TUNING_STEPS,
        "seed": arguments.seed,
        "modality": modality,
        "identities": identities,
        "imagenet": False,
        "target": None,
        "parent": as_parent(parent) if parent else shipped_as_parent(),
        "fine_tuning": True,
    }
    if not parent:
        return Recipe.model_validate(changes | {"method": "veincode"})
    return _same_network(parent.recipe.model_copy(update=changes), parent)


def _survey(method: Method, folders: list[Path]) -> tuple[Modality, list[Path]]:
    """The folders' modality, and the identities that they have to train on."""
    sets = [split(folder)[0] for folder in folders]
    modalities = sorted({dataset.sensor.modality for dataset in sets})
    if len(modalities) > 1 and method.template == "vector":
        raise VeinError(
            f"This method trains on one modality, and the folders hold {' and '.join(modalities)}."
        )
    return modalities[0], homes(sets)


def _parent(folder: Path) -> Run:
    if (folder / MANIFEST).exists():
        raise VeinError(
            f"{folder} is a bundle, whose INT8 weights cannot be trained. Name the run it came from, "
            "or give finetune the word `shipped`."
        )
    return Run(folder)


def _same_network(recipe: Recipe, parent: Run) -> Recipe:
    any_modality = METHODS[recipe.method].template == "grid"
    for key in ("method", "size", "variant", *(() if any_modality else ("modality",))):
        theirs, ours = getattr(parent.recipe, key), getattr(recipe, key)
        if theirs != ours:
            raise VeinError(f"{parent.folder} has {key} {theirs}, not {ours}, so its weights do not fit.")
    return recipe
