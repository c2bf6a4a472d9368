"""The records: bounded, filtered, exported, and rid of whoever is erased."""

import io
import random
import sqlite3
import time
from contextlib import closing
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from edge_vein import Sensor, VeinError
from edge_vein.api.in_process import to_controller
from edge_vein.directory.controller import Controller
from edge_vein.directory.documents import Person
from edge_vein.directory.operations.records import forget_unrecorded
from edge_vein.recognition.enrolment import Capture
from edge_vein.records.record import Kind, Record
from edge_vein.records.recorder import Recorder, RecordsConfig
from edge_vein.terminal.door_watch import DoorWatch
from operating import AWKWARD_NAME, Office, csv_rows, directory_at, everything_in, office_at

DAY = 86400
TODAY = 21_000  # days since 1970


def exported(office, **search):
    office.export_records(search, file := io.BytesIO())
    return csv_rows(file.getvalue())


def test_no_records_are_kept_until_configured(recognizer, state):
    with closing(Controller(state)) as controller:
        (office := Office(to_controller(controller))).add_person({"name": "cy"})
        with pytest.raises(VeinError, match=r"Add a \[records\] section"):
            exported(office)
    assert sorted(everything_in(state)) == ["store.key", "store.reserve", "store.sqlite"]


def test_filters_use_the_sites_days_and_names_stay_text(recognizer, state):
    zone = ZoneInfo("Asia/Tokyo")
    with office_at(state, zone) as office:
        office.add_person({"name": AWKWARD_NAME})
        for day, hour, kind, name in [
            (1, 23, Kind.GRANTED, "ada"),
            (2, 0, Kind.GRANTED, AWKWARD_NAME),
            (2, 23, Kind.DENIED, "ada"),
            (3, 0, Kind.GRANTED, "ada"),
        ]:
            office.controller.tell(
                Record(kind, office.id_of(name), at=datetime(2025, 6, day, hour, tzinfo=zone).timestamp())
            )
        assert [
            (row["time"], row["zone"], row["person"])
            for row in exported(office, since="2025-06-02", until="2025-06-02")
        ] == [
            ("2025-06-02 23:00:00", "UTC+09:00", "ada"),
            ("2025-06-02 00:00:00", "UTC+09:00", "'" + AWKWARD_NAME),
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
            office.controller.tell(Record(Kind.DENIED, detail=str(number), at=1.8e9))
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
                office.controller.tell(Record(Kind.GRANTED, "ada"))
            office.controller.recorder.write()
            sizes.append((state / "records.sqlite").stat().st_size)
        assert len(office.records({}, 999)[0]) == 100 and sizes[-1] <= sizes[2] * 1.1


class Diary:
    """Keeps 30 days, under clocks that the test moves. Each record's person is its true day."""

    def __init__(self, path, monkeypatch):
        self.day, self.error_days, self.path = 0, 0, path
        monkeypatch.setattr(time, "monotonic", lambda: self.day * DAY)
        monkeypatch.setattr(time, "time", lambda: (TODAY + self.day + self.error_days) * DAY)
        self.restart()

    def restart(self):
        self._recorder = Recorder(self.path, RecordsConfig(max_days=30))

    def live(self, days, busy=True):
        """Returns the days whose records are left."""
        for _ in range(days):
            self.day += 1
            if busy:
                self._recorder.note(Record(Kind.GRANTED, f"day {self.day}.", at=time.time()))
            self._recorder.age()
            self._recorder.write()
        with self._recorder.reading() as file:
            return [int(row.person[4:-1]) for rows in file.as_written() for row in rows]


@pytest.fixture
def diary(tmp_path, monkeypatch):
    return Diary(tmp_path / "records.sqlite", monkeypatch)


def test_old_records_go_through_restarts_and_quiet_weeks(diary):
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
        office.controller.recorder.write()
        office.change_person("ada", {"name": "Ada Lovelace"})
        (state / "records.sqlite").rename(state / "away")
        (state / "records.sqlite").write_text("damaged" * 99)
        with pytest.raises(VeinError, match="not a database"):
            office.controller.recorder.write()
        (state / "away").replace(state / "records.sqlite")
        assert [(r.person, r.detail) for r in office.records({}, 9)[0]] == [
            ("Ada Lovelace", "name"),
            ("Ada Lovelace", "card"),
        ]


def test_name_of_someone_who_went_unerased_goes_with_their_last_record(recognizer, state):
    with office_at(state, max_records=100) as office:
        controller, bo = office.controller, office.person("bo")
        controller.tell(Record(Kind.GRANTED, bo.id))
        with office.actor.changing() as change:
            change.remove(bo, keep_name=True)
        for name in ("bo", "(erased)"):
            controller.recorder.write()
            forget_unrecorded(controller)
            assert controller.snapshot.name(bo.id) == name
            for _ in range(100):
                controller.tell(Record(Kind.EXIT))


def test_erasure_leaves_no_name_and_no_scrap_among_many_people(recognizer, state, fingers):
    """Splitting and merging pages copies their rows, which a small store never does."""
    chance = random.Random(0)
    names = [f"{chance.getrandbits(64):016x}-person" for _ in range(80)]
    with office_at(state) as office:
        gallery = office.controller.directory.matcher.gallery
        reference = gallery.member(next(iter(gallery.ids))).references[0]
        with office.actor.changing() as change:
            for name in names:
                captures = [
                    Capture(reference, chance.randbytes(chance.randrange(4200, 14000))) for _ in range(3)
                ]
                change.add_finger(change.put(Person(name=name)), Sensor(), captures)
        rows = "".join(f"{name},{n}\n" for n, name in enumerate(names, 1))
        office.import_people(io.BytesIO(f"name,card\n{rows}".encode()))
        office.controller.recorder.write()
        erased, nonces = chance.sample(names, 30), []
        for name in erased:
            with closing(sqlite3.connect(state / "store.sqlite")) as db:
                person = office.person(name)
                ids = person.id, office.controller.snapshot.fingers(person)[0].id
                for table, key in (
                    ("documents", "id"),
                    ("captures", "credential"),
                    ("templates", "credentials"),
                ):
                    nonces += db.execute(
                        f"SELECT substr(sealed, -12) FROM {table} WHERE {key} IN (?, ?)", ids
                    )
            office.remove(name)
        assert len(exported(office, kind="person erased")) == 30
        assert {row["person"] for row in exported(office, kind="person changed")} == {"(erased)", *names} - {
            *erased
        }
    left = b"".join(everything_in(state).values())
    assert [name for name in erased if name.encode() in left] == []
    assert len(nonces) == 180 and not any(nonce in left for (nonce,) in nonces)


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


def test_erasure_leaves_no_sealed_name_in_the_slack_of_a_page(recognizer, state):
    """Whoever has the key could open it. SQLite's own zeroing misses rows that a page split has copied."""
    chance, nonces = random.Random(0), {}
    with directory_at(state) as directory:

        def note_nonces():
            for id, sealed in directory.store.db.execute("SELECT id, sealed FROM documents"):
                nonces[sealed[-12:]] = id

        with directory.changing() as change:
            people = [change.put(Person(name="x" * chance.randrange(1, 180) + str(n))) for n in range(4000)]
        note_nonces()
        with directory.changing() as change:
            for person in chance.sample(people, 2000):
                change.put(person.but(schedule="Mon; " * chance.randrange(60) + "Tue"))
        note_nonces()
        erased = chance.sample(people, 2500)
        for start in range(0, len(erased), 250):
            with directory.changing() as change:
                for person in erased[start : start + 250]:
                    change.remove(person)
    left = (state / "store.sqlite").read_bytes()
    found = {nonces[part] for at in range(len(left)) if (part := left[at : at + 12]) in nonces}
    assert found & {person.id for person in people} == {p.id for p in people} - {p.id for p in erased}
