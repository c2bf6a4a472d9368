"""Checks placement and exposure, and gives reasons that a person can act on.

The limits lie well outside what real captures show, since a refused image is a refused member.
"""

import numpy as np

from edge_vein.imaging.finger import NARROWEST_FINGER, Outline
from edge_vein.imaging.flatten import readable
from edge_vein.imaging.ranks import median
from edge_vein.imaging.reasons import Reason, Unusable

_DARKEST_TISSUE = 12  # grey levels
_FAINTEST_EDGE = 0.035  # log brightness per pixel; real fingers have 0.09 or more
_LEAST_READABLE = 0.35  # share of the tissue
_LEAST_LENGTH = 0.5  # share of the frame's length that holds finger


def check_placement(frame: np.ndarray, outline: Outline) -> None:
    """Is a finger lying across this frame?"""
    edged = outline.sharpness > _FAINTEST_EDGE
    present = edged.mean() > 0.2 and median((outline.bottom - outline.top)[edged]) >= NARROWEST_FINGER
    present = present and max(map(_waviness, (outline.top[edged], outline.bottom[edged]))) < 3
    if light := bad_light(frame):
        raise Unusable(light, present=bool(present))
    # With one edge outside the frame, the trace settles for a vein or a shadow.
    fainter_edge = min(median(outline.top_sharpness), median(outline.bottom_sharpness))
    if fainter_edge < 2 * _FAINTEST_EDGE and _runs_off_one_side(frame):
        raise Unusable(Reason.MOVE_TO_CENTRE)
    if not present:
        raise Unusable(Reason.NO_FINGER, present=False)
    if edged.mean() < _LEAST_LENGTH:
        raise Unusable(Reason.MOVE_FURTHER_IN)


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


def _waviness(edge: np.ndarray) -> float:
    """In rows. A finger's edge is smooth, and a path through mottled background is not."""
    return median(np.abs(edge[:-12] - 2 * edge[6:-6] + edge[12:]))


def _runs_off_one_side(frame: np.ndarray) -> bool:
    rows = np.median(frame[:, ::4], axis=1)
    lit = rows > 0.4 * rows.max()
    ends = lit[:NARROWEST_FINGER], lit[-NARROWEST_FINGER:]
    narrow = lit.mean() < 0.65  # more is a finger with a bright background on one side
    return narrow and any(near.all() and not far.any() for near, far in (ends, ends[::-1]))
