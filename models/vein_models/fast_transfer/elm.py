"""The paper's extreme learning machine: one Gaussian node for each identity, at its mean and variance."""

from dataclasses import dataclass

import torch

from vein_models.fast_transfer.centres import squared_distances

ALPHA = 9
_SMALLEST_VARIANCE = 1e-3  # repeats of one capture have none


@dataclass(frozen=True)
class Elm:
    means: torch.Tensor
    variances: torch.Tensor
    weights: torch.Tensor

    @classmethod
    def fit(cls, vectors: torch.Tensor, owners: torch.Tensor) -> "Elm":
        """Every owner from 0 up must have a vector."""
        targets = torch.nn.functional.one_hot(owners).to(vectors)
        shares = targets / targets.sum(0)
        means = shares.T @ vectors
        variances = (shares * squared_distances(vectors, means)).sum(0).clamp(min=_SMALLEST_VARIANCE)
        hidden = _hidden(vectors, means, variances)
        return cls(means, variances, (torch.linalg.pinv(hidden.double()) @ targets.double()).to(vectors))

    def __call__(self, vectors: torch.Tensor) -> torch.Tensor:
        with torch.autocast(vectors.device.type, enabled=False):  # the weights are large, and mostly cancel
            return _hidden(vectors, self.means, self.variances) @ self.weights


def _hidden(vectors: torch.Tensor, means: torch.Tensor, variances: torch.Tensor) -> torch.Tensor:
    return torch.exp(-squared_distances(vectors, means) / (ALPHA * variances))
