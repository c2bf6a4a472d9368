"""Turns a stream of frames into presentations: one decision between each arrival and lift."""

from collections.abc import Callable, Collection

import numpy as np

from edge_vein.imaging.reasons import Reason, Unusable
from edge_vein.imaging.region import Region, prepare
from edge_vein.recognition.gallery import Gallery
from edge_vein.recognition.pipeline import Evidence, Pipeline
from edge_vein.recognition.sample import read_sample
from edge_vein.terminal.attempt import FRAMES_SCORED, Attempt, likeness
from edge_vein.terminal.empty_views import EmptyViews
from edge_vein.terminal.exposure import Exposure
from edge_vein.terminal.repeats import Repeats

_EMPTY_FRAMES_FOR_LIFT = 4
_VEINLESS_FRAMES_FOR_LIFT = 15  # some sensors never look empty: a lit slot has edges, as a finger does
_BAD_FRAMES_FOR_ADVICE = 25  # time for the finger to settle, and the exposure to follow
# A finger that is back this soon, exactly where it was, never left: the light or the camera dropped out.
_DROPOUT_FRAMES = 25
_UNMOVED_ABOVE = 0.98


class Reader:
    def __init__(
        self,
        pipeline: Pipeline,
        gallery: Callable[[], Gallery],
        false_accept_rate: float,
        *,
        live: bool = False,
        search: Callable[[float], tuple[float, Collection[str] | None]] = lambda rate: (rate, None),
    ) -> None:
        """`live` is for a real camera. Replayed files repeat exactly, and start with an empty sensor.

        `search` is given the rate. It returns the one to use now, and the only credentials to try, if any.
        """
        self.exposure, self._search = Exposure(), search
        self._pipeline, self._gallery, self._false_accept_rate = pipeline, gallery, false_accept_rate
        self._repeats, self._empty_views = Repeats() if live else None, EmptyViews()
        # None from a decision until the lift. A finger that is there at the start may have had its decision.
        self._attempt = None if live else Attempt(self._examine)
        self._last_decided: Region | None = None
        self._empty_frames = self._veinless_frames = 0 if live else _DROPOUT_FRAMES
        self._bad_frames, self._last_reason = 0, Reason.NO_FINGER
        self._arrived = False  # whether the outline has been seen empty since the last decision

    @property
    def idle(self) -> bool:
        stuck = min(self._veinless_frames, self._bad_frames) > _BAD_FRAMES_FOR_ADVICE
        return stuck or self._empty_frames >= _EMPTY_FRAMES_FOR_LIFT

    @property
    def awaiting_lift(self) -> bool:
        return self._attempt is None

    def await_lift(self, exposure: Exposure) -> None:
        """After frames that it did not see. Whatever rests on the sensor gets no decision."""
        self.exposure, self._attempt, self._last_decided = exposure, None, None
        self._empty_frames = self._veinless_frames = 0

    def use(self, pipeline: Pipeline) -> None:
        """A finger that has had its decision gets no other from the new model."""
        self._pipeline, self._last_decided = pipeline, None
        self._attempt = self._attempt and Attempt(self._examine)

    def is_new(self, frame: np.ndarray) -> bool:
        """Whether it is worth seeing. Raises CameraFault if the camera is frozen."""
        return not (self._repeats and self._repeats.seen(frame))

    def see(self, frame: np.ndarray) -> Evidence | None:
        if evidence := self._see(frame):
            self._pipeline.learn(evidence)
        elif self._empty_frames % _DROPOUT_FRAMES == _EMPTY_FRAMES_FOR_LIFT:  # at a lift, and now and then
            self._pipeline.window.learn_empty(frame)
        return evidence

    def _see(self, frame: np.ndarray) -> Evidence | None:
        try:
            tissue = self._empty_views.cut_tissue(frame, self._pipeline.sensor)
        except Unusable as unusable:
            self._empty_frames = 0 if unusable.present else self._empty_frames + 1
            if self._attempt and (unusable.present or self.idle):
                self.exposure.see_unusable(unusable)
            return self._without_veins(unusable)
        self._empty_frames = 0
        if self._attempt:  # after a decision the exposure stays, so that no change of it passes for a lift
            self.exposure.see_tissue(tissue.levels)
        try:
            region = prepare(tissue, self._pipeline.sensor)
        except Unusable as unusable:
            return self._without_veins(unusable)
        # Skin that shows no veins is scored if it has just arrived. Otherwise it is the empty sensor itself.
        if (self._arrived and self._attempt) or region.has_veins:
            return self._with_veins(frame, region)
        return self._without_veins(
            Unusable(Reason.NO_VEINS, present=self._pipeline.sensor.framing == "frame")
        )

    def _examine(self, frame: np.ndarray, region: Region) -> Evidence:
        # Each frame gives a stranger another chance, so each gets a share of the false-accept rate.
        rate, among = self._search(self._false_accept_rate)
        sample = read_sample(frame, self._pipeline.sensor, self._pipeline.network, region)
        return self._pipeline.judge(sample, self._gallery(), rate / FRAMES_SCORED, among)

    def _with_veins(self, frame: np.ndarray, region: Region) -> Evidence | None:
        if self._repeats:
            self._repeats.remember(frame)
        gap, self._veinless_frames = self._veinless_frames, 0
        before, self._last_decided = self._last_decided, None
        if before and 0 < gap < _DROPOUT_FRAMES and likeness(before, region) > _UNMOVED_ABOVE:
            self._attempt = None
        outcome = None
        if self._attempt:
            self._attempt.offer(frame, region, light_changing=self.exposure.changing)
            outcome = self._attempt.outcome() if self._attempt.complete else None
        if outcome or not self._attempt:
            self._attempt, self._last_decided, self._arrived = None, region, False
        return outcome

    def _without_veins(self, unusable: Unusable) -> Evidence | None:
        self._veinless_frames += 1
        if self._veinless_frames == _DROPOUT_FRAMES:  # it is of no more use, and is someone's veins
            self._last_decided = None
        if unusable.present:
            self._bad_frames, self._last_reason = self._bad_frames + 1, unusable.reason
        emptied = self._empty_frames == _EMPTY_FRAMES_FOR_LIFT
        outcome = None
        if emptied or self._veinless_frames == _VEINLESS_FRAMES_FOR_LIFT:
            outcome = self._attempt.outcome() if self._attempt else None
            if outcome or not self._attempt:  # this finger has had its answer, and needs no advice
                self._bad_frames = _BAD_FRAMES_FOR_ADVICE + 1
            self._attempt = Attempt(self._examine)
        waited = unusable.present and self._bad_frames == _BAD_FRAMES_FOR_ADVICE
        gave_up = emptied and 1 < self._bad_frames < _BAD_FRAMES_FOR_ADVICE
        if emptied:
            self._bad_frames = 0
        if self._empty_frames >= _EMPTY_FRAMES_FOR_LIFT:
            self._arrived = self._pipeline.sensor.framing == "frame"
        if self._attempt and (waited or gave_up):
            return Evidence(self._last_reason)
        return outcome
