"""Which of a source's frames to hand over."""

import time

import numpy as np

from edge_vein.capture.cameras.source import FRAME_PATIENCE_S, CameraFault, Source, Stamp

# A frame from just before the request still counts, so a reader that keeps up loses none.
MAX_AGE_S = 0.05
SETTLING_S = 0.35  # for a new exposure; a reader waits 0.5 s in all


class FreshFrames:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._last_time: float | None = None

    def next(self, asked_at: float) -> np.ndarray:
        stamp = self._source.grab()
        deadline = time.monotonic() + FRAME_PATIENCE_S
        while time.monotonic() < deadline:
            settled = stamp.settled or time.monotonic() + 2 * stamp.period > asked_at + SETTLING_S
            if settled and stamp.time >= asked_at - MAX_AGE_S:
                for _ in range(2):  # the first step may cross a gap where a full queue lost frames
                    if self._same_phase(stamp):
                        stamp = self._source.grab()
                if (frame := self._source.retrieve()) is not None:
                    self._last_time = stamp.time
                    return frame
            stamp = self._source.grab()
        raise CameraFault("sends only damaged or old frames. Check its cable, format and size.")

    def _same_phase(self, stamp: Stamp) -> bool:
        """A reader with a steady rhythm would otherwise lock on to the dark half of alternating frames."""
        if self._last_time is None:
            return False
        return round((stamp.time - self._last_time) / stamp.period) % 2 == 0
