"""One attempt: the few frames that are scored between a finger's arrival and its lift."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from edge_vein.imaging.reasons import Reason
from edge_vein.imaging.region import Region
from edge_vein.recognition.pipeline import Evidence

# Frames of stillness before each scoring. The first is quick, for speed. The last is patient, so that a
# finger that slides in slowly has a chance left when it arrives.
_STILL_FRAMES = (1, 4, 10)
FRAMES_SCORED = len(_STILL_FRAMES)
_STILL_ABOVE = 0.9
_PATIENCE = 12  # a trembling finger is scored anyway, after this many times as long
_ALARMING = (Reason.SUSPECTED_FAKE, Reason.DIRTY_WINDOW)


def likeness(first: Region, second: Region) -> float:
    """Correlation with no alignment: near 1 only for one finger in one place."""
    smooth = (cv2.GaussianBlur(region.flat, (0, 0), 2).ravel() for region in (first, second))
    return float(np.corrcoef(*smooth)[0, 1])


class Attempt:
    def __init__(self, examine: Callable[[np.ndarray, Region], Evidence]) -> None:
        self._examine = examine
        self._scored: list[Evidence] = []
        self._resting: Region | None = None
        self._frames_waited = self._frames_still = 0

    @property
    def complete(self) -> bool:
        return len(self._scored) == FRAMES_SCORED or any(
            each.matches or each.reason is Reason.SUSPECTED_FAKE for each in self._scored
        )

    def offer(self, frame: np.ndarray, region: Region, *, light_changing: bool) -> None:
        self._frames_waited += 1
        self._frames_still += 1
        if not (self._resting and likeness(self._resting, region) > _STILL_ABOVE):
            self._resting, self._frames_still = region, 0
        needed = _STILL_FRAMES[len(self._scored)]
        ready = self._frames_still >= needed and not (light_changing and self._scored)
        if ready or self._frames_waited >= _PATIENCE * needed:
            self._frames_waited = self._frames_still = 0
            self._scored.append(self._examine(frame, region))

    def outcome(self) -> Evidence | None:
        """The best evidence so far, with the best sample to enrol from."""
        if not self._scored:
            return None
        best = max(self._scored, key=lambda each: (bool(each.matches), each.reason in _ALARMING, each.score))
        samples = [each.sample for each in self._scored if each.sample]
        # Signal over shot noise grows with the area seen and the light on it.
        return replace(best, sample=max(samples, key=lambda s: np.sum(s.region.pixels * s.region.valid)))
