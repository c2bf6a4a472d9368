import numpy as np
import pytest

from edge_vein import Reason, Sensor
from edge_vein.access.situation import Situation
from edge_vein.access.verdict import decide
from edge_vein.directory.documents import Credential, Person
from edge_vein.directory.snapshot import Snapshot
from edge_vein.recognition.pipeline import Evidence
from edge_vein.terminal.events import (
    Authorised,
    Enrol,
    ExitRequested,
    Faulted,
    Presented,
    Pressed,
    Recovered,
    Remove,
    Tick,
    Unlock,
    UnlockCommanded,
)
from edge_vein.terminal.machine import Machine
from vein_bridge.panel import Signal

PEOPLE = [
    Person(id="ada", name="ada", role="administrator"),
    Person(id="bo", name="bo"),
    Person(id="cy", name="cy", role="administrator", suspended=True),
]
FINGERS = [Credential(id=f"{p.id}'s", person=p.id, kind="finger", sensor=Sensor()) for p in PEOPLE]
SNAPSHOT, SAMPLE = Snapshot(PEOPLE + FINGERS), object()
ADMIN, MEMBER, BARRED = (Evidence(Reason.MATCH, 20, (finger.id,), SAMPLE) for finger in FINGERS)
STRANGER = Evidence(Reason.NO_MATCH, 1, sample=SAMPLE)
FAKE, DIRTY = (Evidence(reason, sample=SAMPLE) for reason in (Reason.SUSPECTED_FAKE, Reason.DIRTY_WINDOW))
HELD = Pressed(held=True)
SMUDGE = Evidence(Reason.TOO_DARK)


def handle(machine, event, now):
    if isinstance(event, Evidence):
        event = Presented(decide(event, SNAPSHOT, Situation(None, machine.mode)), event.sample)
    return machine.handle(event, now)


def last_actions(*events):
    """A number among the events lets that many seconds pass."""
    machine, now = Machine(step_timeout_s=20), 0
    for event in events:
        now += event if isinstance(event, int) else 0
        actions = handle(machine, Tick() if isinstance(event, int) else event, now)
    return actions


@pytest.mark.parametrize(
    ("events", "actions"),
    [
        ([MEMBER], [Unlock("bo"), Signal.GRANTED]),
        ([STRANGER], [Signal.DENIED]),
        ([BARRED] * 5, [Signal.DENIED]),
        ([Pressed(), BARRED], [Signal.DENIED]),
        ([STRANGER] * 4 + [BARRED, STRANGER], [Signal.DENIED, Signal.PAUSED]),
        ([STRANGER] * 5 + [UnlockCommanded()], [Unlock(None)]),
        ([FAKE] * 5, [Signal.DENIED, Signal.PAUSED]),
        ([DIRTY], [Signal.DENIED]),
        ([Pressed(), ADMIN, STRANGER, FAKE], [Signal.DENIED]),
        ([Pressed(), ADMIN, STRANGER, DIRTY, STRANGER], [Signal.DENIED]),
        ([SMUDGE], [Signal.TRY_AGAIN]),
        ([Pressed(), MEMBER], [Signal.DENIED]),
        ([Pressed(), ADMIN], [Signal.PLACE]),
        ([Pressed(), ADMIN, ADMIN], [Signal.ALREADY_ENROLLED]),
        ([Pressed(), ADMIN, STRANGER, SMUDGE, STRANGER], [Signal.PLACE]),
        ([Pressed(), ADMIN, Pressed()], [Signal.CANCELLED]),
        ([Pressed(), ADMIN, 20], [Signal.TIMED_OUT]),
        ([Pressed(), ADMIN, STRANGER, STRANGER, 20, STRANGER], [Signal.DENIED]),
        ([Pressed(), ADMIN, STRANGER, STRANGER, Pressed(), Pressed(), ADMIN, STRANGER], [Signal.PLACE]),
        ([HELD, ADMIN], [Signal.CHOOSE_REMOVAL]),
        ([HELD, ADMIN, MEMBER], [Remove("bo's")]),
        ([HELD, ADMIN, ADMIN], [Signal.REMOVAL_FAILED]),
        ([HELD, ADMIN, STRANGER], [Signal.REMOVAL_FAILED]),
        ([HELD, MEMBER], [Signal.DENIED]),
        ([Authorised(), STRANGER], [Signal.PLACE]),
        ([Pressed(), ADMIN, Faulted(), Recovered(), STRANGER], [Signal.DENIED]),
        ([STRANGER] * 5 + [Faulted(), Recovered(), MEMBER], [Signal.PAUSED]),
        ([STRANGER] * 5 + [ExitRequested()], [Unlock(None)]),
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
    choices = [Pressed(), Tick(), HELD, ADMIN, MEMBER, STRANGER, STRANGER, STRANGER, SMUDGE, BARRED]
    history, enrolments = [], 0
    for event in (choices[i] for i in rng.integers(len(choices), size=40_000)):
        now += rng.exponential(3)
        if event is not SMUDGE and not isinstance(event, Tick):
            history.append(event)
        for action in handle(machine, event, now):
            if isinstance(action, Unlock):
                assert event.credential == f"{action.person}'s"
                assert event is not BARRED
            if isinstance(action, Remove):
                assert list(map(id, history[-3:])) == list(map(id, [HELD, ADMIN, MEMBER]))
            if isinstance(action, Enrol):
                enrolments += 1
                flow = [choices[0], ADMIN, STRANGER, STRANGER, STRANGER]
                assert list(map(id, history[-5:])) == list(map(id, flow)) and len(action.samples) == 3
    assert enrolments > 0


def test_suspected_fake_is_an_alarm_that_names_no_one():
    verdict = decide(FAKE, SNAPSHOT, Situation(None))
    record = verdict.record(0)
    assert (record.kind, record.person, record.detail) == ("denied", None, "suspected fake")
    assert verdict.alarms == (("suspected fake", None),)
