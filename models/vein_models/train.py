"""The training loop."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from tqdm import tqdm

from edge_vein.errors import VeinError
from vein_models.data import split, usable_regions
from vein_models.methods import METHODS
from vein_models.run import Recipe, Run

_CHECKPOINT_EVERY = 200
_WARM_UP_SHARE = 0.1


def train(run: Run) -> None:
    recipe, method = run.recipe, METHODS[run.recipe.method]
    identities = _load(recipe)
    torch.manual_seed(recipe.seed)
    network = method.build()
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.01)
    done = run.restore(network=network, optimizer=optimizer)
    progress = tqdm(range(done, recipe.steps), "train", recipe.steps, initial=done, disable=None)
    for step in progress:
        optimizer.param_groups[0]["lr"] = method.learning_rate * _schedule((step + 0.5) / recipe.steps)
        _average_statistics(network, step)
        # Seeded by the step, so a resumed run ends exactly as an unbroken one does.
        loss = method.loss(network, np.random.default_rng([recipe.seed, step]), identities)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        progress.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
        if (step + 1) % _CHECKPOINT_EVERY == 0 or step + 1 == recipe.steps:
            run.save(step + 1, network=network, optimizer=optimizer)


def _schedule(progress: float) -> float:
    return min(progress / _WARM_UP_SHARE, (1 + math.cos(math.pi * progress)) / 2)


def _average_statistics(network: torch.nn.Module, step: int) -> None:
    """A plain mean at first, or a short run would export the statistics that its layers began with."""
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = max(0.05, 1 / (step + 1))


def _load(recipe: Recipe) -> Sequence[Sequence[np.ndarray]]:
    identities = []
    for folder in recipe.folders:
        dataset, _ = split(folder)
        for files in tqdm(dataset.identities.values(), dataset.name, unit="identity", disable=None):
            if regions := [region.pixels for region in usable_regions(files, dataset.sensor)]:
                identities.append(regions)
    if len(identities) < 2:
        raise VeinError("Fewer than two identities have a usable image. Check each folder's sensor.toml.")
    return identities
