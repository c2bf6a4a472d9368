"""What training and export need to know about a method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import torch

from edge_vein.inference.network import Input
from vein_models.data import Examples
from vein_models.run import Recipe, Run, Size

Trainer = Callable[[Any, Examples, Run], None]


@dataclass(frozen=True)
class Method:
    about: str  # for the model card
    # A grid's `forward` is exported. A vector's is the paper's, and its `early` features are exported.
    # Whatever is under `classifier` belongs to one set's identities.
    build: Callable[[Recipe], torch.nn.Module]
    train: Trainer
    steps: dict[Size, int]
    reads: Input
    template: Literal["grid", "vector"] = "vector"
    variants: tuple[str, ...] = ()  # the paper's ablations and baselines
    trains_on: Input | None = None  # if it is not `reads`
    tunes_through_elm: bool = True  # otherwise, fine-tuning is more of its own training
