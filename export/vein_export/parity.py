"""Checks that an export describes pictures as the network that it came from does."""

from collections.abc import Iterable

import numpy as np

from edge_vein.errors import VeinError
from edge_vein.inference.reference import relative_error

FP32_LIMIT, INT8_LIMIT = 1e-3, 0.2  # on the worst picture


def checked_drift(name: str, got: Iterable[np.ndarray], wanted: Iterable[np.ndarray], limit: float) -> float:
    worst = np.max(list(map(relative_error, got, wanted)))
    if not worst <= limit:  # NaN fails too
        raise VeinError(
            f"The export drifts from the network: {name} is {worst:.3g}, above {limit}. Nothing was written."
        )
    return round(float(worst), 6)
