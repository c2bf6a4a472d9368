"""Searches the records, and gives them the names that people and doors have now."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

from edge_vein.directory import names, spreadsheet
from edge_vein.directory import search as finding
from edge_vein.directory.clock import Clock
from edge_vein.directory.controller import Actor, Controller
from edge_vein.directory.dates import read_date, read_moment
from edge_vein.directory.documents import Tombstone
from edge_vein.directory.snapshot import Snapshot
from edge_vein.errors import StoreError, VeinError
from edge_vein.records.record import Kind
from edge_vein.storage.record_file import Filter, Place, Row

# `person` is a whole name. `about` and `by` are any part of one. `after` and `before` are times of each day.
SEARCH_KEYS = ("person", "about", "by", "kind", "since", "until", "after", "before")
_DAY_MINUTES = 24 * 60
_LAST_DAY = date(9999, 1, 1)  # the day after the very last cannot be reckoned


class Shown(NamedTuple):
    at: float
    kind: str
    person: str
    detail: str
    by: str
    via: str
    door: str


def page(
    actor: Actor, search: Mapping[str, str], size: int, after: Place | None = None
) -> tuple[list[Shown], Place | None]:
    """Newest first, and where the next page starts."""
    wanted, show = _prepare(actor, search)
    with actor.controller.recorder.reading() as file:
        rows, place = file.page(wanted, size, after)
    return list(map(show, rows)), place


def latest(actor: Actor, most: int, kind: str = "") -> list[Shown]:
    """For a page that must show even if the records are off or at fault."""
    with suppress(VeinError, OSError):
        return page(actor, {"kind": kind}, most)[0]
    return []


def count(actor: Actor, search: Mapping[str, str]) -> int:
    wanted, _ = _prepare(actor, search)
    with actor.controller.recorder.reading() as file:
        return file.count(wanted)


def export_csv(actor: Actor, search: Mapping[str, str]) -> Iterator[bytes]:
    page(actor, search, 1)  # any error comes now, not halfway through a download
    (wanted, show), local = _prepare(actor, search), actor.controller.clock.local
    actor.record(Kind.EXPORT, detail="records")

    def cells(row: Row) -> list[str]:
        """A time with a zone is text to any spreadsheet. LibreOffice by default reads only a bare day."""
        at = local(row.at).isoformat(" ", "seconds")
        return [at[:19], *show(row)[1:], f"UTC{at[19:]}", at[:10]]

    def batches() -> Iterator[Iterator[list[str]]]:
        with actor.controller.recorder.reading() as file:
            for rows in file.newest_first(wanted):
                yield map(cells, rows)

    return spreadsheet.write_rows(
        ["time", "event", "person", "detail", "by", "via", "door", "zone", "day"], batches()
    )


def forget_unrecorded(controller: Controller) -> None:
    """The name of someone who has gone is kept only for as long as a record speaks of them."""
    if not (named := [each for each in controller.snapshot.every(Tombstone).values() if each.name]):
        return
    with controller.recorder.reading() as file:
        unrecorded = [former for former in named if not file.mentions(former.id)]
    if unrecorded:  # a failure can wait for the next time
        with suppress(StoreError), Actor(controller, "").changing() as change:
            for former in unrecorded:
                if change.before.get(former.id) == former:
                    change.put(former.but(name=""))


def _prepare(actor: Actor, search: Mapping[str, str]) -> tuple[Filter, Callable[[Row], Shown]]:
    controller = actor.controller
    if not controller.running:  # a daemon's records can be read while its store cannot
        actor.directory.current()
    snapshot, start_of = controller.snapshot, controller.clock.start_of
    person, about, by, kind, first, last, after, before = (search.get(key, "").strip() for key in SEARCH_KEYS)
    since, until, kind = read_date(first), read_date(last), kind.casefold()
    if kind and kind not in list(Kind):
        raise VeinError(f"{kind!r} is not a kind of event. They are: {', '.join(Kind)}.")
    if since and until and since > until:
        raise VeinError(f"The first day, {since}, is after the last, {until}.")
    meant = [snapshot.find_person(person), *snapshot.having(Tombstone, "former name", names.key(person))]
    wanted = Filter(
        [each.id for each in meant if each] if person else None,
        kind,
        start_of(min(since, _LAST_DAY)) if since else Filter.since,
        start_of(min(until, _LAST_DAY) + timedelta(1)) if until else Filter.until,
        _sought(snapshot, by),
        _sought(snapshot, about),
        _each_day(controller.clock, after, before) if after or before else None,
    )
    controller.recorder.write_if_able()
    name, doors = cache(snapshot.name), controller.door_names()

    def show(row: Row) -> Shown:
        door = doors.get(row.door, row.door)
        return Shown(row.at, row.kind, name(row.person), row.detail, name(row.actor), row.via, door)

    return wanted, show


def _sought(snapshot: Snapshot, text: str) -> list[str] | None:
    """A whole name means its bearer alone, so that Ann's records are not mixed with Joanna's."""
    if not text:
        return None
    if named := [*snapshot.people_called(text), *snapshot.having(Tombstone, "former name", names.key(text))]:
        return [each.id for each in named]
    gone = [id for id, former in snapshot.every(Tombstone).items() if finding.matches(text, former.name)]
    return [person.id for person in finding.people(snapshot, text)] + gone


def _each_day(clock: Clock, after: str, before: str) -> Callable[[float], tuple[float, float]]:
    """From 22:00 to 06:00 runs through the night."""
    first, last = _minute(after or "0:00"), _minute(before or "23:59")
    end = last + 1 + _DAY_MINUTES * (last < first)

    def span_at(at: float) -> tuple[float, float]:
        day = clock.local(at).date()
        if clock.start_of(day, first) > at:
            day -= timedelta(1)
        return clock.start_of(day, first), clock.start_of(day, end)

    return span_at


def _minute(text: str) -> int:
    try:
        _, at = read_moment(f"2000-01-01 {text}")
    except VeinError:
        raise VeinError(f"{text[:40]!r} is not a time of day. Write it as in 18:30.") from None
    return at.hour * 60 + at.minute if at else 0
