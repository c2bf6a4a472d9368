"""The records: bounded, filtered, exported, and rid of whoever is erased."""

import io
import random
import re
import sqlite3
import time
from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from edge_vein import VeinError
from edge_vein.matching.block import Identity
from edge_vein.office.clerk import Clerk, RecordsConfig
from edge_vein.office.operations import Operations
from edge_vein.office.record import Kind, Record
from edge_vein.office.site import Site
from edge_vein.people.person import Person
from edge_vein.terminal.door_watch import DoorWatch
from operating import AWKWARD_NAME, csv_rows, everything_in, office_at

DAY = 86400
TODAY = 21_000  # days since 1970


def exported(office, **search):
    office.export_records(search, file := io.BytesIO())
    return csv_rows(file.getvalue())


def test_no_records_are_kept_until_configured(recognizer, state):
    with closing(Site(state)) as site:
        Operations(site, "test").add_person({"name": "cy"})
        with pytest.raises(VeinError, match=r"Add a \[records\] section"):
            exported(Operations(site, "test"))
    assert sorted(everything_in(state)) == ["store.key", "store.sqlite"]


def test_filters_use_the_sites_days_and_names_stay_text(recognizer, state):
    zone = ZoneInfo("Asia/Tokyo")
    with closing(Site(state, records=RecordsConfig(), zone=zone)) as site:
        for day, hour, kind, name in [
            (1, 23, Kind.GRANTED, "ada"),
            (2, 0, Kind.GRANTED, AWKWARD_NAME),
            (2, 23, Kind.DENIED, "ada"),
            (3, 0, Kind.GRANTED, "ada"),
        ]:
            site.tell(Record(kind, name, at=datetime(2025, 6, day, hour, tzinfo=zone).timestamp()))
        office = Operations(site, "test")
        assert [
            (row["time"], row["person"]) for row in exported(office, since="2025-06-02", until="2025-06-02")
        ] == [
            ("2025-06-02 23:00:00+09:00", "ada"),
            ("2025-06-02 00:00:00+09:00", "'" + AWKWARD_NAME),
        ]
        assert [row["time"][:10] for row in exported(office, person="ADA", kind="granted")] == [
            "2025-06-03",
            "2025-06-01",
        ]
        assert exported(office, person="nobody", until="9999-12-31") == []
        with pytest.raises(VeinError, match="not a kind of event"):
            exported(office, kind="' OR 1")


def test_pages_hold_each_record_once_even_at_one_instant(recognizer, state):
    with office_at(state) as office:
        for number in range(25):
            office.site.tell(Record(Kind.DENIED, detail=str(number), at=1.8e9))
        seen, place = office.records({}, 10)
        while place:
            more, place = office.records({}, 10, place)
            seen += more
    assert [int(record.detail) for record in seen] == list(range(24, -1, -1))


def test_size_is_bounded(recognizer, state):
    with office_at(state, max_records=100) as office:
        sizes = []
        for _ in range(6):
            for _ in range(500):
                office.site.tell(Record(Kind.GRANTED, "ada"))
            office.site.clerk.write()
            sizes.append((state / "records.sqlite").stat().st_size)
        assert len(office.records({}, 999)[0]) == 100 and sizes[-1] <= sizes[2] * 1.1


class Diary:
    """A clerk that keeps 30 days, under clocks that the test moves. Each record's person is its true day."""

    def __init__(self, path, monkeypatch):
        self.day, self.error_days, self.path = 0, 0, path
        monkeypatch.setattr(time, "monotonic", lambda: self.day * DAY)
        monkeypatch.setattr(time, "time", lambda: (TODAY + self.day + self.error_days) * DAY)
        self.restart()

    def restart(self):
        self._clerk = Clerk(self.path, RecordsConfig(max_days=30))

    def live(self, days, busy=True):
        """Returns the days whose records are left."""
        for _ in range(days):
            self.day += 1
            if busy:
                self._clerk.note(Record(Kind.GRANTED, f"day {self.day}.", at=time.time()))
            self._clerk.age()
            self._clerk.write()
        with self._clerk.reading() as logbook:
            return [int(row[2][4:-1]) for rows in logbook.as_written() for row in rows]


@pytest.fixture
def diary(tmp_path, monkeypatch):
    return Diary(tmp_path / "records.sqlite", monkeypatch)


def test_old_records_go_with_their_names_through_restarts_and_quiet_weeks(diary):
    assert diary.live(35) == list(range(5, 36))
    assert [f"day {day}.".encode() in diary.path.read_bytes() for day in (4, 5)] == [False, True]
    diary.day += 9  # switched off
    diary.restart()
    assert diary.live(1, busy=False) == list(range(15, 36))
    assert diary.live(19, busy=False) == [34, 35]
    assert diary.live(2, busy=False) == []


@pytest.mark.parametrize(
    ("error_days", "wrong_from", "restart"),
    [
        (365, 25, False),
        (365, 40, True),
        (31, 40, False),
        (-365, 40, True),
        (-TODAY, 0, True),
        (-TODAY, 25, False),
    ],
)
def test_wrong_clock_deletes_no_record_early_and_ageing_goes_on(diary, error_days, wrong_from, restart):
    for days, diary.error_days in ((wrong_from, 0), (5, error_days), (40, 0)):
        if restart:
            diary.restart()
        for _ in range(days):
            assert set(range(max(diary.day - 28, 1), diary.day + 2)) <= set(diary.live(1))
    dated_ahead = range(wrong_from + 1, wrong_from + 6) if error_days > 0 else ()
    assert min(set(diary.live(1)) - set(dated_ahead)) == diary.day - 30


def test_records_follow_a_new_name_and_wait_out_a_fault(recognizer, state):
    with office_at(state) as office:
        office.change_person("ada", {"card": "1:2"})
        office.site.clerk.write()
        office.change_person("ada", {"name": "Ada Lovelace"})
        (state / "records.sqlite").rename(state / "away")
        (state / "records.sqlite").write_text("damaged" * 99)
        with pytest.raises(VeinError, match="not a database"):
            office.site.clerk.write()
        (state / "away").replace(state / "records.sqlite")
        assert [(r.person, r.detail) for r in office.records({}, 9)[0]] == [
            ("Ada Lovelace", "name"),
            ("Ada Lovelace", "card"),
        ]


def test_erasure_leaves_no_name_and_no_scrap_among_many_people(recognizer, state, fingers):
    """Splitting and merging pages copies their rows, which a small store never does."""
    chance, template = random.Random(0), recognizer.encode(fingers[0][0])
    names = [f"{chance.getrandbits(64):016x}-person" for _ in range(80)]
    with office_at(state) as office:
        with office.site.recognizer.register.changing() as change:
            for name in names:
                frames = [chance.randbytes(chance.randrange(200, 9000)) for _ in range(3)]
                change.add_finger(Identity(name, [template]), frames)
        rows = "".join(f"{name},{n}\n" for n, name in enumerate(names, 1))
        office.import_people(io.BytesIO(f"name,card\n{rows}".encode()))
        office.site.clerk.write()
        erased, nonces = chance.sample(names, 30), []
        for name in erased:
            with closing(sqlite3.connect(state / "store.sqlite")) as db:
                for table in ("identities", "frames", "people"):
                    nonces += db.execute(f"SELECT substr(sealed, 1, 12) FROM {table} WHERE name = ?", (name,))
            office.remove(name)
        assert len(exported(office, kind="person erased")) == 30
        assert {row["person"] for row in exported(office, kind="person changed")} == {"(erased)", *names} - {
            *erased
        }
    left = b"".join(everything_in(state).values())
    assert [name for name in erased if name.encode() in left] == []
    assert len(nonces) == 150 and not any(nonce in left for (nonce,) in nonces)


def test_door_is_forced_only_without_an_unlock_and_held_open_once():
    watch = DoorWatch(30, sees_every_unlock=True)
    watch.expect(100, 3)
    assert watch.moved(True, 104) == [Kind.DOOR_OPENED]
    assert [watch.tick(now) for now in (133, 134, 200)] == [[], [Kind.HELD_OPEN], []]
    assert watch.moved(False, 201) + watch.moved(True, 202) == [
        Kind.DOOR_CLOSED,
        Kind.DOOR_OPENED,
        Kind.FORCED,
    ]
    assert watch.moved(False, 203) + watch.tick(999) == [Kind.DOOR_CLOSED]
    assert DoorWatch(30, sees_every_unlock=False).moved(True, 0) == [Kind.DOOR_OPENED]


def test_erasure_leaves_no_name_in_the_slack_of_an_index(recognizer, state):
    """SQLite's own zeroing leaves four of these names."""
    chance = random.Random(0)
    names = [f"{chance.getrandbits(64):016x}-person" for _ in range(4000)]
    with recognizer.register.changing() as change:
        for name in names:
            change.save(Person(name))
    erased = chance.sample(names, 2500)
    with recognizer.register.changing() as change:
        for name in erased:
            change.erase(name)
    left = re.findall("[0-9a-f]{16}-person", (state / "store.sqlite").read_text("latin-1"))
    assert set(left) == set(names) - set(erased)
