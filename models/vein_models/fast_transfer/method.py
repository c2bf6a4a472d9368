"""The network of the first stage, and its three losses."""

import numpy as np
import torch
from torch import nn

from vein_models.augment import MIRRORS, masked, placement, relit
from vein_models.data import Examples
from vein_models.fast_transfer.bias_field import corrected
from vein_models.fast_transfer.centres import Centres
from vein_models.fast_transfer.unet import UNet
from vein_models.layers.embedding import coarse, embedding, shrunk
from vein_models.layers.front import resized, standardised
from vein_models.layers.vgg import Vgg16
from vein_models.loop import warm_cosine
from vein_models.method import Method
from vein_models.run import Recipe, Run

# (finger's shape, hand's shape, U-Net's width, VGG's width, vector's length, batch)
_SIZES = {"full": ((100, 240), (160, 160), 64, 64, 512, 16), "narrow": ((32, 96), (64, 64), 8, 16, 256, 32)}
_LEARNING_RATE = 2e-3
_GREY_LEVELS = (
    25  # to a unit of the flat picture. The perturbations and the label are defined on grey levels.
)


class FastTransfer(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        finger, hand, unet_width, width, length, self.batch = _SIZES[recipe.size]
        self.shape = finger if recipe.modality == "finger" else hand
        self.losses = (recipe.variant or "clu+inv+rec").split("+")
        self.correct = UNet(unet_width) if "rec" in self.losses else nn.Identity()
        self.vgg, self.embed = Vgg16(width), embedding(8 * width, shrunk(self.shape, 32), length)
        self.classifier = Centres(len(MIRRORS) * recipe.classes, length)

    def forward(self, flat: torch.Tensor) -> torch.Tensor:
        return self.embed(self.vgg(self._corrected(flat)))

    def early(self, flat: torch.Tensor) -> torch.Tensor:
        return coarse(self.vgg.early(self._corrected(flat)), shrunk(self.shape, 4))

    def _corrected(self, flat: torch.Tensor) -> torch.Tensor:
        return self.correct(standardised(resized(flat, self.shape)))

    def loss(self, first: torch.Tensor, second: torch.Tensor, owners: torch.Tensor) -> torch.Tensor:
        """`first` and `second` are the same captures, placed differently."""
        first, second = (127.5 + _GREY_LEVELS * resized(flat, self.shape) for flat in (first, second))
        views = [self.correct(standardised(relit(first))).float()]
        loss = torch.zeros((), device=first.device)
        if "rec" in self.losses:
            loss = loss + nn.functional.mse_loss(views[0], standardised(corrected(first)))
            second = corrected(second)
        if "inv" in self.losses:
            views.append(standardised(masked(relit(second))))
        vectors = nn.functional.normalize(self.embed(self.vgg(torch.cat(views))).float())
        if "inv" in self.losses:
            loss = loss + torch.sub(*vectors.chunk(2)).square().sum(1).mean()
        owners = owners.repeat(len(views))
        loss = loss + len(views) * self.classifier.loss(vectors, owners)
        self.classifier.follow(vectors, owners)
        return loss


def _train(network: FastTransfer, examples: Examples, run: Run) -> None:
    moved = placement(run.recipe.modality)

    def loss(rng: np.random.Generator) -> torch.Tensor:
        pictures, owners = examples.draw(rng, network.batch)
        mirrors = rng.integers(len(MIRRORS), size=len(owners))
        pictures = [np.flip(picture, MIRRORS[n]) for picture, n in zip(pictures, mirrors, strict=True)]
        first, second = moved(rng, pictures), moved(rng, pictures)
        return network.loss(first, second, torch.from_numpy(len(MIRRORS) * owners + mirrors).to(first.device))

    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    run.fit(network, loss, optimizer, lambda done: _LEARNING_RATE * warm_cosine(done))


FAST_TRANSFER = Method(
    about="A U-Net evens the light for VGG-16, whose second stage makes the vector.",
    build=FastTransfer,
    train=_train,
    steps={"full": 20_000, "narrow": 2000},
    reads="flat",  # from grey levels, a briefly trained U-Net leaves too much of a new sensor's shading
    variants=("clu", "clu+inv", "clu+rec"),
)
