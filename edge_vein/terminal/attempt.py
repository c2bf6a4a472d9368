"""One attempt: the few frames that are scored between a finger's arrival and its lift."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge_vein.imaging.region import Region
from edge_vein.matching.gallery import Decision
from edge_vein.recognizer import Recognizer
from edge_vein.terminal.events import Presented

FRAMES_SCORED = 3
_FRAMES_APART = 2
_STILL_ABOVE = 0.9  # correlation between consecutive regions
_LONGEST_WAIT = 10  # frames; a trembling finger is scored anyway


@dataclass(frozen=True)
class _Scored:
    decision: Decision
    frame: np.ndarray
    merit: float


class Attempt:
    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self._scored: list[_Scored] = []
        self._previous: np.ndarray | None = None
        self._frames_waited = 0

    @property
    def complete(self) -> bool:
        return len(self._scored) == FRAMES_SCORED or any(s.decision.accepted for s in self._scored)

    def offer(self, frame: np.ndarray, region: Region, *, light_changing: bool) -> None:
        """The first still frame is scored at once, for speed. Further chances wait for the best light."""
        self._frames_waited += 1
        still = self._is_still(region)
        ready = still and self._frames_waited >= _FRAMES_APART and not (light_changing and self._scored)
        if ready or self._frames_waited >= _LONGEST_WAIT:
            self._frames_waited = 0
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
        by_admin = decision.accepted and decision.identity in self._recognizer.administrators()
        return Presented(decision, by_admin, max(self._scored, key=lambda s: s.merit).frame)

    def _is_still(self, region: Region) -> bool:
        previous, self._previous = self._previous, cv2.GaussianBlur(region.flat, (0, 0), 2).ravel()
        return previous is not None and np.corrcoef(previous, self._previous)[0, 1] > _STILL_ABOVE
