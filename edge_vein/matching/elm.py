"""An extreme learning machine with one Gaussian hidden node for each identity."""

import numpy as np

_ALPHA = 9
# The distance to an identity is 1 / strength. Its spread among an owner's captures is one constant for
# everyone: estimated from three captures it is noisy, and near-identical captures drive it to zero.
_SPREAD = 1 / 30
# One finger enrolled under two names makes the hidden layer singular.
_SMALLEST_SINGULAR_VALUE = 1e-2


def fit(strengths: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Output weights, from each enrolment capture's strength against each identity."""
    targets = np.eye(strengths.shape[1])[owners]
    return np.linalg.pinv(_hidden(strengths), _SMALLEST_SINGULAR_VALUE) @ targets


def outputs(strengths: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return _hidden(strengths) @ weights


def _hidden(strengths: np.ndarray) -> np.ndarray:
    return np.exp(-(np.maximum(strengths, 1) ** -2.0) / (_ALPHA * _SPREAD**2))
