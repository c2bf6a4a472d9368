"""Turns a stream of frames into presentations: one decision between each arrival and lift."""

import numpy as np

from edge_vein.imaging.reasons import Reason, Unusable
from edge_vein.imaging.region import cut_tissue, prepare
from edge_vein.matching.gallery import Decision
from edge_vein.recognizer import Recognizer
from edge_vein.terminal.attempt import Attempt
from edge_vein.terminal.events import Presented
from edge_vein.terminal.exposure import Exposure

_EMPTY_FRAMES_FOR_LIFT = 4  # fewer could be a flicker of the light
_BAD_FRAMES_FOR_ADVICE = 25  # time for the finger to settle, and the exposure to follow


class Reader:
    _decided: bool

    def __init__(self, recognizer: Recognizer) -> None:
        self.exposure = Exposure()
        self._recognizer = recognizer
        self._empty_frames = _EMPTY_FRAMES_FOR_LIFT
        self._begin()

    @property
    def idle(self) -> bool:
        return self._empty_frames >= _EMPTY_FRAMES_FOR_LIFT

    def see(self, frame: np.ndarray) -> Presented | None:
        try:
            tissue = cut_tissue(frame, self._recognizer.sensor)
        except Unusable as unusable:
            return (self._misplaced if unusable.present else self._empty)(frame, unusable)
        self._empty_frames = 0
        if self._decided:  # the exposure stays as it is, so that no change of it can pass for a lift
            return None
        self.exposure.see_tissue(tissue.levels)
        try:
            region = prepare(tissue, self._recognizer.sensor)
        except Unusable as unusable:
            return self._bad(frame, unusable.reason)
        self._attempt.offer(frame, region, light_changing=self.exposure.changing)
        self._decided = self._attempt.complete
        return self._attempt.outcome() if self._decided else None

    def _begin(self) -> None:
        self._attempt = Attempt(self._recognizer)
        self._decided = False
        self._bad_frames, self._last_reason = 0, Reason.NO_FINGER

    def _empty(self, frame: np.ndarray, unusable: Unusable) -> Presented | None:
        self._empty_frames += 1
        if not self.idle:
            return None
        outcome = None if self._decided else self._attempt.outcome()
        if not (outcome or self._decided) and 1 < self._bad_frames < _BAD_FRAMES_FOR_ADVICE:
            outcome = self._advice(frame)
        self._begin()
        self.exposure.see_unusable(unusable)
        return outcome

    def _misplaced(self, frame: np.ndarray, unusable: Unusable) -> Presented | None:
        self._empty_frames = 0
        if self._decided:
            return None
        self.exposure.see_unusable(unusable)
        return self._bad(frame, unusable.reason)

    def _bad(self, frame: np.ndarray, reason: Reason) -> Presented | None:
        self._bad_frames, self._last_reason = self._bad_frames + 1, reason
        return self._advice(frame) if self._bad_frames == _BAD_FRAMES_FOR_ADVICE else None

    def _advice(self, frame: np.ndarray) -> Presented:
        return Presented(Decision(False, None, 0.0, self._last_reason), False, frame)
