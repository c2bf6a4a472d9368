"""The square of veins on a whole hand."""

from typing import NamedTuple

import numpy as np

from edge_vein.imaging.hand.pose import Pose
from edge_vein.imaging.hand.silhouette import Silhouette
from edge_vein.imaging.reasons import Reason, Unusable

_FEWEST_PIXELS = 0.25  # of the frame for one of the region
_OFF_CENTRE = 0.3  # of the frame's width or height
_LEAST_HAND = 0.02  # share of the frame. A smaller thing at its edge is a lamp or a window.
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
    share = pose.side / np.sqrt(grey.size)
    middles = pose.centre / grey.shape[::-1], np.argwhere(silhouette.mask).mean(0) / silhouette.mask.shape
    astray = np.abs(np.subtract(middles, 0.5)).max() > _OFF_CENTRE
    if astray and silhouette.mask.mean() < _LEAST_HAND:
        raise Unusable(Reason.NO_HAND, present=False)
    if pose.side < _FEWEST_PIXELS * size or share < _SMALLEST_SQUARE:
        raise Unusable(Reason.MOVE_HAND_TO_CENTRE if astray else Reason.COME_CLOSER)
    if inside.mean() < _LEAST_SKIN:
        raise Unusable(Reason.MOVE_HAND_TO_CENTRE)
    far = Reason.COME_CLOSER if share < _SMALL_SQUARE else None
    return Square(pose, inside, silhouette.outline, Reason.MOVE_HAND_TO_CENTRE if astray else far)
