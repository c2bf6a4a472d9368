"""Finds the finger gaps exactly, with two small networks that each look closer than the one before."""

from dataclasses import dataclass

import numpy as np

from edge_vein.imaging.finders import find, standardised
from edge_vein.imaging.hand import windows
from edge_vein.imaging.hand.gaps import Gaps
from edge_vein.imaging.hand.pose import Pose

_MOST_LOOKS, _SETTLED = 4, 0.02  # the latter is a share of the window


@dataclass(frozen=True)
class Sighting:
    gaps: Gaps
    closed: bool  # the fingers touch, so the gaps are a guess
    shown: np.ndarray  # for each gap, whether its floor was seen

    @property
    def readable(self) -> bool:
        """The middle gap does not move the square, so it may be hidden."""
        return not self.closed and bool(self.shown[0] and self.shown[2])


def sight(grey: np.ndarray, gaps: Gaps) -> Sighting | None:
    """From a guess at the gaps. Each network looks again, so that the result hardly depends on that."""
    for _ in range(2):
        window = windows.on_hand(gaps)
        (output,) = _look("locate", grey, [window], windows.HAND_PIXELS)
        gaps = Gaps(windows.to_frame(window, output[:6].reshape(3, 2) / windows.HAND_SPANS))
    verdict = output[6:].argmax()
    if verdict == windows.NO_HAND:
        return None
    for _ in range(_MOST_LOOKS):
        views = windows.on_gaps(gaps)
        outputs = _look("refine", grey, views, windows.GAP_PIXELS)
        shown = outputs[:, 2] > 0
        places = outputs[:, :2] * shown[:, None] / windows.GAP_SPANS
        gaps = Gaps(np.array(list(map(windows.to_frame, views, places))))
        if np.abs(places).max() < _SETTLED:
            break
    return Sighting(gaps, bool(verdict == windows.CLOSED), shown)


def _look(network: str, grey: np.ndarray, views: list[Pose], size: int) -> np.ndarray:
    return find(network, [standardised(view.sample(grey, size)) for view in views])[0]
