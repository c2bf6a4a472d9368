"""People, their limits, and the spreadsheet that they come from."""

import io
import random
import sqlite3
from contextlib import closing
from datetime import date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from edge_vein import EnrollmentError, Recognizer, StoreError, VeinError
from edge_vein.access import limits
from edge_vein.directory import schedule
from edge_vein.directory.clock import Clock
from edge_vein.directory.details import as_text, edited
from edge_vein.directory.documents import Person
from edge_vein.directory.enrolment import NewFinger, enrol
from edge_vein.directory.snapshot import Snapshot
from edge_vein.directory.spreadsheet import MAX_CSV_BYTES, MAX_CSV_ROWS
from operating import AWKWARD_NAME, PASSWORD, csv_rows, directory_at, everything_in

BERLIN = ZoneInfo("Europe/Berlin")
CLEAN = """\
name,role,card,schedule,expires,suspended
Zoë Müller,member,12:3456,Mon-Fri 08:00-18:00,2031-12-31,no
王芳,administrator,,,,no
Omar,,789,Sat 22:00-06:00,,yes
"""


def imported(office, text):
    office.import_people(io.BytesIO(text if isinstance(text, bytes) else text.encode()))
    return [as_text(office.person(person.id), office.controller.snapshot) for person in office.people()]


def refusal(person, local):
    return limits.refusal_at_door(person, Snapshot(), local, "")


@pytest.mark.parametrize(
    ("text", "utc", "allowed"),
    [
        ("Mon-Fri 08:00-18:00", "2030-03-29 07:00", True),
        ("Mon-Fri 08:00-18:00", "2030-03-29 06:59", False),
        ("Mon-Fri 08:00-18:00", "2030-03-29 17:00", False),
        ("Mon-Fri 08:00-18:00", "2030-04-01 06:00", True),  # summer time began the day before
        ("Mon-Fri 08:00-18:00", "2030-04-01 16:30", False),
        ("Sat 22:00-06:00", "2030-03-30 20:59", False),  # the night that loses an hour
        ("Sat 22:00-06:00", "2030-03-31 03:59", True),
        ("Sat 22:00-06:00", "2030-03-31 04:00", False),
        ("Sat 22:00-06:00", "2030-10-27 04:59", True),  # and the one that gains it
        ("Sat 22:00-06:00", "2030-10-27 05:00", False),
        ("Sun 02:00-03:00", "2030-10-27 00:30", True),  # that hour comes twice
        ("Sun 02:00-03:00", "2030-10-27 01:30", True),
        ("Sat 22:00-06:00", "2030-03-30 02:00", False),  # Saturday's own early hours
        ("Sun 22:00-06:00", "2030-03-25 02:00", True),  # across the end of the week
        ("Fri-Mon", "2030-03-25 22:59", True),
        ("Fri-Mon", "2030-03-25 23:00", False),
    ],
)
def test_schedule_follows_the_wall_clock(text, utc, allowed):
    at = datetime.fromisoformat(utc).replace(tzinfo=timezone.utc).timestamp()
    cause = refusal(
        edited(Person(name="ada"), {"schedule": text}, Snapshot()), Clock(BERLIN, float).local(at)
    )
    assert cause == (None if allowed else "outside the schedule")


def test_schedule_agrees_with_walking_through_its_minutes():
    chance, monday = random.Random(1), datetime(2030, 1, 7)
    for _ in range(100):
        day, start, length = chance.randrange(7), chance.randrange(1440), chance.randrange(1, 1440)
        opens = monday + timedelta(days=day, minutes=start)
        next_day = "+1" * (start + length >= 1440)
        text = schedule.canonical(f"{opens:%A %H:%M} to {opens + timedelta(minutes=length):%H:%M}{next_day}")
        assert schedule.canonical(text) == text
        for minute in (-1, 0, length - 1, length, chance.randrange(7 * 1440)):
            assert schedule.allows(text, opens + timedelta(minutes=minute)) == (0 <= minute < length)


@pytest.mark.parametrize(
    "text", ["Mon 9:00-5:00", "08:00-18:00", "Mon 8-18", "Mo", "Mon 25:00-26:00", ";", "Mon " * 200]
)
def test_doubtful_schedule_is_refused(text):
    with pytest.raises(VeinError, match="schedule"):
        schedule.canonical(text)


def test_expiry_is_the_last_day_and_an_unknown_time_refuses_only_the_limited():
    visitor = Person(name="ada", expires=date(2030, 5, 1))
    assert refusal(visitor, datetime(2030, 5, 1, 23, 59)) is None
    assert refusal(visitor, datetime(2030, 5, 2)) == "expired"
    people = [
        visitor,
        Person(name="bo", schedule="Mon-Sun"),
        Person(name="cy"),
        Person(name="di", suspended=True),
    ]
    assert [refusal(person, None) for person in people] == [
        *["the clock is wrong"] * 2,
        None,
        "suspended",
    ]


def test_1970_is_implausible(monkeypatch):
    clock = Clock(BERLIN, float)
    assert clock.fault() is None
    monkeypatch.setattr("time.time", lambda: 90.0)
    assert clock.now() is None and "1970-01-01" in clock.fault()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("ë ", "ë\xa0"),
        CLEAN.replace("suspended", "suspended,E-mail").replace("yes", "yes,omar@example.org"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "Staff, spring\n\n" + CLEAN.replace("\n", "\n,,,,,\n\n"),
        CLEAN.replace("name,role,card", "Name,ROLE,Card Number")
        .replace("Mon-Fri", "MON - friday")
        .replace("yes", "TRUE"),
        CLEAN.replace("2031-12-31", "31.12.2031").replace("ë", "e\u0308"),
        CLEAN.replace("2031-12-31", "12/31/2031 0:00"),
        CLEAN.replace("2031-12-31", "31-DEC-2031"),
        CLEAN.replace("2031-12-31", '"December 31, 2031"'),
    ],
)
def test_spreadsheets_habits_import_alike(office, text):
    assert [list(row.values())[:7] for row in imported(office, text) if row["name"] not in ("ada", "bo")] == [
        ["Omar", "member", "0:789", "Sat 22:00-06:00", "", "yes", ""],
        ["Zoë Müller", "member", "12:3456", "Mon-Fri 08:00-18:00", "2031-12-31", "no", ""],
        ["王芳", "administrator", "", "", "", "no", ""],
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "Di,boss\n", "Row 5: role is 'boss'"),
        (CLEAN + "\nDi,,,,01/02/2031\n", "Row 6: .* day first or month first"),
        (CLEAN + "Di,,1.2E+7\n", "Row 5: .* not a card number"),
        (CLEAN + "Di,,789\n", "Row 5: Card 789 is also in row 4, for Omar"),
        (CLEAN + "omar\n", "Row 5: omar is also in row 4"),
        (CLEAN + ",member\n", "Row 5: A name needs"),
        (CLEAN + "Doe, Di,,,,,no\n", "Row 5 has a cell under no heading"),
        (CLEAN + '"Di\n', "Row 5 is not valid CSV"),
        (CLEAN.replace("expires", "expirs"), "'expirs' in row 1"),
        (CLEAN.encode("cp1252", "replace"), "not UTF-8"),
        ("", "No column is headed 'name'"),
        ("name\n" + "x\n" * (MAX_CSV_ROWS + 1), "more than 20,000"),
        ("x" * (MAX_CSV_BYTES + 1), "larger than 5 MB"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_bad_file_is_named_and_nothing_is_imported(office, state, text, cause):
    before = everything_in(state)
    with pytest.raises(VeinError, match=cause):
        imported(office, text)
    assert everything_in(state) == before and len(office.people()) == 2


def test_import_changes_only_the_columns_that_it_has(office):
    office.change_person("ada", {"suspended": "yes"})
    assert office.import_people(io.BytesIO(b"name,card\nADA,1:2\nbo,\ncy,\n")) == (1, 1)
    ada = office.person("ada")
    assert (ada.card, ada.suspended, len(office.people()[0].fingers)) == ("1:2", True, 1)


@pytest.mark.parametrize("name", [AWKWARD_NAME, "+1", "@ada", "'=quoted", "'t Hooft"])
def test_exported_name_is_no_formula_and_imports_back(office, name):
    office.add_person({"name": name})
    office.export_people(file := io.BytesIO())
    assert not any(row["name"][0] in "=+-@" for row in csv_rows(file.getvalue()))
    assert office.import_people(io.BytesIO(file.getvalue())) == (0, 0)


def test_fingers_share_their_owners_limits_through_every_change(office, state, fingers):
    office.add_person({"name": "cy", "suspended": "yes"})
    with Recognizer.open(state) as other:
        other.enroll("cy", fingers[2][:2])  # the Python API is no way round the suspension
    with pytest.raises(VeinError, match="already enrolled"):
        office.enroll("cy", fingers[3][:2])
    with pytest.raises(VeinError, match="That finger is already enrolled"):
        office.enroll("cy", fingers[2][2:4], duress=True)
    office.enroll("cy", fingers[3][:2], label="left", duress=True)
    office.change_person("cy", {"name": "Cy Twombly", "role": "admin"})
    with Recognizer.open(state) as reopened:
        found = [reopened.identify(fingers[n][4]).identity for n in (2, 3)]
        assert found == ["Cy Twombly", "Cy Twombly (2)"] and office.person("Cy Twombly").suspended
        assert [finger["duress"] for finger in office.people()[0].fingers] == [False, True]
        assert reopened.administrators() == sorted(found)


@pytest.mark.parametrize("seed", range(2))
def test_memory_and_disk_agree_after_any_changes(office, recognizer, state, fingers, seed):
    chance, names, done = random.Random(seed), ["ada", "bo", "cy", "ada (2)"], 0
    for _ in range(80):
        name, images = chance.choice(names), chance.choice(fingers)[:1]
        operation, *arguments = chance.choice(
            [
                (office.enroll, name, images, chance.random() < 0.2, chance.choice(["", "left"])),
                (recognizer.enroll, name, images),
                (recognizer.remove, name),
                (office.remove, name, True),
                (office.add_person, {"name": name}),
                (office.change_person, name, {"name": chance.choice(names)}),
                (office.change_person, name, {"suspended": chance.choice(["yes", "no"])}, True),
                (office.change_person, name, {"role": chance.choice(["admin", "member"])}, True),
            ]
        )
        try:
            operation(*arguments)
            done += 1
        except VeinError as error:
            assert not isinstance(error, StoreError)
        with directory_at(state) as reopened:
            kept, matcher = office.controller.directory.current_with_matcher()
            assert vars(reopened.snapshot)["_tables"] == vars(kept)["_tables"]
            assert (
                sorted(reopened.matcher.gallery.ids)
                == sorted(matcher.gallery.ids)
                == sorted(kept.credentials)
            )
    assert done > 20


def test_last_administrator_survives_every_slip(office):
    office.change_person("ada", {"role": "administrator"})
    office.set_password("ada", PASSWORD)
    for slip in (
        lambda: office.remove("ada"),
        lambda: office.call("DELETE", f"credentials/{office.people()[0].fingers[0]['id']}"),
        lambda: office.change_person("ada", {"role": "member"}),
        lambda: office.change_person("ada", {"suspended": "yes"}),
        lambda: office.change_person("ada", {"expires": "2031-01-01"}),
        lambda: imported(office, "name,role\nada,\n"),
    ):
        with pytest.raises(VeinError, match="no administrator"):
            slip()
    office.change_person("bo", {"role": "administrator"})
    with pytest.raises(VeinError, match="can log in"):
        office.remove("ada")
    office.set_password("bo", PASSWORD)
    office.remove("ada")
    assert [person.name for person in office.people()] == ["bo"]


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM documents WHERE id = :ada",
        "UPDATE documents SET kind = 'tombstone' WHERE id = :ada",
        "UPDATE documents SET sealed = (SELECT sealed FROM documents WHERE id = :bo) WHERE id = :ada",
    ],
)
def test_lost_or_swapped_record_is_a_fault_not_a_way_in(office, state, damage):
    office.change_person("ada", {"suspended": "yes"})
    office.change_person("bo", {"card": "1:2"})
    ids = {name: office.id_of(name) for name in ("ada", "bo")}
    with closing(sqlite3.connect(state / "store.sqlite")) as db, db:
        db.execute(damage, ids)
    with pytest.raises(StoreError, match=f"lost the person {ids['ada']}|{ids['ada']} is damaged"):
        Recognizer.open(state)


def test_only_a_written_no_lifts_a_suspension(office):
    office.change_person("ada", {"suspended": "yes"})
    for cell, suspended in (("", True), ("no", False)):
        imported(office, f"name,suspended\nada,{cell}\n")
        assert office.person("ada").suspended is suspended


def test_enrolment_under_way_follows_a_new_name_and_brings_no_one_back(office, recognizer, fingers):
    directory = office.controller.directory
    for name in ("erased", "renamed"):
        office.add_person({"name": name, "expires": "2025-01-01"})
    erased, renamed = (
        NewFinger(name).checked(directory.snapshot, directory.sensor) for name in ("erased", "renamed")
    )
    office.remove("erased")
    office.change_person("renamed", {"name": "guest"})
    with pytest.raises(EnrollmentError, match="erased meanwhile"):
        enrol(directory, office.actor.changing, erased, fingers[2][:1])
    enrol(directory, office.actor.changing, renamed, fingers[3][:1])
    assert recognizer.identities() == ["ada", "bo", "guest"] and office.person("guest").expires
