"""How veincode trains."""

import numpy as np
import torch

from vein_models.augment import batch
from vein_models.data import Examples
from vein_models.loop import fit, warm_cosine
from vein_models.method import Method
from vein_models.run import Run
from vein_models.veincode.loss import separation_loss
from vein_models.veincode.network import build_network
from vein_models.veincode.shipped import load_shipped
from vein_models.veincode.views import pair_of_views

_PAIRS_PER_BATCH = 16
_LEARNING_RATE, _LEARNING_RATE_FROM_SHIPPED = 4e-3, 5e-4


def _train(network: torch.nn.Module, examples: Examples, run: Run) -> None:
    identities = [pictures for pictures in examples.identities if pictures]

    def views(rng: np.random.Generator) -> torch.Tensor:
        chosen = rng.choice(len(identities), min(_PAIRS_PER_BATCH, len(identities)), replace=False)
        regions = [identities[i][int(rng.integers(len(identities[i])))] for i in chosen]
        pairs = batch([view for region in regions for view in pair_of_views(rng, region, regions)])
        return pairs.contiguous(memory_format=torch.channels_last)

    def loss(rng: np.random.Generator) -> torch.Tensor:
        descriptors = network(views(rng)).float()
        return separation_loss(descriptors[0::2], descriptors[1::2])

    recipe, peak = run.recipe, _LEARNING_RATE
    if recipe.parent and not recipe.parent.folder:
        load_shipped(network, views(np.random.default_rng(0)).cpu())
        peak = _LEARNING_RATE_FROM_SHIPPED
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.01)
    fit(
        network,
        loss,
        optimizer,
        lambda done: peak * warm_cosine(done),
        run.checkpoint,
        recipe.steps,
        recipe.seed,
    )


VEINCODE = Method(
    about="A small fully convolutional network gives 32 bits for every 4x4 pixels, matched with alignment.",
    build=lambda recipe: build_network(),
    train=_train,
    steps={"full": 1400},  # longer runs learn the generator's quirks, and do worse on real sensors
    reads="unstreaked",
    template="grid",
    trains_on="pixels",
    tunes_through_elm=False,
)
