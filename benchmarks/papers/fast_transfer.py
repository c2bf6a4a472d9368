"""Trained on fvusm. On sdumla, five images of each finger enrol and one probes, each in turn."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from edge_vein.capture.dataset import Dataset
from vein_models.fast_transfer.elm import Elm

from .lab import Lab
from .measures import Outputs

Classifier = Callable[[torch.Tensor], torch.Tensor]  # from probes to a score for each owner
Fit = Callable[[torch.Tensor, torch.Tensor], Classifier]

_FOLDS = 6


def run(lab: Lab) -> dict[str, str]:
    trained = lab.train("fast-transfer", lab.data / "fvusm")
    target = Outputs.of(trained, Dataset.open(lab.data / "sdumla"))
    return target.both_ways(_classifiers) | lab.at_a_door(trained, "sdumla")


def _classifiers(target: Outputs) -> dict[str, float]:
    fits: dict[str, Fit] = {
        "the paper's ELM": Elm.fit,
        "that ELM with one variance": partial(Elm.fit, one_variance=True),
        "the nearest capture": _nearest,
    }
    return {f"Rank-1 of {name}": _rank_1(target, fit) for name, fit in fits.items()}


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


def _nearest(vectors: torch.Tensor, owners: torch.Tensor) -> Classifier:
    """What the terminal's scores rank by."""

    def classify(probes: torch.Tensor) -> torch.Tensor:
        lowest = torch.full((len(probes), int(owners.max()) + 1), -1.0)
        return lowest.scatter_reduce(1, owners.expand(len(probes), -1), probes @ vectors.T, "amax")

    return classify
