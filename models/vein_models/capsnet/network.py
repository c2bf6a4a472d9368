"""The capsule network, and the VGG-16 that its paper compares it with."""

import torch
from torch import nn

from vein_models.capsnet.capsules import margin_loss, route, squash
from vein_models.layers.embedding import coarse, embedding, shrunk
from vein_models.layers.front import resized, standardised
from vein_models.layers.vgg import Vgg16
from vein_models.run import Recipe

# Two 9x9 convolutions of stride 2 make this the paper's 6x6. Veins run along a finger, so it can be squeezed.
_SHAPE = (48, 48)
_PLACES, _PRIMARY_LENGTH = 36, 8
# (first convolution's channels, primary capsules at each place, class capsules' length, VGG's width)
_SIZES = {"full": (256, 32, 16, 64), "narrow": (32, 4, 4, 16)}
_VGG_LENGTH = 512


class CapsNet(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        channels, self.kinds, self.length, _ = _SIZES[recipe.size]
        self.classes, self.voters = recipe.classes, _PLACES * self.kinds
        self.convolutions = nn.Sequential(
            nn.Conv2d(1, channels, 9, 2, bias=False),
            nn.BatchNorm2d(channels),
            nn.ReLU(),
            nn.Conv2d(channels, self.kinds * _PRIMARY_LENGTH, 9, 2, bias=False),
            nn.BatchNorm2d(self.kinds * _PRIMARY_LENGTH),
        )
        self.classifier = nn.Parameter(
            0.01 * torch.randn(self.voters, _PRIMARY_LENGTH, self.length * self.classes)
        )
        # Routing first shares each vote among all the classes, which would leave every capsule near zero.
        self.gain = self.classes / self.voters**0.5

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        """Every class capsule, end to end. That describes a stranger too, by whom they resemble."""
        return self._capsules(pictures).flatten(1)

    def early(self, pictures: torch.Tensor) -> torch.Tensor:
        """The primary capsules."""
        features = self.convolutions(standardised(resized(pictures, _SHAPE))).permute(0, 2, 3, 1)
        return squash(features.reshape(-1, self.voters, _PRIMARY_LENGTH), 2).flatten(1)

    def scores(self, pictures: torch.Tensor) -> torch.Tensor:
        return self._capsules(pictures).norm(dim=1)

    def loss(self, pictures: torch.Tensor, owners: torch.Tensor) -> torch.Tensor:
        return margin_loss(self.scores(pictures), owners)

    def _capsules(self, pictures: torch.Tensor) -> torch.Tensor:
        primary = self.gain * self.early(pictures).reshape(-1, self.voters, _PRIMARY_LENGTH)
        votes = primary.transpose(0, 1) @ self.classifier
        return route(votes.reshape(self.voters, -1, self.length, self.classes))


class VggClassifier(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        width = _SIZES[recipe.size][-1]
        self.convolutions = Vgg16(width)
        self.embed = embedding(8 * width, shrunk(_SHAPE, 32), _VGG_LENGTH)
        self.classifier = nn.Linear(_VGG_LENGTH, recipe.classes)

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.embed(self.convolutions(standardised(resized(pictures, _SHAPE))))

    def early(self, pictures: torch.Tensor) -> torch.Tensor:
        return coarse(self.convolutions.early(standardised(resized(pictures, _SHAPE))), shrunk(_SHAPE, 4))

    def scores(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.classifier(self(pictures))

    def loss(self, pictures: torch.Tensor, owners: torch.Tensor) -> torch.Tensor:
        return nn.functional.cross_entropy(self.scores(pictures), owners)
