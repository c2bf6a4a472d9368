"""Knows the empty sensor again without running the outline network, which is most of an idle door's work."""

from collections import deque

import cv2
import numpy as np

from edge_vein.capture.sensor import Sensor
from edge_vein.imaging.reasons import Reason, Unusable
from edge_vein.imaging.region import Tissue, cut_tissue

_KEPT = 8  # the empty sensor is seen under several exposures in turn
_SIZE, _ROWS_READ = (16, 12), 120  # each cell is the mean of a hundred pixels or more, so it has little noise
_SAME_LEVELS, _SAME_SHARE = 1, 0.02


class EmptyViews:
    def __init__(self) -> None:
        self._seen: deque[tuple[np.ndarray, Reason]] = deque(maxlen=_KEPT)

    def cut_tissue(self, frame: np.ndarray, sensor: Sensor) -> Tissue:
        """Raises Unusable, at once if no part of the frame differs from one that showed nothing."""
        step = max(1, len(frame) // _ROWS_READ)
        view = cv2.resize(frame[::step, ::step].astype(np.float32), _SIZE, interpolation=cv2.INTER_AREA)
        for empty, reason in self._seen:
            if np.all(np.abs(view - empty) <= _SAME_LEVELS + _SAME_SHARE * empty):
                raise Unusable(reason, present=False)
        try:
            return cut_tissue(frame, sensor)
        except Unusable as unusable:
            if not unusable.present:
                self._seen.appendleft((view, unusable.reason))
            raise
