"""The state of training, in a file that holds only tensors and numbers."""

import io
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from edge_vein.errors import VeinError
from edge_vein.storage.files import written_whole

Stateful = torch.nn.Module | torch.optim.Optimizer | torch.amp.GradScaler


@dataclass(frozen=True)
class Checkpoint:
    path: Path

    def save(self, step: int, **parts: Stateful) -> None:
        states = {name: part.state_dict() for name, part in parts.items()}
        if not all(weight.isfinite().all() for weight in states["network"].values()):
            raise VeinError(
                f"Training diverged: by step {step} some weights are not finite, so they were not saved. "
                "Try another --seed."
            )
        content = io.BytesIO()  # writing to a file, torch does not say that the disk is full
        torch.save({"step": step, **states}, content)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with written_whole(self.path) as draft:
            draft.write_bytes(content.getbuffer())

    def restore(self, **parts: Stateful) -> int:
        """Returns how many steps are done."""
        if not self.path.exists():
            return 0
        saved = self.read()
        try:
            for name, part in parts.items():
                state = saved.get(name, {})
                if state or not isinstance(part, torch.amp.GradScaler):  # which has none unless a GPU used it
                    part.load_state_dict(state)
            return int(saved["step"])
        except (AttributeError, KeyError, RuntimeError, TypeError, ValueError):
            raise VeinError(
                f"{self.path} is not this network's checkpoint. Train into a new folder."
            ) from None

    def read(self) -> dict[str, Any]:
        with self.path.open("rb") as file:  # a file that cannot be opened is not damaged
            try:
                return torch.load(file, map_location="cpu", weights_only=True)
            except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError):
                raise VeinError(
                    f"{self.path} is damaged, or holds more than tensors. Delete it and train again."
                ) from None
