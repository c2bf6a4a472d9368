"""The square of veins on a whole hand."""

from typing import NamedTuple

import numpy as np

from edge_vein.imaging.hand.pose import Pose
from edge_vein.imaging.hand.silhouette import Silhouette
from edge_vein.imaging.reasons import Reason, Unusable

_FEWEST_PIXELS = 0.25  # of the frame for one of the region
_OFF_CENTRE = 0.3  # of the frame's width or height
_LEAST_HAND = 0.03  # share of the frame. A smaller thing at its edge is a lamp or a window.
_SMALLEST_SQUARE, _SMALL_SQUARE = 0.11, 0.17  # of the root of the frame's area
_RIM = 0.045  # of the square's side. Where the skin turns away, everyone's hand looks alike.
_LEAST_SKIN = 0.5  # share of the square


class Square(NamedTuple):
    pose: Pose
    inside: np.ndarray  # which of its pixels show skin
    outline: np.ndarray  # the hand's, as (x, y)
    advice: Reason | None  # what would place it more surely


def checked_square(grey: np.ndarray, silhouette: Silhouette, pose: Pose, size: int) -> Square:
    """Raises Unusable, with advice, if it is too small or holds too little skin."""
    inside = pose.sample(silhouette.depth, size, silhouette.zoom) > _RIM * pose.side * silhouette.zoom
    share, middle = (
        pose.side / np.sqrt(grey.size),
        np.argwhere(silhouette.mask).mean(0) / silhouette.mask.shape,
    )
    off_centre = np.abs(middle - 0.5).max() > _OFF_CENTRE
    small = pose.side < _FEWEST_PIXELS * size or share < _SMALLEST_SQUARE
    if small or inside.mean() < _LEAST_SKIN:
        if off_centre and silhouette.mask.mean() < _LEAST_HAND:
            raise Unusable(Reason.NO_HAND, present=False)
        raise Unusable(Reason.MOVE_HAND_TO_CENTRE if off_centre or not small else Reason.COME_CLOSER)
    advice = (
        Reason.MOVE_HAND_TO_CENTRE if off_centre else Reason.COME_CLOSER if share < _SMALL_SQUARE else None
    )
    return Square(pose, inside, silhouette.outline, advice)
