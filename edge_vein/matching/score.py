"""Turns match strengths into scores: -log10 of the chance that a stranger does as well."""

import numpy as np

from edge_vein.inference.bundle import Calibration

DEFAULT_FALSE_ACCEPT_RATE = 1e-4


def score(strength: np.ndarray, captures: np.ndarray | int, calibration: Calibration) -> np.ndarray:
    """`strength` is the best over an identity's captures, each of which gave a stranger another chance."""
    log_chances = np.log(captures) - (strength - calibration.location) / calibration.scale
    # Far out in the tail 1 - exp(-x) is x, and exp() would underflow.
    near = np.maximum(log_chances, -30)
    return np.abs(np.log(-np.expm1(-np.exp(np.minimum(near, 30)))) + log_chances - near) / np.log(10)


def threshold(false_accept_rate: float, identities: int) -> float:
    """The rate is per attempt against everyone, so each identity gets an equal share of it."""
    return float(np.log10(max(identities, 1) / false_accept_rate))
