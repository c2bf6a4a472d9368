"""What each network for hands sees, and how its outputs map to the frame. Training shares this."""

import numpy as np

from edge_vein.imaging.hand.gaps import Gaps
from edge_vein.imaging.hand.pose import Pose

_PALM_MIDDLE = 0.75  # spans behind the gaps
HAND_SPANS, HAND_PIXELS = 2.8, 64
GAP_SPANS, GAP_PIXELS = 0.7, 32
NO_HAND, CLOSED, OPEN = range(3)


def on_hand(gaps: Gaps) -> Pose:
    return Pose(gaps.middle, gaps.towards_fingers, HAND_SPANS * gaps.span)


def on_gaps(gaps: Gaps) -> list[Pose]:
    return [Pose(point, gaps.towards_fingers, GAP_SPANS * gaps.span) for point in gaps.points]


def landmarks(gaps: Gaps) -> np.ndarray:
    """What the outline network points to: the middle of the hand, and the middle of the outer gaps."""
    return np.array([gaps.middle - _PALM_MIDDLE * gaps.span * gaps.towards_fingers, gaps.middle])


def gaps_from(landmarks: np.ndarray) -> Gaps:
    x, y = (landmarks[1] - landmarks[0]) / _PALM_MIDDLE
    return Gaps(landmarks[1] + np.outer((-0.5, 0, 0.5), (y, -x)))


def to_frame(window: Pose, places: np.ndarray) -> np.ndarray:
    """`places` are rightward and downward from the window's centre, in shares of its side."""
    return window.centre + window.side * places @ window.axes.T


def to_window(window: Pose, points: np.ndarray) -> np.ndarray:
    return (points - window.centre) @ window.axes / window.side
