"""Turns match strengths into scores: -log10 of the chance that a stranger does as well."""

import numpy as np

from edge_vein.inference.bundle import Calibration

DEFAULT_FALSE_ACCEPT_RATE = 1e-4
_USUAL_AT_MOST = 0.7  # the median stranger should score 0.3
_SECOND_MARGIN = 0.4
_BEYOND_ANY_SMEAR = 15  # a score


def score(strength: np.ndarray, captures: np.ndarray | int, calibration: Calibration) -> np.ndarray:
    """`strength` is the best over an identity's captures, each of which gave a stranger another chance."""
    log_chances = np.log(captures) - (strength - calibration.location) / calibration.scale
    # Far out in the tail 1 - exp(-x) is x, and exp() would underflow.
    near = np.maximum(log_chances, -30)
    return np.abs(np.log(-np.expm1(-np.exp(np.minimum(near, 30)))) + log_chances - near) / np.log(10)


def usual_at_most(calibration: Calibration) -> float:
    """The highest strength that a typical stranger may have, if the calibration is to hold."""
    return float(calibration.location - calibration.scale * np.log(-np.log1p(-(10**-_USUAL_AT_MOST))))


def site_excess(scores: np.ndarray) -> float:
    """How far one probe resembles most people, as a smear on the window makes it do."""
    others = np.sort(scores)[:-1]
    others = others[others < _BEYOND_ANY_SMEAR]  # the same finger may be enrolled under several names
    if len(others) < 2:
        return 0.0
    usual = others[(len(others) - 1) // 2] - _USUAL_AT_MOST
    # A mark lines up only for hands that were held alike, so it can leave the median as it was.
    # By chance the second of n strangers scores about log10(n) - 0.3.
    second = others[-2] - np.log10(len(others)) - _SECOND_MARGIN
    return float(max(0, usual, second))


def threshold(false_accept_rate: float, identities: int) -> float:
    """The rate is per attempt against everyone, so each identity gets an equal share of it."""
    return float(np.log10(max(identities, 1) / false_accept_rate))
