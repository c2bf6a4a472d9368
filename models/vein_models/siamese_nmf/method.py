"""The network, which is a projection of histograms, and how its basis is found."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import torch
from torch import nn

from edge_vein.errors import VeinError
from vein_models import workers
from vein_models.augment import batch
from vein_models.data import Examples
from vein_models.layers.front import resized
from vein_models.loop import repeat
from vein_models.method import Method
from vein_models.run import Recipe, Run
from vein_models.siamese_nmf.factors import Factors
from vein_models.siamese_nmf.histograms import GradientHistograms

# (picture's shape, cell's shape). A cell is about as wide as a vein, and a finger's veins run along it.
_FINGER, _HAND = ((64, 128), (4, 8)), ((128, 128), (8, 8))
_DIRECTIONS = 6
_RANK_SHARE = 0.4
_PAIRS = 300
_SETTLED = 0.1


class SiameseNmf(nn.Module):
    basis: torch.Tensor

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.shape, cell = _FINGER if recipe.modality == "finger" else _HAND
        self.histograms = GradientHistograms(cell, _DIRECTIONS)
        length = self.features(torch.zeros(1, 1, *self.shape)).shape[1]
        rank = round(_RANK_SHARE * length)
        self.register_buffer("basis", nn.functional.normalize(torch.rand(length, rank), dim=0))
        self.project = nn.Linear(length, rank, bias=False).requires_grad_(False)

    def features(self, pictures: torch.Tensor) -> torch.Tensor:
        smooth = resized(pictures, self.shape)
        for _ in range(2):  # or the gradients are mostly noise
            smooth = nn.functional.avg_pool2d(smooth, 3, 1, 1)
        return self.histograms(smooth)

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.project(self.features(pictures))

    early = forward  # the codes keep each cell's place


def _train(network: SiameseNmf, examples: Examples, run: Run) -> None:
    network.to(workers.device())
    groups = [*zip(*_pairs(examples, run.recipe), strict=True), examples.target]
    features = [torch.cat([network.features(batch([p])) for p in group]).T for group in groups if group]
    factors, objectives = Factors(features, network.basis), list[float]()
    # Only when it is saved, since inverting the basis costs more than a step.
    network.register_state_dict_pre_hook(
        lambda *_: network.project.weight.copy_(torch.linalg.pinv(network.basis.double()))
    )

    def take(step: int) -> tuple[float, bool]:
        before = objectives.pop() if objectives else factors.objective()  # of a checkpoint, on resuming
        factors.update()
        objectives.append(factors.objective())
        return objectives[-1], abs(before - objectives[-1]) < _SETTLED

    repeat(take, run.checkpoint, run.recipe.steps, network=network, factors=factors)


def _pairs(examples: Examples, recipe: Recipe) -> Sequence[tuple[np.ndarray, np.ndarray]]:
    """One from each identity, before a second from any."""
    rng = np.random.default_rng(recipe.seed)
    ranked: list[tuple[float, tuple[np.ndarray, np.ndarray]]] = []
    for pictures in examples.identities:
        pairs = list(combinations(pictures, 2))
        ranked += zip(rng.permutation(len(pairs)) + rng.random(len(pairs)), pairs, strict=True)
    if not ranked:
        raise VeinError(f"No identity in {recipe.folders[0]} has two usable images. siamese-nmf needs pairs.")
    return [pair for _, pair in sorted(ranked, key=lambda each: each[0])[:_PAIRS]]


SIAMESE_NMF = Method(
    about="Gradient histograms are projected on a non-negative basis that pairs of captures share.",
    build=SiameseNmf,
    train=_train,
    steps={"full": 30_000, "narrow": 300},
    reads="flat",
    tunes_through_elm=False,
)
