"""What a run's weights have seen, its parents' included."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from edge_vein.capture.dataset import Dataset
from edge_vein.errors import VeinError
from edge_vein.inference.bundle import Bundle
from vein_models.data import split
from vein_models.run import Parent, Recipe, Run


def as_parent(run: Run) -> Parent:
    recipe = run.recipe
    return Parent(
        folder=run.folder.resolve(), trained_on=trained_on(recipe), identities=sorted(_seen(recipe))
    )


def shipped_as_parent() -> Parent:
    """It has seen synthetic identities alone."""
    return Parent(folder=None, trained_on=Bundle.load().manifest.trained_on, identities=[])


def trained_on(recipe: Recipe) -> str:
    sets = (split(folder)[0] for folder in recipe.folders)
    sources = [f"{dataset.name} ({len(dataset.identities)} identities)" for dataset in sets]
    if recipe.target:
        sources.append(f"unlabelled captures of {recipe.target.name}")
    earlier = recipe.parent.trained_on if recipe.parent else "ImageNet" if recipe.imagenet else None
    this = f"{', '.join(sources)}; {recipe.steps} steps, seed {recipe.seed}"
    return f"{earlier}; then {this}" if earlier else this


def unseen(dataset: Dataset, recipe: Recipe) -> Dataset:
    """The set without the identities that training saw, who would flatter any figure."""
    seen, home = _seen(recipe), _homes(dataset)
    identities = {name: files for name, files in dataset.identities.items() if home[name] not in seen}
    if len(identities) < min(2, len(dataset.identities)):
        raise VeinError(f"Training saw nearly every identity of {dataset.name}. Use a set that it did not.")
    return replace(dataset, identities=identities)


def homes(sets: Iterable[Dataset]) -> list[Path]:
    """Each identity's folder, by which it is known."""
    return [home for dataset in sets for home in _homes(dataset).values()]


def _seen(recipe: Recipe) -> set[Path]:
    today = homes(split(folder)[0] for folder in recipe.folders)
    return {*today, *recipe.identities, *(recipe.parent.identities if recipe.parent else ())}


def _homes(dataset: Dataset) -> dict[str, Path]:
    """Links are followed, unless they lead several identities into one folder of loose images."""
    firsts = {name: files[0] for name, files in dataset.identities.items()}
    sharing = Counter(file.resolve().parent for file in firsts.values())
    return {
        name: file.resolve().parent if sharing[file.resolve().parent] == 1 else file.parent.resolve()
        for name, file in firsts.items()
    }
