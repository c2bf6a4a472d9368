"""A training run's folder: what was asked for, and the latest checkpoint."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import torch
from pydantic import Field, ValidationError

from edge_vein.capture.sensor import Modality
from edge_vein.errors import VeinError
from edge_vein.settings import Settings, explain
from edge_vein.storage.files import written_whole
from vein_models import loop, workers
from vein_models.checkpoint import Checkpoint

_RECIPE, _CHECKPOINT = "run.json", "checkpoint.pt"
Size = Literal["full", "narrow"]


class Parent(Settings):
    """The run whose weights another starts from."""

    folder: Path | None  # None for the shipped model
    trained_on: str
    identities: list[Path]  # every one that it or its own parents saw, which calibration must avoid


class Recipe(Settings):
    method: str
    folders: list[Path]
    steps: int
    seed: int
    size: Size = "full"
    variant: str | None = None
    modality: Modality = "finger"
    classes: int = 0  # how many identities the network's classifier tells apart
    identities: list[Path] = Field(default_factory=list)  # trained on; the folders may change afterwards
    imagenet: bool = False
    target: Path | None = None  # unlabelled captures from the sensor that the network is meant for
    parent: Parent | None = None
    fine_tuning: bool = False


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.checkpoint = Checkpoint(folder / _CHECKPOINT)
        if not (folder / _RECIPE).exists():
            raise VeinError(f"{folder} is not a training run. Name the folder that vein-train wrote.")
        try:
            self.recipe = Recipe.model_validate_json((folder / _RECIPE).read_bytes())
        except ValidationError as error:
            raise VeinError(f"{folder / _RECIPE}: {explain(error)}") from None

    @classmethod
    def start(cls, folder: Path, recipe: Recipe) -> "Run":
        """Begins a run, or takes up the same one again."""
        if workers.rank() == 0 and not (folder / _RECIPE).exists():
            if (folder / _CHECKPOINT).exists():
                raise VeinError(f"{folder} holds a {_CHECKPOINT} but no run. Name a new folder with --out.")
            folder.mkdir(parents=True, exist_ok=True)
            with written_whole(folder / _RECIPE) as draft:
                draft.write_text(recipe.model_dump_json(indent=2), "utf-8")
        workers.wait()
        run = cls(folder)
        # A run that an earlier release began has fewer keys.
        keys = sorted(run.recipe.model_fields_set)
        if changed := [key for key in keys if getattr(run.recipe, key) != getattr(recipe, key)]:
            raise VeinError(
                f"{folder} holds a run with other settings ({', '.join(changed)}). "
                "Name a new folder with --out."
            )
        return run

    def fit(
        self,
        network: torch.nn.Module,
        loss: loop.Loss,
        optimizer: torch.optim.Optimizer,
        learning_rate: Callable[[float], float],
    ) -> None:
        """In the layout and precision that this machine is fastest in."""
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        steps, seed = self.recipe.steps, self.recipe.seed
        loop.fit(
            network, loss, optimizer, learning_rate, self.checkpoint, steps, seed, workers.cpu_has_bf16()
        )

    def restore_finished(self, network: torch.nn.Module) -> None:
        if (done := self.checkpoint.restore(network=network)) < self.recipe.steps:
            raise VeinError(
                f"{self.folder} stopped at step {done} of {self.recipe.steps}. "
                "Run vein-train again to finish it."
            )
