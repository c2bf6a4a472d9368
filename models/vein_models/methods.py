"""What training and export need to know about each method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from vein_models.veincode.loss import separation_loss
from vein_models.veincode.network import build_network
from vein_models.veincode.views import pair_of_views

_PAIRS_PER_BATCH = 16


@dataclass(frozen=True)
class Method:
    build: Callable[[], torch.nn.Module]
    # The loss on one random batch. Its last argument holds each identity's regions.
    loss: Callable[[torch.nn.Module, np.random.Generator, Sequence[Sequence[np.ndarray]]], torch.Tensor]
    steps: int
    learning_rate: float


def _veincode_loss(
    network: torch.nn.Module, rng: np.random.Generator, identities: Sequence[Sequence[np.ndarray]]
) -> torch.Tensor:
    chosen = rng.choice(len(identities), min(_PAIRS_PER_BATCH, len(identities)), replace=False)
    regions = [identities[i][int(rng.integers(len(identities[i])))] for i in chosen]
    views = np.concatenate([pair_of_views(rng, region, regions) for region in regions])
    descriptors = network(torch.from_numpy(views)[:, None].contiguous(memory_format=torch.channels_last))
    return separation_loss(descriptors[0::2], descriptors[1::2])


# Longer runs learn the generator's quirks, and do worse on real sensors.
METHODS = {"veincode": Method(build_network, _veincode_loss, steps=1400, learning_rate=4e-3)}
