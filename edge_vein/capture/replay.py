"""A virtual camera that replays image files."""

import time
from pathlib import Path

import numpy as np

from edge_vein.capture.images import read_grey
from vein_bridge.line_feed import LineFeed

LIFT = "lift"
_FRAME_SECONDS = 0.02
_FRAMES_PER_LINE = 6
_EMPTY = np.zeros((240, 320), np.float32)


class ReplayCamera:
    """Each line of the feed is an image's path, or `lift`. The last one stays in view."""

    def __init__(self, feed: Path) -> None:
        self._folder, self._feed = feed.parent, LineFeed(feed)
        self._frame = _EMPTY
        self._frames_left = 0

    def read(self) -> np.ndarray:
        time.sleep(_FRAME_SECONDS)
        if self._frames_left <= 0 and (line := self._feed.next_line()):
            self._frame = _EMPTY if line == LIFT else read_grey(self._folder / line)
            self._frames_left = _FRAMES_PER_LINE
        self._frames_left -= 1
        return self._frame

    def set_exposure(self, share: float) -> None:
        """Replayed images keep the exposure that they were taken with."""

    def close(self) -> None:
        """The feed is opened for each read, so nothing is held."""
