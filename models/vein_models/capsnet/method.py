"""How the capsule network trains."""

import numpy as np
import torch

from vein_models.augment import placement
from vein_models.capsnet.network import CapsNet, VggClassifier
from vein_models.data import Examples
from vein_models.loop import warm_cosine
from vein_models.method import Method
from vein_models.run import Run

_BATCH = 32
_LEARNING_RATE = 2e-3


def _train(network: CapsNet | VggClassifier, examples: Examples, run: Run) -> None:
    moved = placement(run.recipe.modality)

    def loss(rng: np.random.Generator) -> torch.Tensor:
        pictures, owners = examples.draw(rng, _BATCH)
        views = moved(rng, pictures)
        return network.loss(views, torch.from_numpy(owners).to(views.device))

    optimizer = torch.optim.AdamW(network.parameters(), fused=True)
    run.fit(network, loss, optimizer, lambda done: _LEARNING_RATE * warm_cosine(done))


CAPSNET = Method(
    about="Primary capsules learn to vote for a capsule for each training identity. They make the vector.",
    build=lambda recipe: VggClassifier(recipe) if recipe.variant else CapsNet(recipe),
    train=_train,
    steps={"full": 31_000, "narrow": 2000},
    reads="flat",  # the paper does not say
    variants=("vgg-16",),
)
