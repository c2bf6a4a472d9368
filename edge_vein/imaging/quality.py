"""Checks exposure, and gives reasons that a person can act on.

The limits lie well outside what real captures show, since a refused image is a refused member.
"""

import numpy as np

from edge_vein.imaging.flatten import readable
from edge_vein.imaging.ranks import median
from edge_vein.imaging.reasons import Reason, Unusable

_DARKEST_TISSUE = 12  # grey levels
_LEAST_READABLE = 0.35  # share of the tissue


def check_occupied(pixels: np.ndarray) -> None:
    """A ready-cut region has no outline, so only a black or white one counts as empty."""
    if reason := bad_light(pixels):
        raise Unusable(reason, present=False)


def check_exposure(tissue: np.ndarray) -> None:
    middle = median(tissue)
    if middle < _DARKEST_TISSUE:
        raise Unusable(Reason.TOO_DARK)
    if readable(tissue).mean() < _LEAST_READABLE:
        raise Unusable(Reason.TOO_BRIGHT if middle > 128 else Reason.TOO_DARK)


def bad_light(image: np.ndarray) -> Reason | None:
    if np.count_nonzero(image < _DARKEST_TISSUE) > 0.95 * image.size:
        return Reason.TOO_DARK
    return Reason.TOO_BRIGHT if np.count_nonzero(image > 245) > 0.9 * image.size else None
