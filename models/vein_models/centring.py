"""Removes from a network's vectors what all captures of one sensor share. It would make strangers alike."""

from collections.abc import Sequence

import numpy as np
import torch

from vein_models.bundles import CENTRE
from vein_models.describer import TorchDescriber


class Centred(torch.nn.Module):
    def __init__(self, describer: TorchDescriber, pictures: Sequence[np.ndarray]) -> None:
        super().__init__()
        self.network = describer.network
        mean = np.mean([describer.describe(picture) for picture in pictures], axis=0)
        self.register_buffer(CENTRE, torch.from_numpy(mean))

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.network(pictures) - self.get_buffer(CENTRE)
