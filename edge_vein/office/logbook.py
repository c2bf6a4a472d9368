"""The records, in an SQLite file of their own, so that its faults never touch the store."""

import math
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from edge_vein.office.clock import EARLIEST
from edge_vein.office.record import Kind, Record
from edge_vein.storage.database import Database
from edge_vein.storage.files import written_whole

ERASED = "(erased)"
Row = tuple[float, str, str | None, str, str | None, str]  # at, kind, person, detail, by, via
Place = tuple[float, int]  # a record's time and number, where a page ends
_FORMAT = 1
_BATCH = 1000
_DAY = 86400
_LONGEST_GAP = 14 * _DAY  # a holiday
# Each name is written once, in `names`. A number with no name there is someone who was erased.
_SCHEMA = """
CREATE TABLE names (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE);
CREATE TABLE records (
    id INTEGER PRIMARY KEY,
    at REAL NOT NULL,
    kind TEXT NOT NULL,
    person INTEGER,
    detail TEXT NOT NULL,
    actor INTEGER,
    via TEXT NOT NULL
);
CREATE INDEX by_time ON records (at);
CREATE INDEX by_kind ON records (kind, at);
CREATE INDEX by_person ON records (person, at) WHERE person IS NOT NULL;
CREATE INDEX by_actor ON records (actor) WHERE actor IS NOT NULL
"""
_NAME = "CASE WHEN {0} IS NOT NULL THEN coalesce((SELECT name FROM names WHERE names.id = {0}), '{1}') END"
_PERSON, _BY = (_NAME.format(column, ERASED) for column in ("person", "actor"))
_SELECT = f"SELECT id, at, kind, {_PERSON}, detail, {_BY}, via FROM records"


@dataclass(frozen=True)
class Filter:
    person: str = ""
    kind: Kind | None = None
    since: float = -math.inf
    until: float = math.inf


def as_row(record: Record) -> Row:
    return record.at, record.kind.value, record.person, record.detail, record.by, record.via


def as_record(row: Row) -> Record:
    at, kind, person, detail, by, via = row
    return Record(Kind(kind), person, detail, by, via, at)


class Logbook(Database):
    """Each method makes short transactions of its own, so that a slow reader holds up no writer."""

    @classmethod
    def create(cls, path: Path) -> None:
        with written_whole(path) as draft, closing(Database(draft)) as new, new.transaction(writing=True):
            new.extend(_SCHEMA, _FORMAT)

    def __init__(self, path: Path) -> None:
        path.stat()  # SQLite would make an empty file
        super().__init__(path)
        try:
            with self.transaction():
                self._check_format(_FORMAT)
        except BaseException:
            self.close()
            raise

    def add(self, batches: Iterable[list[Row]]) -> None:
        with self.transaction(writing=True):
            numbers: dict[str | None, int | None] = {None: None, ERASED: 0}
            for rows in batches:
                for name in {name for row in rows for name in (row[2], row[4])} - numbers.keys():
                    numbers[name] = self._number(name)
                numbered = [(a, k, numbers[who], d, numbers[by], via) for a, k, who, d, by, via in rows]
                self.db.executemany("INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?)", numbered)

    def page(self, wanted: Filter, size: int, after: Place | None = None) -> tuple[list[Row], Place | None]:
        """Newest first, and where the next page starts if there is one."""
        terms, values = ["at >= ?", "(at, id) < (?, ?)"], [wanted.since, *(after or (wanted.until, 0))]
        with self.transaction():
            if wanted.person:
                terms.append(f"person IN ({', '.join(map(str, self._numbers_like(wanted.person)))})")
            if wanted.kind:  # the plus makes SQLite use the person's index, which is the narrower
                terms.append(f"{'+' * bool(wanted.person)}kind = '{wanted.kind.value}'")
            query = f"{_SELECT} WHERE {' AND '.join(terms)} ORDER BY at DESC, id DESC LIMIT {size + 1}"
            found = self.db.execute(query, values).fetchall()
        last = found[size - 1] if len(found) > size else None
        return [row[1:] for row in found[:size]], last and (last[1], last[0])

    def newest_first(self, wanted: Filter) -> Iterator[list[Row]]:
        place = None
        while True:
            rows, place = self.page(wanted, _BATCH, place)
            yield rows
            if not place:
                return

    def merge(self, batches: Iterable[list[Row]]) -> None:
        """Adds those that it lacks. A time to the microsecond, with a kind, tells one record from another."""
        with self.transaction():
            (last,) = self.db.execute("SELECT max(id) FROM records").fetchone()

        def lacking(rows: list[Row]) -> list[Row]:
            query = f"SELECT at, kind FROM records WHERE +id <= ? AND at IN ({','.join('?' * len(rows))})"
            held = set(self.db.execute(query, (last, *(row[0] for row in rows))))
            return [row for row in rows if row[:2] not in held]

        self.add(map(lacking, batches))

    def as_written(self) -> Iterator[list[Row]]:
        query, last = f"{_SELECT} WHERE id > ? ORDER BY id LIMIT {_BATCH}", 0
        while True:
            with self.transaction():
                found = self.db.execute(query, (last,)).fetchall()
            if not found:
                return
            last = found[-1][0]
            yield [row[1:] for row in found]

    def rename(self, name: str, new_name: str | None) -> bool:
        """None erases the name. Returns whether any record had it."""
        with self.transaction(writing=True):
            names = dict(self.db.execute("SELECT name, id FROM names"))
            old = names.pop(name, None)
            # Emptying the table zeroes its pages. Deleting one row can leave a copy that a page split made.
            self.db.execute("DELETE FROM names")
            self.db.executemany("INSERT INTO names (name, id) VALUES (?, ?)", names.items())
            if old is None:
                return False
            new = 0 if new_name is None else self._number(new_name)
            for column in ("person", "actor"):
                self.db.execute(f"UPDATE records SET {column} = ? WHERE {column} = ?", (new, old))
        return True

    def keep_latest(self, most: int) -> None:
        with self.transaction(writing=True):
            self.db.execute("DELETE FROM records WHERE id <= (SELECT max(id) FROM records) - ?", (most,))

    def keep_days(self, days: int, steady_since: float, now: float) -> None:
        """The clock is known not to have leapt between `steady_since` and `now`."""
        # By number as well as time, so that one dated by a clock that was behind goes with those around it.
        last_due = "SELECT id FROM records WHERE at >= ? AND at < ? ORDER BY at DESC, id DESC LIMIT 1"
        first_kept = "SELECT id FROM records WHERE at >= ? ORDER BY at, id LIMIT 1"
        with self.transaction(writing=True):
            limit = self._earlier_by(days * _DAY - (now - steady_since), steady_since)
            self.db.execute(
                f"""DELETE FROM records WHERE at < ? AND id <= ({last_due})
                AND id < coalesce(({first_kept}), id + 1)""",
                (limit, limit - _LONGEST_GAP, limit, max(limit, EARLIEST)),
            )
            self.db.execute(
                """DELETE FROM names WHERE NOT EXISTS (SELECT 1 FROM records WHERE person = names.id)
                AND NOT EXISTS (SELECT 1 FROM records WHERE actor = names.id)"""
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

    def _number(self, name: str | None) -> int:
        self.db.execute("INSERT OR IGNORE INTO names (name) VALUES (?)", (name,))
        return int(self.db.execute("SELECT id FROM names WHERE name = ?", (name,)).fetchone()[0])

    def _numbers_like(self, name: str) -> list[int]:
        folded = name.casefold()
        return [n for n, known in self.db.execute("SELECT id, name FROM names") if known.casefold() == folded]
