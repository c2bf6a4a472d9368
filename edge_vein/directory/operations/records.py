"""Searches the records, and gives them the names that people and doors have now."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

from edge_vein.directory import names, spreadsheet
from edge_vein.directory.controller import Actor, Controller
from edge_vein.directory.dates import read_date
from edge_vein.directory.documents import Door, Tombstone
from edge_vein.errors import StoreError, VeinError
from edge_vein.records.record import Kind
from edge_vein.storage.record_file import Filter, Place, Row

SEARCH_KEYS = ("person", "kind", "since", "until")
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


def export_csv(actor: Actor, search: Mapping[str, str]) -> Iterator[bytes]:
    page(actor, search, 1)  # any error comes now, not halfway through a download
    (wanted, show), local = _prepare(actor, search), actor.controller.clock.local
    actor.record(Kind.EXPORT, detail="records")

    def batches() -> Iterator[Iterator[list[str]]]:
        with actor.controller.recorder.reading() as file:
            for rows in file.newest_first(wanted):
                yield ([local(row.at).isoformat(" ", "seconds"), *show(row)[1:]] for row in rows)

    return spreadsheet.write_rows(["time", "event", "person", "detail", "by", "via", "door"], batches())


def forget_unrecorded(controller: Controller) -> None:
    """The name of someone who has gone is kept only for as long as a record speaks of them."""
    if not (named := [each for each in controller.snapshot.every(Tombstone).values() if each.name]):
        return
    with controller.recorder.reading() as file:
        unrecorded = [former for former in named if not file.mentions(former.id)]
    if unrecorded:
        with (
            suppress(StoreError),
            Actor(controller, "").changing() as change,
        ):  # it can wait for the next time
            for former in unrecorded:
                if change.before.get(former.id) == former:
                    change.put(former.but(name=""))


def _prepare(actor: Actor, search: Mapping[str, str]) -> tuple[Filter, Callable[[Row], Shown]]:
    controller, directory = actor.controller, actor.directory
    snapshot, start_of = directory.snapshot, controller.clock.start_of
    person, kind, *days = (search.get(key, "").strip() for key in SEARCH_KEYS)
    (since, until), kind = map(read_date, days), kind.casefold()
    if kind and kind not in list(Kind):
        raise VeinError(f"{kind!r} is not a kind of event. They are: {', '.join(Kind)}.")
    meant = [snapshot.find_person(person), *snapshot.having(Tombstone, "former name", names.key(person))]
    wanted = Filter(
        [each.id for each in meant if each] if person else None,
        kind,
        start_of(min(since, _LAST_DAY)) if since else Filter.since,
        start_of(min(until, _LAST_DAY) + timedelta(1)) if until else Filter.until,
    )
    with suppress(VeinError, OSError):  # a full disk must not hide the records that are there
        controller.recorder.write()
    name, doors = cache(snapshot.name), {id: door.name for id, door in snapshot.every(Door).items()}

    def show(row: Row) -> Shown:
        door = doors.get(row.door or directory.store.door, row.door)
        return Shown(row.at, row.kind, name(row.person), row.detail, name(row.actor), row.via, door)

    return wanted, show
