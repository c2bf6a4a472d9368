"""Turns a stream of frames into presentations: one decision between each arrival and lift."""

import numpy as np

from edge_vein.imaging.reasons import Unusable
from edge_vein.matching.gallery import Decision
from edge_vein.recognizer import Recognizer
from edge_vein.terminal.events import Presented

_EMPTY_FRAMES_FOR_LIFT = 4  # fewer could be a flicker of the light
_BAD_FRAMES_FOR_ADVICE = 3  # a finger on its way in is unusable for a moment


class Reader:
    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self._decided = False
        self._empty_frames = self._bad_frames = 0

    def see(self, frame: np.ndarray) -> Presented | None:
        """Only the first usable frame is scored, so holding a finger down buys no more chances."""
        try:
            template = self._recognizer.encode(frame)
        except Unusable as unusable:
            return self._unusable(frame, unusable)
        self._empty_frames = 0
        if self._decided:
            return None
        self._decided = True
        decision = self._recognizer.rank(template).decide(self._recognizer.false_accept_rate)
        return Presented(decision, decision.identity in self._recognizer.administrators(), frame)

    def _unusable(self, frame: np.ndarray, unusable: Unusable) -> Presented | None:
        if not unusable.present:
            self._empty_frames += 1
            if self._empty_frames >= _EMPTY_FRAMES_FOR_LIFT:
                self._decided, self._bad_frames = False, 0
            return None
        self._empty_frames = 0
        self._bad_frames += 1
        if self._decided or self._bad_frames != _BAD_FRAMES_FOR_ADVICE:
            return None
        return Presented(Decision(False, None, 0.0, unusable.reason), False, frame)
