"""Keeps the exposure suited to whatever is on the sensor, however long it stays. For tuning, not the door."""

from collections import deque

import numpy as np

from edge_vein.capture.sensor import Sensor
from edge_vein.imaging.reasons import Unusable
from edge_vein.imaging.region import cut_tissue
from edge_vein.terminal.exposure import Exposure

_SEARCH_FRAMES = 16  # the exposure's round of dark and bright, while it finds no skin
_MIDDLE_GREY = 110


class Meter:
    def __init__(self, sensor: Sensor) -> None:
        self._sensor, self.exposure = sensor, Exposure()
        self._recent: deque[tuple[float, np.ndarray]] = deque(maxlen=_SEARCH_FRAMES)

    @property
    def frame(self) -> np.ndarray:
        """The latest or, during a search, its best exposed: the search itself must not read as a fault."""
        return min(reversed(self._recent), key=lambda seen: seen[0])[1]

    def see(self, frame: np.ndarray) -> bool:
        """Whether the frame shows skin, at an exposure that has settled."""
        try:
            self.exposure.see_tissue(cut_tissue(frame, self._sensor).levels)
        except Unusable as unusable:
            self.exposure.see_unusable(unusable)
            self._recent.append((abs(float(frame.mean()) - _MIDDLE_GREY) // 10, frame))
            return False
        self._recent.append((-1, frame))
        return not self.exposure.changing
