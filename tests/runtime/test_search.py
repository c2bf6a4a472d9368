"""Finding people and records as a person types."""

import random
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from edge_vein import VeinError
from edge_vein.directory import search
from edge_vein.directory.documents import Person
from edge_vein.directory.operations import records
from edge_vein.directory.snapshot import Snapshot
from edge_vein.records.record import Kind, Record
from operating import office_at

IN_ORDER = [
    "ada",
    "Åsa Øberg",
    "Ayşe Y\u0131lmaz",
    "finger-2",
    "finger-10",
    "Łukasz Weiß",
    "O\u2019Brien",
    "Zoë Müller",
]
CARDS = {"ada": "0:4711", "Zoë Müller": "12:3456"}
STAFF = Snapshot(Person(name=name, card=CARDS.get(name, "")) for name in reversed(IN_ORDER))


def test_names_sort_as_they_are_read():
    assert [person.name for person in search.people(STAFF)] == IN_ORDER


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        *(
            (text, "Zoë Müller")
            for text in ("Muller", "mueller", "zoe", "Müller, Zoë", "3456", "12-3456", "789888")
        ),
        *((text, "ada") for text in ("4711", "0004711", " 0:4711")),
        ("YILMAZ", "Ayşe Y\u0131lmaz"),
        ("oberg asa", "Åsa Øberg"),
        ("lukasz weiss", "Łukasz Weiß"),
        ("obrien", "O\u2019Brien"),
    ],
)
def test_search_finds_the_one_meant(typed, name):
    assert [person.name for person in search.people(STAFF, typed)] == [name]


def test_records_by_part_of_a_name_and_by_who_acted(recognizer, state):
    with office_at(state) as office:
        ann, joanna = (office.add_person({"name": name}) for name in ("Ann", "Joanna Müller"))
        for person, actor in ((ann, joanna), (joanna, None), (ann, None)):
            office.controller.tell(Record(Kind.CHANGED, person, actor=actor))
        counts = {("about", "muller"): 2, ("by", "MULLER"): 1, ("about", "ann"): 2, ("about", "an"): 3}
        for (key, text), count in (counts | {("person", "muller"): 0, ("by", "ann"): 0}).items():
            assert records.count(office.actor, {key: text, "kind": "person changed"}) == count
        for wrong, cause in [
            ({"after": "25:00"}, "time of day"),
            ({"since": "2031-01-02", "until": "2031-01-01"}, "after"),
        ]:
            with pytest.raises(VeinError, match=cause):
                office.records(wrong, 1)


@pytest.mark.parametrize(
    ("after", "before"), [("08:00", "17:59"), ("22:00", "06:00"), ("", "01:30"), ("23:00", "")]
)
def test_hours_of_each_day_follow_the_wall_clock_across_daylight_saving(recognizer, state, after, before):
    zone, chance = ZoneInfo("Europe/Berlin"), random.Random(1)
    changes = [datetime(2025, *day, tzinfo=zone).timestamp() for day in ((3, 30), (10, 26))]
    times = sorted(
        (chance.choice(changes) + 900 * chance.randrange(-200, 200) for _ in range(300)), reverse=True
    )

    def within(at):
        first, minute, last = after or "00:00", f"{datetime.fromtimestamp(at, zone):%H:%M}", before or "23:59"
        return first <= minute <= last if first <= last else not last < minute < first

    with office_at(state, zone) as office:
        for at in times:
            office.controller.tell(Record(Kind.DENIED, at=at))
        wanted = {"after": after, "before": before, "kind": "denied"}
        seen, place = office.records(wanted, 7)
        while place:
            more, place = office.records(wanted, 7, place)
            seen += more
        assert [record.at for record in seen] == list(filter(within, times))
        assert records.count(office.actor, wanted) == len(seen) > 7
