import numpy as np
import pytest

from edge_vein import Decision, Reason
from edge_vein.terminal.events import Enrol, Presented, Pressed, Tick, Unlock
from edge_vein.terminal.machine import Machine
from edge_vein.terminal.reader import Reader
from vein_bridge.panel import Signal

FRAME = np.zeros((240, 320), np.uint8)
ADMIN = Presented(Decision(True, "ada", 20, Reason.MATCH), True, FRAME)
MEMBER = Presented(Decision(True, "bo", 20, Reason.MATCH), False, FRAME)
STRANGER = Presented(Decision(False, None, 1, Reason.NO_MATCH), False, FRAME)
SMUDGE = Presented(Decision(False, None, 0, Reason.TOO_DARK), False, FRAME)


def last_actions(*events):
    """A number among the events lets that many seconds pass."""
    machine, now = Machine(enrolment_timeout_s=20), 0
    for event in events:
        now += event if isinstance(event, int) else 0
        actions = machine.handle(Tick() if isinstance(event, int) else event, now)
    return actions


@pytest.mark.parametrize(
    ("events", "actions"),
    [
        ([MEMBER], [Unlock("bo"), Signal.GRANTED]),
        ([STRANGER], [Signal.DENIED]),
        ([SMUDGE], [Signal.TRY_AGAIN]),
        ([Pressed(), MEMBER], [Signal.DENIED]),
        ([Pressed(), ADMIN], [Signal.PLACE]),
        ([Pressed(), ADMIN, ADMIN], [Signal.ALREADY_ENROLLED]),
        ([Pressed(), ADMIN, STRANGER, SMUDGE, STRANGER], [Signal.PLACE]),
        ([Pressed(), ADMIN, Pressed()], [Signal.CANCELLED]),
        ([Pressed(), ADMIN, 20], [Signal.TIMED_OUT]),
        ([Pressed(), ADMIN, STRANGER, STRANGER, 20, STRANGER], [Signal.DENIED]),
        ([Pressed(), ADMIN, STRANGER, STRANGER, Pressed(), Pressed(), ADMIN, STRANGER], [Signal.PLACE]),
        ([STRANGER] * 5, [Signal.DENIED, Signal.PAUSED]),
        ([STRANGER] * 5 + [29, MEMBER], [Signal.PAUSED]),
        ([Pressed(), STRANGER] * 5 + [Pressed()], [Signal.PAUSED]),
        ([STRANGER] * 5 + [30, MEMBER], [Unlock("bo"), Signal.GRANTED]),
        ([STRANGER] * 4 + [MEMBER, STRANGER], [Signal.DENIED]),
    ],
)
def test_outcome(events, actions):
    assert last_actions(*events) == actions


@pytest.mark.parametrize("seed", range(5))
def test_only_a_match_unlocks_and_only_an_administrator_enrols(seed):
    rng, machine, now = np.random.default_rng(seed), Machine(20), 0
    choices = [Pressed(), Tick(), ADMIN, MEMBER, STRANGER, STRANGER, SMUDGE]
    history, enrolments = [], 0
    for event in (choices[i] for i in rng.integers(len(choices), size=20_000)):
        now += rng.exponential(3)
        if event is not SMUDGE and not isinstance(event, Tick):
            history.append(event)
        for action in machine.handle(event, now):
            if isinstance(action, Unlock):
                assert event.decision.accepted and action.identity == event.decision.identity
            if isinstance(action, Enrol):
                enrolments += 1
                flow = [choices[0], ADMIN, STRANGER, STRANGER, STRANGER]
                assert list(map(id, history[-5:])) == list(map(id, flow)) and len(action.frames) == 3
    assert enrolments > 0


def reasons(recognizer, frames):
    reader = Reader(recognizer)
    return [presented.decision.reason for frame in frames if (presented := reader.see(frame))]


def test_finger_left_on_the_sensor_counts_once(recognizer, fingers):
    assert reasons(recognizer, fingers[0] * 2) == [Reason.MATCH]
    assert reasons(recognizer, [fingers[0][4], FRAME] * 8) == [Reason.MATCH]


def test_second_finger_counts_only_after_a_lift(recognizer, fingers):
    stranger, member = fingers[5][0], fingers[0][4]
    assert reasons(recognizer, [stranger, member]) == [Reason.NO_MATCH]
    assert reasons(recognizer, [stranger, *[FRAME] * 4, member]) == [Reason.NO_MATCH, Reason.MATCH]


def test_badly_placed_finger_is_advised_once_and_may_be_put_right(recognizer, fingers):
    member = fingers[0][4]
    tip = np.where(np.arange(320) < 110, member, 10).astype(np.uint8)
    assert reasons(recognizer, [tip, member]) == [Reason.MATCH]
    assert reasons(recognizer, [tip] * 9 + [member]) == [Reason.MOVE_FURTHER_IN, Reason.MATCH]
