"""From a grid of features to one vector."""

import math

import torch
from torch import nn

from vein_models.layers.front import Shape

_CELLS = 8  # at least, each way


def shrunk(shape: Shape, times: int) -> Shape:
    return math.ceil(shape[0] / times), math.ceil(shape[1] / times)


def coarse(features: torch.Tensor, shape: Shape) -> torch.Tensor:
    """Flattened, from cells as large as a vein is wide. `shape` is the grid's, which ONNX must know."""
    return nn.functional.avg_pool2d(features, [max(1, side // _CELLS) for side in shape]).flatten(1)


def embedding(channels: int, cells: Shape, length: int) -> nn.Module:
    """Flattens the grid, since pooling it would forget where each vein lies."""
    linear = nn.Linear(channels * math.prod(cells), length, bias=False)
    return nn.Sequential(nn.Flatten(), linear, nn.BatchNorm1d(length, affine=False))
