"""The verdict, as a table: who shows what, when, at which kind of door."""

from datetime import date, datetime, timezone
from zoneinfo import ZoneInfo

import pytest

from edge_vein import Reason, Sensor, VeinError
from edge_vein.access.search import search
from edge_vein.access.situation import Situation
from edge_vein.access.verdict import decide
from edge_vein.directory import pins, schedule
from edge_vein.directory.details import edited
from edge_vein.directory.documents import Credential, Group, Holiday, Lockdown, Person
from edge_vein.directory.snapshot import Snapshot
from edge_vein.directory.widening import widenings
from edge_vein.recognition.pipeline import Evidence
from edge_vein.records.record import Kind
from edge_vein.terminal.events import Presented, Tick, Unlock
from edge_vein.terminal.machine import Machine
from vein_bridge.cards import Card
from vein_bridge.panel import Pin

BERLIN = ZoneInfo("Europe/Berlin")
RULES = [
    Group(id="staff", name="staff", schedule="Mon-Fri 08:00-18:00"),
    Group(id="night", name="night", schedule="Mon-Sun 22:00-06:00"),
    Group(id="guards", name="guards", schedule="Mon-Sun,holidays 22:00-06:00"),
    Group(id="lab", name="lab", doors=("Lab",)),
    Group(id="front", name="front", doors=("FRONT", "side")),
    Holiday(day=date(2030, 5, 1)),  # a Wednesday
]


def local(utc):
    return utc and datetime.fromisoformat(utc).replace(tzinfo=timezone.utc).astimezone(BERLIN)


def finger(owner, number=1, duress=False):
    return Credential(
        id=f"{owner}{number}", person=owner, kind="finger", number=number, duress=duress, sensor=Sensor()
    )


def vein(*matches, score=20):
    return Evidence(Reason.MATCH, score, matches) if matches else Evidence(Reason.NO_MATCH)


@pytest.mark.parametrize(
    ("details", "utc", "refusal"),
    [
        ({}, "2030-05-01 10:00", ""),
        ({}, None, ""),
        ({"groups": "staff"}, "2030-04-30 06:00", ""),
        ({"groups": "staff"}, "2030-04-30 05:59", "outside the groups' hours"),
        ({"groups": "staff"}, None, "the clock is wrong"),
        ({"groups": "staff,night"}, "2030-04-29 21:00", ""),
        ({"groups": "staff,night"}, "2030-04-29 17:00", "outside the groups' hours"),
        ({"groups": "staff", "schedule": "Mon 09:00-20:00"}, "2030-04-29 06:30", "outside the schedule"),
        ({"groups": "staff", "schedule": "Mon 09:00-20:00"}, "2030-04-29 16:30", "outside the groups' hours"),
        ({"groups": "staff", "suspended": "yes"}, "2030-04-29 10:00", "suspended"),
        ({"groups": "lab"}, "2030-04-29 10:00", "in no group for this door"),
        (
            {"groups": "lab,staff"},
            "2030-04-29 17:00",
            "outside the groups' hours",
        ),  # one's door, the other's hours
        ({"groups": "front"}, "2030-05-01 10:00", ""),
        ({"groups": "front,staff"}, None, ""),
        ({"groups": "(removed)"}, "2030-04-29 10:00", "in no group for this door"),
        # A holiday, from midnight to midnight on the wall clock.
        ({"groups": "staff"}, "2030-05-01 10:00", "a holiday"),
        ({"schedule": "daily"}, "2030-04-30 21:59", ""),
        ({"schedule": "daily"}, "2030-04-30 22:00", "a holiday"),
        ({"schedule": "daily"}, "2030-05-01 21:59", "a holiday"),
        ({"schedule": "daily"}, "2030-05-01 22:00", ""),
        ({"schedule": "daily; holidays 10:00-12:00"}, "2030-05-01 08:00", ""),
        ({"schedule": "daily; holidays 10:00-12:00"}, "2030-05-01 10:00", "a holiday"),
        ({"schedule": "holidays"}, "2030-05-02 10:00", "outside the schedule"),
        ({"groups": "night"}, "2030-04-30 21:59", ""),
        ({"groups": "night"}, "2030-04-30 22:00", "a holiday"),
        ({"groups": "night"}, "2030-05-02 01:00", "a holiday"),  # that shift would have begun on it
        ({"groups": "guards"}, "2030-04-30 22:00", ""),
        ({"groups": "guards"}, "2030-05-02 01:00", ""),
        # The night that loses an hour, and the one that gains it.
        ({"groups": "night"}, "2030-03-31 03:59", ""),
        ({"groups": "night"}, "2030-03-31 04:00", "outside the groups' hours"),
        ({"groups": "night"}, "2030-10-27 04:59", ""),
        ({"groups": "night"}, "2030-10-27 05:00", "outside the groups' hours"),
        ({"starts": "2030-03-31 02:30"}, "2030-03-31 00:59", "not started yet"),
        ({"starts": "2030-03-31 02:30"}, "2030-03-31 01:00", ""),
        ({"expires": "2030-10-27 02:30"}, "2030-10-27 00:29", ""),
        ({"expires": "2030-10-27 02:30"}, "2030-10-27 01:10", "expired"),  # 02:10, for the second time
        # A visit.
        ({"starts": "2030-06-03"}, "2030-06-02 21:59", "not started yet"),
        ({"starts": "2030-06-03"}, "2030-06-02 22:00", ""),
        ({"starts": "2030-06-03"}, None, "the clock is wrong"),
        (
            {"starts": "3 Jun 2030 9:30 AM", "expires": "2030-06-03T17:15"},
            "2030-06-03 07:29",
            "not started yet",
        ),
        ({"starts": "3 Jun 2030 9:30 AM", "expires": "2030-06-03T17:15"}, "2030-06-03 15:14", ""),
        ({"starts": "3 Jun 2030 9:30 AM", "expires": "2030-06-03T17:15"}, "2030-06-03 15:15", "expired"),
    ],
)
def test_limits(details, utc, refusal):
    person = edited(Person(id="ada", name="ada"), details, Snapshot(RULES))
    snapshot = Snapshot([*RULES, person, finger("ada")])
    verdict = decide(vein("ada1"), snapshot, Situation(local(utc), door="front"))
    assert (verdict.outcome.name, verdict.detail) == ("DENIED" if refusal else "GRANTED", refusal)


def _people():
    snapshot = Snapshot(
        [finger("ada"), finger("ada", 2), finger("ada", 3, duress=True), finger("bo"), finger("bo", 2)]
    )
    for number, (name, pin, fields) in enumerate(
        [
            ("ada", "1111", {"role": "administrator"}),
            ("bo", "2222", {}),
            ("cy", "3333", {"without_veins": True, "role": "administrator"}),
            ("di", "4444", {"without_veins": True, "suspended": True}),
            ("ed", "", {"without_veins": True}),
        ]
    ):
        snapshot.put(
            Person(id=name, name=name, card=f"1:{number}", pin=pin and pins.hashed(pin, snapshot), **fields)
        )
    return snapshot


PEOPLE = _people()
CARD = {name: Card.parse(person.card) for name, person in PEOPLE.people.items()}
ADA, ADA_2, DURESS, BO, BO_2, STRANGER = (
    vein("ada1"),
    vein("ada2"),
    vein("ada3"),
    vein("bo1"),
    vein("bo2"),
    vein(),
)
SMUDGE, LOCKDOWN, LATER = Evidence(Reason.TOO_DARK), Lockdown(on=True), 21


def play(factors, steps):
    """Who got in, the last detail, and whose duress was heard. A document among the steps is a change."""
    machine, snapshot, now, entered, duress = Machine(step_timeout_s=20), PEOPLE.copy(), 0, [], []
    for step in steps:
        if isinstance(step, int):
            machine.handle(Tick(), now := now + step)
        elif isinstance(step, Lockdown | Person):
            snapshot.put(step)
        else:
            situation = Situation(None, machine.mode, factors=factors, claim=machine.claim, sure_score=9)
            verdict = decide(step, snapshot, situation)
            entered += [
                a.person for a in machine.handle(Presented(verdict, None), now) if isinstance(a, Unlock)
            ]
            duress += [who for kind, who in verdict.alarms if kind is Kind.DURESS]
    return " ".join(entered), verdict.detail, " ".join(duress)


@pytest.mark.parametrize(
    ("factors", "steps", "entered", "detail", "duress"),
    [
        ("vein", [BO], "bo", "", ""),
        ("vein", [CARD["bo"]], "", "a card is not asked for", ""),
        ("vein", [CARD["bo"], Pin("2222")], "", "a PIN is not asked for", ""),
        ("vein", [CARD["cy"], BO], "bo", "", ""),
        ("vein", [DURESS], "ada", "", "ada"),
        ("vein", [LOCKDOWN, BO], "", "lockdown", ""),
        ("vein", [LOCKDOWN, DURESS], "ada", "", "ada"),
        ("card+vein", [CARD["bo"], BO], "bo", "", ""),
        ("card+vein", [CARD["bo"], SMUDGE, BO], "bo", "", ""),
        ("card+vein", [CARD["bo"], BO, BO], "bo", "no card first", ""),
        ("card+vein", [CARD["bo"], ADA], "", "no match after the card", ""),
        ("card+vein", [CARD["bo"], STRANGER, BO], "", "no card first", ""),
        ("card+vein", [CARD["bo"], LATER, BO], "", "no card first", ""),
        ("card+vein", [CARD["bo"], CARD["ada"], BO], "", "no match after the card", ""),
        ("card+vein", [CARD["bo"], Card(9, 9), BO], "", "no card first", ""),
        ("card+vein", [BO, CARD["bo"]], "", "", ""),
        ("card+vein", [Pin("2222"), BO], "", "no card first", ""),
        ("card+vein", [CARD["bo"], PEOPLE.people["bo"].but(card=""), BO], "", "no match after the card", ""),
        ("card+vein", [CARD["bo"], PEOPLE.people["bo"].but(suspended=True), BO], "", "suspended", ""),
        ("card+vein", [CARD["ada"], DURESS], "ada", "", "ada"),
        ("card+vein", [DURESS], "", "no card first", "ada"),
        ("card+vein", [LOCKDOWN, CARD["bo"], BO, CARD["ada"], ADA], "ada", "", ""),
        ("pin+vein", [Pin("2222"), BO], "bo", "", ""),
        ("pin+vein", [Pin("1111"), BO], "", "no match after the PIN", ""),
        ("pin+vein", [Pin("9999")], "", "wrong PIN", ""),
        ("pin+vein", [Pin("3333")], "", "wrong PIN", ""),
        ("pin+vein", [CARD["bo"], BO], "", "no PIN first", ""),
        ("pin+vein", [PEOPLE.people["ada"].but(pin=PEOPLE.people["bo"].pin), Pin("2222"), BO], "bo", "", ""),
        ("pin+vein", [*[Pin("0000")] * 5, Pin("2222"), BO], "", "the reader was paused", ""),
        ("pin+vein", [*[Pin("0000")] * 5, 31, Pin("2222"), BO], "bo", "", ""),
        ("pin+vein", [Pin("1111"), DURESS], "ada", "", "ada"),
        ("two-veins", [BO], "", "", ""),
        ("two-veins", [BO, BO_2], "bo", "", ""),
        ("two-veins", [BO, BO], "", "the same vein twice", ""),
        ("two-veins", [BO, vein("bo2", "bo1")], "", "the same vein twice", ""),
        ("two-veins", [BO, BO, BO_2, BO], "bo", "", ""),
        ("two-veins", [BO, ADA], "", "no match after the vein", ""),
        ("two-veins", [BO, LATER, BO_2], "", "", ""),
        ("two-veins", [vein("ada1", "bo1"), BO_2], "bo", "", ""),
        ("two-veins", [DURESS], "", "", "ada"),
        ("two-veins", [vein("ada3", score=7), STRANGER], "", "no match after the vein", ""),
        ("two-veins", [vein("ada3", score=7), ADA_2], "ada", "", "ada"),
        ("two-veins", [ADA, DURESS], "ada", "", "ada"),
        ("two-veins", [LOCKDOWN, BO, BO_2], "", "lockdown", ""),
        *(
            (factors, *row, "")
            for factors in ("vein", "card+vein", "pin+vein", "two-veins")
            for row in [
                ([CARD["cy"], Pin("3333")], "cy", "card and PIN"),
                ([CARD["cy"], Pin("2222")], "", "wrong PIN"),
                ([CARD["di"], Pin("4444")], "", "suspended"),
                ([CARD["ed"], Pin("")], "", "no PIN"),
                ([LOCKDOWN, CARD["cy"], Pin("3333")], "", "lockdown"),
                ([CARD["cy"], LATER, Pin("3333"), Card(9, 9)], "", "unknown card"),
            ]
        ),
    ],
)
def test_factors(factors, steps, entered, detail, duress):
    assert play(factors, steps) == (entered, detail, duress)


def test_fake_first_vein_is_refused_and_is_an_alarm_if_its_owner_is_sure():
    situation = Situation(None, factors="two-veins", sure_score=9)
    verdicts = [decide(Evidence(Reason.SUSPECTED_FAKE, score), PEOPLE, situation) for score in (5, 9)]
    assert [(each.outcome.name, len(each.alarms)) for each in verdicts] == [("DENIED", 0), ("DENIED", 1)]


def test_only_the_first_of_two_veins_is_lax_and_a_claim_is_checked_one_to_one():
    assert search(PEOPLE, Situation(None), 1e-4, 5) == (1e-4, None)
    assert search(PEOPLE, Situation(None, factors="two-veins"), 1e-4, 100_000) == (1, None)
    for factors, first in (("two-veins", BO), ("card+vein", CARD["bo"]), ("pin+vein", Pin("2222"))):
        claim = decide(first, PEOPLE, Situation(None, factors=factors)).claim
        assert search(PEOPLE, Situation(None, factors=factors, claim=claim), 1e-4, 5) == (
            1e-4,
            {"bo1", "bo2"},
        )


@pytest.mark.parametrize(
    "text",
    [
        "Mon-Fri 8:00-12:00 1:00-5:00",
        "Mon 08:00-12:00 01:00-05:00",
        "Mon 09:00-05:00",
        "Mon 1:00-5:00",
        "Mon 8:00-12:00 13:00-5:00",
        "Mon 9:00-5pm",
    ],
)
def test_hours_that_may_be_off_by_twelve_are_refused(text):
    with pytest.raises(VeinError, match=r"afternoon or the night|no span"):
        schedule.canonical(text)


def test_schedule_that_is_too_long_once_spelt_out_is_refused():
    with pytest.raises(VeinError, match="at most 500 characters"):
        schedule.canonical("mon 9am-5pm;" * 40)


@pytest.mark.parametrize(
    ("typed", "spelt"),
    [
        ("Mon 9am - 5:30 PM", "Mon 09:00-17:30"),
        ("Mon 18:00-7:00", "Mon 18:00-07:00"),
        ("Mon 09:00-05:00+1", "Mon 09:00-05:00+1"),
        ("Mon 22:00-23:00 01:00-05:00", "Mon 01:00-05:00 22:00-23:00"),
        ("weekdays, Holidays 8:00-0:00", "Mon-Fri,holidays 08:00-00:00"),
    ],
)
def test_plain_hours_are_spelt_so_that_they_read_back(typed, spelt):
    assert schedule.canonical(typed) == schedule.canonical(spelt) == spelt


def test_whatever_lets_someone_in_anew_is_a_widening():
    choices = [
        {},
        *({"groups": text} for text in ("staff", "staff,night", "lab", "(removed)")),
        *(
            {"schedule": text}
            for text in ("daily", "holidays", "Tue 22:00-06:00", "Tue,holidays 22:00-06:00")
        ),
        *(
            {key: text}
            for key in ("starts", "expires")
            for text in ("2030-04-30", "2030-04-30 12:00", "2030-05-01")
        ),
    ]
    moments = [
        datetime(2030, *day, hour) for day in ((4, 29), (4, 30), (5, 1), (5, 2)) for hour in range(0, 24, 3)
    ]
    admitted = []
    for details in choices:
        snapshot = Snapshot(
            [*RULES, person := edited(Person(id="ada", name="ada"), details, Snapshot(RULES)), finger("ada")]
        )
        admitted.append((person, {at for at in moments if not decide(ADA, snapshot, Situation(at)).detail}))
    assert all(widenings(old, new) for old, before in admitted for new, after in admitted if after - before)
    assert not any(widenings(person, person) for person, _ in admitted)
