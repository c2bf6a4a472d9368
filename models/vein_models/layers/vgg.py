"""VGG-16's convolutions at any width."""

import torch
from torch import nn

_STAGES = ((1, 2), (2, 2), (4, 3), (8, 3), (8, 3))  # (times the width, convolutions)
_EARLY_LAYERS = sum(3 * convolutions + 1 for _, convolutions in _STAGES[:2])


class Vgg16(nn.Sequential):
    """With batch normalisation: without it, 13 layers hardly train from random weights."""

    def __init__(self, width: int) -> None:
        layers: list[nn.Module] = []
        before = 1
        for times, convolutions in _STAGES:
            for _ in range(convolutions):
                convolution = nn.Conv2d(before, times * width, 3, padding=1, bias=False)
                layers += [convolution, nn.BatchNorm2d(times * width), nn.ReLU(inplace=True)]
                before = times * width
            layers.append(nn.MaxPool2d(2, ceil_mode=True))
        super().__init__(*layers)

    def early(self, pictures: torch.Tensor) -> torch.Tensor:
        """After two stages."""
        for layer in list(self)[:_EARLY_LAYERS]:
            pictures = layer(pictures)
        return pictures
