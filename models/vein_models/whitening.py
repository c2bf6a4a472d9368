"""The vector that a bundle gives: a network's early features, whitened and centred.

A network's last layer keeps only the few dozen directions that tell its training identities apart, so some
strangers come as near as owners do. Early layers keep every vein in its place, and whitening spreads them
evenly over the vector. They forgive no shift, which the terminal makes up for by aligning each probe.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from vein_models.augment import MIRRORS
from vein_models.bundles import CENTRE

Layers = Callable[[torch.Tensor], torch.Tensor]

_LENGTH = 512
_FLOOR = 0.1  # of the mean variance, so that a direction of noise is not raised without limit
_BATCH = 32


class Whitened(torch.nn.Module):
    def __init__(self, network: Any, sources: Sequence[np.ndarray], targets: Sequence[np.ndarray]) -> None:
        """`sources` show how identities differ, and `targets` what all captures of the sensor share."""
        super().__init__()
        self.network = network
        mirrored = [np.flip(picture, axes) for axes in MIRRORS for picture in sources]
        weight = _whitening(outputs(network.early, mirrored))
        self.project = torch.nn.Linear(weight.shape[1], len(weight), bias=False).requires_grad_(False)
        self.project.weight.copy_(weight)
        self.register_buffer(CENTRE, self.project(outputs(network.early, targets)).mean(0))

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.project(self.network.early(pictures)) - self.get_buffer(CENTRE)


@torch.no_grad()
def outputs(layers: Layers, pictures: Sequence[np.ndarray]) -> torch.Tensor:
    batches = (np.stack(pictures[start : start + _BATCH]) for start in range(0, len(pictures), _BATCH))
    return torch.cat([layers(torch.from_numpy(each)[:, None]) for each in batches])


def _whitening(features: torch.Tensor) -> torch.Tensor:
    """Each row is a principal direction, over its spread."""
    _, spreads, directions = torch.linalg.svd(features - features.mean(0), full_matrices=False)
    variances = spreads[:_LENGTH].square() / len(features)
    return directions[:_LENGTH] / (variances + _FLOOR * variances.mean()).sqrt()[:, None]
