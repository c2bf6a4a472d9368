"""Trained on fvusm. On sdumla, five images of each finger enrol and one probes, each in turn."""

from collections.abc import Callable

import numpy as np
import torch
from torch.nn.functional import one_hot

from edge_vein.capture.dataset import Dataset
from vein_models.fast_transfer.centres import squared_distances
from vein_models.fast_transfer.elm import ALPHA, Elm
from vein_models.fast_transfer.method import FAST_TRANSFER
from vein_models.train import finished_describer, trained_network

from .lab import Lab
from .measures import Outputs

Classifier = Callable[[torch.Tensor], torch.Tensor]  # from probes to a score for each owner
Fit = Callable[[torch.Tensor, torch.Tensor], Classifier]

_FOLDS = 6
_RIDGE = 1e-4  # a few files repeat another


def run(lab: Lab) -> dict[str, str]:
    trained = lab.train("fast-transfer", lab.data / "fvusm")
    sdumla, reads = Dataset.open(lab.data / "sdumla"), FAST_TRANSFER.reads
    ways = {
        "paper's protocol": Outputs.of(trained_network(trained), reads, sdumla, shifted=False),
        "bundle's vector, aligned": Outputs.of(
            finished_describer(trained, trained.recipe).network, reads, sdumla
        ),
    }
    fits: dict[str, Fit] = {
        "the paper's ELM": Elm.fit,
        "the nearest mean": _nearest_mean,
        "the nearest capture": _nearest_capture,
        "an ELM with a node for each capture": _node_for_each_capture,
    }
    ranks = {
        f"Rank-1 of {name}, {way}": f"{_rank_1(target, fit):.2f}"
        for way, target in ways.items()
        for name, fit in fits.items()
    }
    return ranks | lab.at_a_door(trained, "sdumla")


def _rank_1(target: Outputs, fit: Fit) -> float:
    right, vectors = [], target.vectors
    for fold in range(_FOLDS):
        probes = target.places == fold
        enrolled = ~probes & target.usable
        names, owners = np.unique(target.owners[enrolled], return_inverse=True)
        classify = fit(vectors[0, enrolled], torch.from_numpy(owners))
        scores = torch.stack([classify(each) for each in vectors[:, probes]]).amax(0)
        right.append((names[scores.argmax(1)] == target.owners[probes]) & target.usable[probes])
    return 100 * np.concatenate(right).mean()


def _nearest_capture(vectors: torch.Tensor, owners: torch.Tensor) -> Classifier:
    """What the terminal's scores rank by."""

    def classify(probes: torch.Tensor) -> torch.Tensor:
        lowest = torch.full((len(probes), int(owners.max()) + 1), -1.0)
        return lowest.scatter_reduce(1, owners.expand(len(probes), -1), probes @ vectors.T, "amax")

    return classify


def _nearest_mean(vectors: torch.Tensor, owners: torch.Tensor) -> Classifier:
    means = Elm.fit(vectors, owners).means
    return lambda probes: -squared_distances(probes, means)


def _node_for_each_capture(vectors: torch.Tensor, owners: torch.Tensor) -> Classifier:
    width = ALPHA * Elm.fit(vectors, owners).variances.mean()

    def hidden(probes: torch.Tensor) -> torch.Tensor:
        return torch.exp(-squared_distances(probes, vectors) / width).double()

    weights = torch.linalg.solve(hidden(vectors) + _RIDGE * torch.eye(len(vectors)), one_hot(owners).double())
    return lambda probes: hidden(probes) @ weights
