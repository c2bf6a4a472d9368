"""A picture's level is the mean log of its strengths against strangers.

A dim or tilted picture matches its owner weakly, and strangers too. One with an ordinary pattern matches
everyone a little. Evening out the levels helps the first kind, and holds back the second.
"""

import numpy as np

# Strengths run from about 3 for a stranger to 30 for the owner. One finger may have several names.
SURELY_THE_SAME = 12
_HALF_TRUSTED = 6  # strangers. One match has about six times the variance that levels have.
_MOST_LIFT = 0.15


def level_among(strengths: np.ndarray) -> float:
    """Without the best of them, which may be the owner, matched weakly."""
    strangers = np.sort(strengths[strengths < SURELY_THE_SAME])[:-1]
    return float(np.log(np.maximum(strangers, 1)).mean()) if len(strangers) else np.nan


def gain(level: np.ndarray, usual: np.ndarray, strangers: np.ndarray, ceiling: float) -> np.ndarray:
    """The factor that moves a level towards the usual one. It is 1 where either is unknown.

    Nothing is lifted past the ceiling, since a smear may have raised what is usual.
    """
    wanted = (usual - level) * strangers / (strangers + _HALF_TRUSTED)
    return np.exp(np.nan_to_num(np.minimum(wanted, np.clip(ceiling - level, 0, _MOST_LIFT))))
