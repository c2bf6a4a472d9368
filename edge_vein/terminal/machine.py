"""The rules of the door, as a state machine that takes events and returns actions."""

import math
from enum import Enum, auto

import numpy as np

from edge_vein.terminal.events import Action, Enrol, EnrolmentEnded, Event, Presented, Pressed, Unlock
from vein_bridge.panel import Signal

PLACEMENTS = 3
FAILURES_BEFORE_PAUSE = 5
PAUSE_SECONDS = 30


class State(Enum):
    READY = auto()
    AUTHORISING = auto()
    COLLECTING = auto()
    PAUSED = auto()


class Machine:
    def __init__(self, enrolment_timeout_s: float) -> None:
        self._timeout_s = enrolment_timeout_s
        self._state = State.READY
        self._deadline = math.inf
        self._frames: tuple[np.ndarray, ...] = ()
        self._failures = 0

    def handle(self, event: Event, now: float) -> list[Action]:
        """`now` is in seconds, on a clock that never goes back."""
        if now >= self._deadline:
            # The event is dropped: a finger that came too late for an enrolment must not open the door.
            return self._reset(Signal.READY if self._state is State.PAUSED else Signal.TIMED_OUT)
        match event:
            case Pressed() | Presented() if self._state is State.PAUSED:
                return [Signal.PAUSED]
            case Pressed() if self._state is State.READY:
                return self._enter(State.AUTHORISING, now + self._timeout_s, Signal.SHOW_ADMIN)
            case Pressed():
                return self._reset(Signal.CANCELLED)
            case Presented() if event.decision.try_again:
                return [Signal.TRY_AGAIN]
            case Presented() if self._state is State.COLLECTING:
                return self._collect(event, now)
            case Presented():
                return self._judge(event, now)
            case EnrolmentEnded(stored):
                return [Signal.ENROLLED if stored else Signal.ENROLMENT_FAILED]
        return []

    def abandon_enrolment(self) -> None:
        """After a fault, an administrator must authorise again. A pause stands."""
        if self._state is not State.PAUSED:
            self._reset()

    def _judge(self, presented: Presented, now: float) -> list[Action]:
        identity = presented.decision.identity
        if identity is not None and self._state is State.READY:
            self._failures = 0
            return [Unlock(identity), Signal.GRANTED]
        if identity is not None and presented.by_admin:
            self._failures = 0
            return self._enter(State.COLLECTING, now + self._timeout_s, Signal.PLACE)
        self._failures += 1
        if self._failures < FAILURES_BEFORE_PAUSE:
            return self._reset(Signal.DENIED)
        self._failures = 0
        return self._enter(State.PAUSED, now + PAUSE_SECONDS, Signal.DENIED, Signal.PAUSED)

    def _collect(self, presented: Presented, now: float) -> list[Action]:
        if presented.decision.accepted:
            return self._reset(Signal.ALREADY_ENROLLED)
        self._frames += (presented.frame,)
        if len(self._frames) == PLACEMENTS:
            return self._reset(Enrol(self._frames))
        return self._enter(State.COLLECTING, now + self._timeout_s, Signal.PLACE)

    def _enter(self, state: State, deadline: float, *actions: Action) -> list[Action]:
        self._state, self._deadline = state, deadline
        return list(actions)

    def _reset(self, *actions: Action) -> list[Action]:
        self._frames = ()
        return self._enter(State.READY, math.inf, *actions)
