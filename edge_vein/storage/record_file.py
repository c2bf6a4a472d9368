"""The records, in an SQLite file of their own, so that its faults never touch the store."""

import json
import math
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from edge_vein.storage.database import Database, create_database
from edge_vein.storage.files import hand_over, written_whole

FORMAT = 2
EARLIEST = 1735689600  # the start of 2025. An earlier time comes from a clock that was not set.
BATCH = 1000
Place = tuple[float, int]  # a record's time and number, where a page ends
_DAY = 86400
_LONGEST_GAP = 14 * _DAY  # a holiday
_SCHEMA = """
CREATE TABLE records (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    door TEXT NOT NULL,
    at REAL NOT NULL,
    kind TEXT NOT NULL,
    person TEXT,
    detail TEXT NOT NULL,
    actor TEXT,
    via TEXT NOT NULL
);
CREATE INDEX by_time ON records (at);
CREATE INDEX by_kind ON records (kind, at);
CREATE INDEX by_person ON records (person, at) WHERE person IS NOT NULL;
CREATE INDEX by_actor ON records (actor, at) WHERE actor IS NOT NULL
"""


class Row(NamedTuple):
    id: str
    door: str  # empty for the door whose file this is, which must record even when its store is unreadable
    at: float
    kind: str
    person: str | None
    detail: str
    actor: str | None
    via: str


@dataclass(frozen=True)
class Filter:
    people: Collection[str] | None = None
    kind: str = ""
    since: float = -math.inf
    until: float = math.inf
    actors: Collection[str] | None = None
    either: Collection[str] | None = None  # as the person or as the actor
    # For certain hours of each day: gives the start and end of the last such span that began by a time.
    span_at: Callable[[float], tuple[float, float]] | None = None


def record_id(at: float, distinction: str) -> str:
    """Led by the time, so that the index of ids grows at its end."""
    return f"{int(at):08x}{distinction[:12]}"


class RecordFile(Database):
    """Each method makes short transactions of its own, so that a slow reader holds up no writer."""

    @staticmethod
    def create(path: Path) -> None:
        with written_whole(path) as draft:
            create_database(draft, _SCHEMA, FORMAT)
            hand_over(path.parent, draft)

    def __init__(self, path: Path) -> None:
        path.stat()  # SQLite would make an empty file
        super().__init__(path)
        try:
            self.check_format(FORMAT)
        except BaseException:
            self.close()
            raise

    def add(self, batches: Iterable[Iterable[Row]]) -> None:
        """A record that is here already keeps its place, and takes the door and people of the one given."""
        insert = """INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id)
        DO UPDATE SET door = excluded.door, person = excluded.person, actor = excluded.actor"""
        with self.transaction(writing=True):
            for rows in batches:
                self.db.executemany(insert, rows)

    def page(self, wanted: Filter, size: int, after: Place | None = None) -> tuple[list[Row], Place | None]:
        """Newest first, and where the next page starts if there is one."""
        terms, values = _conditions(wanted)
        query = f"""SELECT * FROM records WHERE {terms} AND (at, number) < (?, ?)
        ORDER BY at DESC, number DESC LIMIT ?"""
        found: list[Any] = []
        for start, end in self._spans(wanted, after[0] + 1 if after else math.inf):
            last = min(after, (end, 0)) if after else (end, 0)
            with self.transaction():
                found += self.db.execute(query, [*values, start, *last, size + 1 - len(found)])
            if len(found) > size:
                break
        rows = [Row._make(row[1:]) for row in found[:size]]
        return rows, (rows[-1].at, found[size - 1][0]) if len(found) > size else None

    def count(self, wanted: Filter) -> int:
        (terms, values), total = _conditions(wanted), 0
        for span in self._spans(wanted, math.inf):
            with self.transaction():
                query = f"SELECT count(*) FROM records WHERE {terms} AND at < ?"
                total += self.db.execute(query, [*values, *span]).fetchone()[0]
        return total

    def _spans(self, wanted: Filter, before: float) -> Iterator[tuple[float, float]]:
        """Newest first. Days with no record are skipped."""
        until = min(wanted.until, before)
        while wanted.span_at:
            with self.transaction():
                query = "SELECT max(at) FROM records WHERE at >= ? AND at < ?"
                (latest,) = self.db.execute(query, (wanted.since, until)).fetchone()
            if latest is None:
                return
            start, end = wanted.span_at(latest)
            yield max(start, wanted.since), min(end, until)
            until = start
        yield wanted.since, until

    def newest_first(self, wanted: Filter) -> Iterator[list[Row]]:
        place = None
        while True:
            rows, place = self.page(wanted, BATCH, place)
            yield rows
            if not place:
                return

    def as_written(self) -> Iterator[list[Row]]:
        query, last = f"SELECT * FROM records WHERE number > ? ORDER BY number LIMIT {BATCH}", 0
        while True:
            with self.transaction():
                found = self.db.execute(query, (last,)).fetchall()
            if not found:
                return
            last = found[-1][0]
            yield [Row._make(row[1:]) for row in found]

    def after(self, id: str, most: int) -> list[Row] | None:
        """In the order of writing, from the first if `id` is empty. None if no record has that id."""
        with self.transaction():
            if (
                not (last := self.db.execute("SELECT number FROM records WHERE id = ?", (id,)).fetchone())
                and id
            ):
                return None
            query = "SELECT * FROM records WHERE number > ? ORDER BY number LIMIT ?"
            return [Row._make(row[1:]) for row in self.db.execute(query, (last[0] if last else 0, most))]

    def about(self, person: str) -> list[Row]:
        query = "SELECT * FROM records WHERE person = ?1 OR actor = ?1 ORDER BY number"
        with self.transaction():
            return [Row._make(row[1:]) for row in self.db.execute(query, (person,))]

    def mentions(self, person: str) -> bool:
        query = "SELECT 1 FROM records WHERE person = ?1 UNION ALL SELECT 1 FROM records WHERE actor = ?1"
        with self.transaction():
            return bool(self.db.execute(f"{query} LIMIT 1", (person,)).fetchone())

    def keep_latest(self, most: int) -> None:
        with self.transaction(writing=True):
            self.db.execute(
                "DELETE FROM records WHERE number <= (SELECT max(number) FROM records) - ?", (most,)
            )

    def keep_days(self, days: int, steady_since: float, now: float) -> None:
        """The clock is known not to have leapt between `steady_since` and `now`."""
        # By number as well as time, so that one dated by a clock that was behind goes with those around it.
        last_due = "SELECT number FROM records WHERE at >= ? AND at < ? ORDER BY at DESC, number DESC LIMIT 1"
        first_kept = "SELECT number FROM records WHERE at >= ? ORDER BY at, number LIMIT 1"
        with self.transaction(writing=True):
            limit = self._earlier_by(days * _DAY - (now - steady_since), steady_since)
            self.db.execute(
                f"""DELETE FROM records WHERE at < ? AND number <= ({last_due})
                AND number < coalesce(({first_kept}), number + 1)""",
                (limit, limit - _LONGEST_GAP, limit, max(limit, EARLIEST)),
            )

    def _earlier_by(self, seconds: float, at: float) -> float:
        """Counts back through the records. A long gap counts as nothing: it may be a leap of the clock."""
        within, before = (f"SELECT {end}(at) FROM records WHERE at >= ? AND at < ?" for end in ("min", "max"))
        while seconds > 0:
            if (earlier := self.db.execute(within, (at - _LONGEST_GAP, at)).fetchone()[0]) is not None:
                seconds -= at - earlier
            elif (earlier := self.db.execute(before, (-math.inf, at)).fetchone()[0]) is None:
                return -math.inf
            at = earlier
        return at - seconds


def _conditions(wanted: Filter) -> tuple[str, list[object]]:
    """The last one is the earliest time, whose value the caller adds."""
    among, terms = "IN (SELECT value FROM json_each(?))", []
    values: list[object] = []
    for term, ids in (
        (f"person {among}", wanted.people),
        (f"actor {among}", wanted.actors),
        (f"(person {among} OR actor {among})", wanted.either),
    ):
        if ids is not None:
            terms.append(term)
            values += [json.dumps(list(ids))] * term.count("?")
    if wanted.kind:  # the plus makes SQLite use a person's index, which is the narrower
        terms.append(f"{'+' * bool(terms)}kind = ?")
        values.append(wanted.kind)
    return " AND ".join([*terms, "at >= ?"]), values
