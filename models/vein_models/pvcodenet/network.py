"""PVCodeNet, and the ResNet-18 that its paper compares it with."""

import math

import torch
from torch import nn

from vein_models.layers.embedding import coarse, embedding, shrunk
from vein_models.layers.front import Shape, resized, standardised
from vein_models.layers.resnet import Block, ResNet18
from vein_models.pvcodenet.do_conv import over_parameterise
from vein_models.pvcodenet.nam import Nam
from vein_models.run import Recipe

# (finger's shape, hand's shape, width)
_SIZES = {"full": ((80, 192), (128, 128), 64), "narrow": ((32, 64), (48, 48), 16)}
_PATCH = 4
_LENGTH = 512
_HEAD_WIDTH = 16


class PvCodeNet(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        finger, hand, width = _SIZES[recipe.size]
        self.shape = finger if recipe.modality == "finger" else hand
        variant = recipe.variant or ""
        self.body = ResNet18(width) if variant.startswith("resnet") else _body(self.shape, width, variant)
        self.embed = embedding(8 * width, shrunk(self.shape, 32), _LENGTH)
        self.classifier = nn.Linear(_LENGTH, recipe.classes, bias=False)

    def forward(self, equalised: torch.Tensor) -> torch.Tensor:
        return self.embed(self.body(standardised(resized(equalised, self.shape))))

    def early(self, equalised: torch.Tensor) -> torch.Tensor:
        """After the first residual block, or ResNet-18's first stage."""
        pictures = standardised(resized(equalised, self.shape))
        body = self.body
        features = body.stages(pictures)[1] if isinstance(body, ResNet18) else body[:-3](pictures)
        return coarse(features, shrunk(self.shape, _PATCH))


def _body(shape: Shape, width: int, variant: str) -> nn.Sequential:
    cells = shrunk(shape, _PATCH)
    # The patches overlap, or a vein on the border between two would be seen by neither.
    patches = nn.Conv2d(1, width, 2 * _PATCH - 1, _PATCH, _PATCH - 1, bias=False)
    layers: list[nn.Module] = [patches, nn.BatchNorm2d(width)]
    if variant != "no-transformer":
        layers.append(_Encoder(width, math.prod(cells)))
    for stride in (1, 2, 2, 2):
        block = Block(width, stride * width, stride)
        width, cells = stride * width, shrunk(cells, stride)
        if variant != "no-do-conv":
            over_parameterise(block.conv1)
            over_parameterise(block.conv2)
        if variant != "no-nam":
            block.attention = Nam(width, math.prod(cells))
        layers.append(block)
    return nn.Sequential(*layers)


class _Encoder(nn.Module):
    def __init__(self, width: int, patches: int) -> None:
        super().__init__()
        self.positions = nn.Parameter(0.02 * torch.randn(patches, width))
        self.layer = nn.TransformerEncoderLayer(
            width, width // _HEAD_WIDTH, 2 * width, 0.1, "gelu", batch_first=True, norm_first=True
        )
        self.layer.self_attn.dropout = 0  # the paper drops out after attention, not inside it

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        tokens = self.layer(features.flatten(2).transpose(1, 2) + self.positions)
        return tokens.transpose(1, 2).reshape(features.shape)
