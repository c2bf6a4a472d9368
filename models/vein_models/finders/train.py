"""Trains one finder network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from edge_vein.imaging.finders import standardised
from vein_models import workers
from vein_models.checkpoint import Checkpoint
from vein_models.loop import fit, warm_cosine

_BATCH = 32
_LEARNING_RATE = 4e-3

Example = tuple[np.ndarray, np.ndarray]  # a picture, and the outputs wanted


@dataclass(frozen=True)
class Stage:
    draw_scenes: Callable[[int, int], Sequence[Any]]  # from a count and a seed
    scenes: int
    build: Callable[[], torch.nn.Module]
    example: Callable[[np.random.Generator, Any], Example | None]
    loss: Callable[[Any, torch.Tensor], torch.Tensor]
    steps: int
    scaled: Callable[[np.ndarray], np.ndarray] = standardised


def train(stage: Stage, scenes: Sequence[Any], checkpoint: Checkpoint, bf16: bool = False) -> torch.nn.Module:
    torch.manual_seed(0)
    network = stage.build().to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def loss(rng: np.random.Generator) -> torch.Tensor:
        pixels, wanted = (torch.from_numpy(part).to(workers.device()) for part in batch(stage, scenes, rng))
        return stage.loss(network(pixels), wanted)

    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    fit(
        network,
        loss,
        optimizer,
        lambda done: _LEARNING_RATE * warm_cosine(done),
        checkpoint,
        stage.steps,
        0,
        bf16,
    )
    return network.eval()


def batch(stage: Stage, scenes: Sequence[Any], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    pixels: list[np.ndarray] = []
    wanted = []
    while len(pixels) < _BATCH:
        if example := stage.example(rng, scenes[int(rng.integers(len(scenes)))]):
            pixels.append(stage.scaled(example[0].astype(np.float32)))
            wanted.append(example[1])
    return np.array(pixels, np.float32)[:, None], np.array(wanted, np.float32)
