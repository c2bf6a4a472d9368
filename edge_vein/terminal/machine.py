"""What the reader is waiting for, as a state machine that takes events and returns actions."""

import math

from edge_vein.access.situation import Claim, Mode
from edge_vein.access.verdict import Outcome, Verdict
from edge_vein.directory.operations.at_sensor import PLACEMENTS
from edge_vein.recognition.sample import Sample
from edge_vein.terminal.events import (
    Action,
    Authorised,
    Enrol,
    Event,
    ExitRequested,
    Faulted,
    Presented,
    Pressed,
    Recovered,
    Remove,
    Unlock,
    UnlockCommanded,
)
from vein_bridge.panel import Signal

FAILURES_BEFORE_PAUSE = 5
PAUSE_SECONDS = 30
_ONCE_AUTHORISED = {
    Mode.AUTHORISING_ENROLMENT: (Mode.COLLECTING, Signal.PLACE),
    Mode.AUTHORISING_REMOVAL: (Mode.CHOOSING_REMOVAL, Signal.CHOOSE_REMOVAL),
}


class Machine:
    def __init__(self, step_timeout_s: float) -> None:
        self.mode = Mode.READY
        self.claim: Claim | None = None  # a first factor, for as long as the second is awaited
        self._timeout_s = step_timeout_s
        self._deadline = math.inf
        self._samples: tuple[Sample, ...] = ()
        self._failures = 0

    @property
    def placed(self) -> int:
        return len(self._samples)

    def handle(self, event: Event, now: float) -> list[Action]:
        """`now` is in seconds, on a clock that never goes back."""
        paused = self.mode is Mode.PAUSED
        match event:
            case ExitRequested() | UnlockCommanded():
                return [Unlock(None)]
            case Faulted():  # an administrator must authorise again, but a pause stands
                return [Signal.FAULT] if paused else self._reset(Signal.FAULT)
            case Recovered():
                return [Signal.PAUSED] if paused else self._reset(Signal.READY)
            case Authorised():
                self._reset()
                return self._await(Mode.COLLECTING, Signal.PLACE, now)
            # The event is dropped: a finger that came too late for an enrolment must not open the door.
            case _ if self.overdue(now):
                return self._reset(Signal.READY if paused else Signal.TIMED_OUT)
            case Pressed() | Presented() if paused:
                return [Signal.PAUSED]
            case Pressed(held) if self.mode is Mode.READY:
                self._reset()
                mode = Mode.AUTHORISING_REMOVAL if held else Mode.AUTHORISING_ENROLMENT
                return self._await(mode, Signal.SHOW_ADMIN, now)
            case Pressed():
                return self._reset(Signal.CANCELLED)
            case Presented(verdict, sample):
                return self._follow(verdict, sample, now)
        return []

    def pause(self, until: float) -> None:
        self._reset()
        self.mode, self._deadline = Mode.PAUSED, until

    def overdue(self, now: float) -> bool:
        return now >= self._deadline

    def _follow(self, verdict: Verdict, sample: Sample | None, now: float) -> list[Action]:
        if verdict.outcome in (Outcome.GRANTED, Outcome.AUTHORISED):
            self._failures = 0
        match verdict.outcome:
            case Outcome.GRANTED if verdict.person:
                return self._reset(Unlock(verdict.person.id), Signal.GRANTED)
            case Outcome.NEEDS_VEIN | Outcome.NEEDS_PIN:
                self.claim = verdict.claim
                prompt = Signal.SHOW_VEIN if verdict.outcome is Outcome.NEEDS_VEIN else Signal.ENTER_PIN
                return self._await(Mode.READY, prompt, now)
            case Outcome.TRY_AGAIN if self._failures + verdict.guess < FAILURES_BEFORE_PAUSE:
                self._failures += verdict.guess
                return [Signal.TRY_AGAIN]
            case Outcome.AUTHORISED:
                return self._await(*_ONCE_AUTHORISED[self.mode], now)
            case Outcome.PLACED if sample:
                self._samples += (sample,)
                if len(self._samples) == PLACEMENTS:
                    return self._reset(Enrol(self._samples))
                return self._await(Mode.COLLECTING, Signal.PLACE, now)
            case Outcome.ALREADY_ENROLLED:
                return self._reset(Signal.ALREADY_ENROLLED)
            case Outcome.REMOVE if verdict.credential:
                return self._reset(Remove(verdict.credential.id))
            case Outcome.NOT_REMOVABLE:
                return self._reset(Signal.REMOVAL_FAILED)
        self._failures += verdict.guess
        if self._failures < FAILURES_BEFORE_PAUSE:
            return self._reset(Signal.DENIED)
        self._failures = 0
        self.pause(now + PAUSE_SECONDS)
        return [Signal.DENIED, Signal.PAUSED]

    def _await(self, mode: Mode, prompt: Signal, now: float) -> list[Action]:
        self.mode, self._deadline = mode, now + self._timeout_s
        return [prompt]

    def _reset(self, *actions: Action) -> list[Action]:
        self.mode, self._deadline, self._samples, self.claim = Mode.READY, math.inf, (), None
        return list(actions)
