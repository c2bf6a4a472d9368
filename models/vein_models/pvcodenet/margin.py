"""The additive angular margin, and a loss that keeps different identities at right angles."""

import math

import torch
from torch.nn import functional

_SCALE = 30
_MARGIN = 0.45


def margin_logits(vectors: torch.Tensor, centres: torch.Tensor, owners: torch.Tensor) -> torch.Tensor:
    with torch.autocast(vectors.device.type, enabled=False):  # half precision blurs small angles
        cosines = functional.normalize(vectors.float()) @ functional.normalize(centres).T
    angles = cosines.gather(1, owners[:, None]).clamp(-1 + 1e-6, 1 - 1e-6).acos()
    # Past pi the cosine rises again, which would reward a worse angle.
    widened = torch.where(
        angles + _MARGIN < math.pi, (angles + _MARGIN).cos(), angles.cos() - 1 + math.cos(_MARGIN)
    )
    return _SCALE * cosines.scatter(1, owners[:, None], widened)


def crowding(vectors: torch.Tensor, owners: torch.Tensor) -> torch.Tensor:
    """Not in the paper. Once the margin is met, nothing else narrows the spread of strangers' cosines."""
    with torch.autocast(vectors.device.type, enabled=False):
        units = functional.normalize(vectors.float())
        return ((units @ units.T).square() * (owners[:, None] != owners)).mean()
