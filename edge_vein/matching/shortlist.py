"""Picks the identities that are worth a full search."""

from collections.abc import Sequence

import numpy as np


def shortlist(likeness: Sequence[np.ndarray], captures: np.ndarray, length: int) -> np.ndarray:
    """Identities' numbers, likeliest first, from a probe's likeness to each block's sketches."""
    return np.argsort(-best_of_each(np.concatenate(likeness), captures))[:length]


def best_of_each(values: np.ndarray, captures: np.ndarray) -> np.ndarray:
    """From a value for each capture, the best for each identity."""
    return np.maximum.reduceat(values, np.cumsum(captures) - captures)
