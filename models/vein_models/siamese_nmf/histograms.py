"""Histograms of gradient directions, in operators that ONNX has."""

import math

import torch
from torch import nn
from torch.nn import functional

from vein_models.layers.front import Shape

_FAINT = 1e-3  # a blank cell then favours no direction. All zeros would make strangers with blank ends alike.


class GradientHistograms(nn.Module):
    """One histogram for each cell. Each also counts half of its neighbours' pixels, to forgive a shift."""

    def __init__(self, cell: Shape, directions: int) -> None:
        super().__init__()
        self.cell = cell
        self.angles: torch.Tensor
        self.register_buffer("angles", (torch.arange(directions) * 2 * math.pi / directions)[:, None, None])

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        padded = functional.pad(pictures, (1, 1, 1, 1), "replicate")
        down = padded[:, :, 2:, 1:-1] - padded[:, :, :-2, 1:-1]
        along = padded[:, :, 1:-1, 2:] - padded[:, :, 1:-1, :-2]
        magnitude = (down.square() + along.square()).sqrt()
        # A gradient votes for the directions within one bin of its own, and most for the nearest.
        nearness = down * self.angles.sin() + along * self.angles.cos() - magnitude * self.angles[1].cos()
        rows, columns = self.cell
        cells = functional.avg_pool2d(
            nearness.relu(), (2 * rows, 2 * columns), self.cell, (rows // 2, columns // 2)
        )
        cells = cells + _FAINT
        # The root keeps one strong edge from outweighing the veins.
        return (cells / cells.sum(1, keepdim=True)).sqrt().flatten(1)
