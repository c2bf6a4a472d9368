"""How PVCodeNet trains."""

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from vein_models.augment import placement
from vein_models.data import Examples
from vein_models.loop import warm_cosine
from vein_models.method import Method
from vein_models.pvcodenet.margin import crowding, margin_logits
from vein_models.pvcodenet.nam import Nam
from vein_models.pvcodenet.network import PvCodeNet
from vein_models.run import Run

_BATCH = 32
_LEARNING_RATE = 0.03
_PENALTY = 1e-4
_CROWDING_WEIGHT = 100


def _train(network: PvCodeNet, examples: Examples, run: Run) -> None:
    moved = placement(run.recipe.modality)
    attention = [part for part in network.modules() if isinstance(part, Nam)]

    def loss(rng: np.random.Generator) -> torch.Tensor:
        pictures, labels = examples.draw(rng, _BATCH)
        vectors = network(moved(rng, pictures))
        owners = torch.from_numpy(labels).to(vectors.device)
        if run.recipe.variant == "resnet-softmax":
            return cross_entropy(network.classifier(vectors), owners)
        return (
            cross_entropy(margin_logits(vectors, network.classifier.weight, owners), owners)
            + _CROWDING_WEIGHT * crowding(vectors, owners)
            + _PENALTY * sum(each.penalty() for each in attention)
        )

    optimizer = torch.optim.SGD(network.parameters(), momentum=0.9, nesterov=True, weight_decay=5e-4)
    run.fit(network, loss, optimizer, lambda done: _LEARNING_RATE * warm_cosine(done))


PVCODENET = Method(
    about="A Transformer encoder, then residual blocks with DO-Conv and NAM. The first makes the vector.",
    build=PvCodeNet,
    train=_train,
    steps={"full": 15_750, "narrow": 3000},  # the first is 120 epochs of the paper's 4,200 images
    reads="equalised",
    variants=("resnet-softmax", "resnet-margin", "no-transformer", "no-do-conv", "no-nam"),
)
