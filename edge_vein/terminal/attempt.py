"""One attempt: the few frames that are scored between a finger's arrival and its lift."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge_vein.imaging.region import Region
from edge_vein.matching.gallery import Decision
from edge_vein.recognizer import Recognizer
from edge_vein.terminal.events import Presented

# Frames of stillness before each scoring. The first is quick, for speed. The last is patient, so that a
# finger that slides in slowly has a chance left when it arrives.
_STILL_FRAMES = (1, 4, 10)
FRAMES_SCORED = len(_STILL_FRAMES)
_STILL_ABOVE = 0.9
_PATIENCE = 12  # a trembling finger is scored anyway, after this many times as long


def likeness(first: Region, second: Region) -> float:
    """Correlation with no alignment: near 1 only for one finger in one place."""
    smooth = (cv2.GaussianBlur(region.flat, (0, 0), 2).ravel() for region in (first, second))
    return float(np.corrcoef(*smooth)[0, 1])


@dataclass(frozen=True)
class _Scored:
    decision: Decision
    frame: np.ndarray
    merit: float


class Attempt:
    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self._scored: list[_Scored] = []
        self._resting: Region | None = None
        self._frames_waited = self._frames_still = 0

    @property
    def complete(self) -> bool:
        return len(self._scored) == FRAMES_SCORED or any(s.decision.accepted for s in self._scored)

    def offer(self, frame: np.ndarray, region: Region, *, light_changing: bool) -> None:
        self._frames_waited += 1
        self._frames_still += 1
        if not (self._resting and likeness(self._resting, region) > _STILL_ABOVE):
            self._resting, self._frames_still = region, 0
        needed = _STILL_FRAMES[len(self._scored)]
        ready = self._frames_still >= needed and not (light_changing and self._scored)
        if ready or self._frames_waited >= _PATIENCE * needed:
            self._frames_waited = self._frames_still = 0
            ranking = self._recognizer.rank(self._recognizer.describe(region))
            # Each frame gives a stranger another chance, so each gets a share of the false-accept rate.
            decision = ranking.decide(self._recognizer.false_accept_rate / FRAMES_SCORED)
            # Signal over shot noise grows with the area seen and the light on it.
            self._scored.append(_Scored(decision, frame, float(np.sum(region.pixels * region.valid))))

    def outcome(self) -> Presented | None:
        """The best decision so far, with the best frame to enrol from."""
        if not self._scored:
            return None
        decision = max((s.decision for s in self._scored), key=lambda d: (d.accepted, d.score))
        by_admin = self._recognizer.is_administrator(decision.identity)
        return Presented(decision, by_admin, max(self._scored, key=lambda s: s.merit).frame)
