"""Places a palm's square of veins behind the gaps between its fingers."""

import numpy as np

from edge_vein.imaging.hand.cascade import sight
from edge_vein.imaging.hand.gaps import Gaps
from edge_vein.imaging.hand.pose import Pose
from edge_vein.imaging.hand.silhouette import Silhouette, find_silhouette
from edge_vein.imaging.hand.square import Square, checked_square
from edge_vein.imaging.reasons import Reason

SIDE, MARGIN = 1.5, 0.05  # in spans
SIZE = 112  # pixels a side
_NEAR_BORDER = 0.2  # spans


def find_gaps(grey: np.ndarray, silhouette: Silhouette) -> tuple[Gaps, Reason | None]:
    """Gaps that do not show are estimated, and come with advice for a better try."""
    sighting = sight(grey, silhouette.gaps)
    if sighting and sighting.readable:
        return sighting.gaps, None
    gaps = (sighting or silhouette).gaps
    inset = np.minimum(gaps.points, grey.shape[::-1] - gaps.points).min() / gaps.span
    return gaps, Reason.MOVE_HAND_TO_CENTRE if inset < _NEAR_BORDER else Reason.SPREAD_FINGERS


def palm_square(grey: np.ndarray) -> Square:
    silhouette = find_silhouette(grey)
    gaps, advice = find_gaps(grey, silhouette)
    square = checked_square(grey, silhouette, gaps.square(SIDE, MARGIN), SIZE)
    return square._replace(advice=square.advice or advice)


def find_palm(grey: np.ndarray) -> Pose:
    """Where the square lies. Raises Unusable, with advice, for a frame that shows too little of a palm."""
    return palm_square(grey).pose
