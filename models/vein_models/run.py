"""A training run's folder: what was asked for, and the latest checkpoint."""

from pathlib import Path

import torch
from pydantic import ValidationError

from edge_vein.errors import VeinError
from edge_vein.settings import Settings, explain
from edge_vein.storage.files import written_whole

_RECIPE = "run.json"
_CHECKPOINT = "checkpoint.pt"
Stateful = torch.nn.Module | torch.optim.Optimizer


class Recipe(Settings):
    method: str
    folders: list[Path]
    steps: int
    seed: int


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not (folder / _RECIPE).exists():
            raise VeinError(f"{folder} is not a training run. Name the folder that vein-train wrote.")
        try:
            self.recipe = Recipe.model_validate_json((folder / _RECIPE).read_bytes())
        except ValidationError as error:
            raise VeinError(f"{folder / _RECIPE}: {explain(error)}") from None

    @classmethod
    def start(cls, folder: Path, recipe: Recipe) -> "Run":
        """Begins a run, or takes up the same one again."""
        if not (folder / _RECIPE).exists():
            folder.mkdir(parents=True, exist_ok=True)
            (folder / _RECIPE).write_text(recipe.model_dump_json(indent=2))
        run = cls(folder)
        if run.recipe != recipe:
            raise VeinError(f"{folder} holds a run with other settings. Name a new folder with --out.")
        return run

    def save(self, step: int, **parts: Stateful) -> None:
        with written_whole(self.folder / _CHECKPOINT) as draft:
            torch.save({"step": step, **{name: part.state_dict() for name, part in parts.items()}}, draft)

    def restore(self, **parts: Stateful) -> int:
        """Returns how many steps are done."""
        if not (self.folder / _CHECKPOINT).exists():
            return 0
        checkpoint = torch.load(self.folder / _CHECKPOINT, weights_only=True)
        for name, part in parts.items():
            part.load_state_dict(checkpoint[name])
        return int(checkpoint["step"])
