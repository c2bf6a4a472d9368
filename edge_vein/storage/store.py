"""The store: one SQLite file of sealed rows. docs/architecture.md describes its tables."""

import json
import os
import secrets
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple

from edge_vein.errors import StoreError, StoreReplaced
from edge_vein.storage.cipher import Cipher
from edge_vein.storage.database import Database, create_database
from edge_vein.storage.setup import Setup

FORMAT = 4
SHIPPED_TRIED = "shipped model tried"  # a door-local value: the hash of its network
MEMBERSHIP = "site"  # the local value that a door has if it is in a site
Cache = Literal["templates", "heads"]
_DOCUMENT_COLUMNS = """(
    kind TEXT NOT NULL, id TEXT PRIMARY KEY, revision INTEGER NOT NULL, sealed BLOB NOT NULL
)"""
_SCHEMA = f"""
CREATE TABLE setup (part INTEGER PRIMARY KEY, sealed BLOB NOT NULL);
CREATE TABLE documents {_DOCUMENT_COLUMNS};
CREATE TABLE captures (
    id TEXT PRIMARY KEY, credential TEXT NOT NULL, door TEXT NOT NULL, at REAL NOT NULL, sealed BLOB NOT NULL
);
CREATE INDEX by_credential ON captures (credential);
CREATE TABLE templates (credentials TEXT PRIMARY KEY, sealed BLOB NOT NULL);
CREATE TABLE heads (credentials TEXT PRIMARY KEY, sealed BLOB NOT NULL);
CREATE TABLE local (name TEXT PRIMARY KEY, sealed BLOB NOT NULL)
"""


class StoredDocument(NamedTuple):
    kind: str
    id: str
    revision: int
    body: str  # JSON


class Capture(NamedTuple):
    id: str
    credential: str
    door: str  # the one that took it, or was given the image
    at: float
    frame: bytes  # JPEG


def new_id() -> str:
    return secrets.token_hex(8)


def door_document(id: str, name: str = "") -> StoredDocument:
    return StoredDocument(
        "door", id, 1, json.dumps({"id": id, "revision": 1, "name": name or f"door-{id[:4]}"})
    )


class Store(Database):
    """Every method runs inside a `transaction`."""

    @staticmethod
    def create(path: Path, cipher: Cipher, setup: Setup, door: str) -> None:
        create_database(path, _SCHEMA, FORMAT)
        with closing(Store(path, cipher, blank=True)) as new:
            new.db.execute("PRAGMA journal_mode = OFF")
            with new.transaction(writing=True):
                new.set_setup(setup)
                new.set_local("door", door.encode())
                new.put_documents([door_document(door)])

    def __init__(self, path: Path, cipher: Cipher, *, blank: bool = False) -> None:
        self.cipher, self._opened_file = cipher, path.stat()
        self._seen_version: int | None = None
        self._latest = 0.0
        super().__init__(path)
        try:
            with self.transaction():
                self.check_format(FORMAT)
                if not blank:
                    self.read_setup()
        except BaseException:
            self.close()
            raise

    @contextmanager
    def transaction(self, *, writing: bool = False, patient: bool = True) -> Iterator[None]:
        with super().transaction(writing=writing, patient=patient):
            # Writing dates the file by the clock. That must not make a clock that is behind look right.
            if writing and (changed_at := self.changed_at()) > time.time() + 60:
                self.set_changed_at(changed_at)
            yield

    def changed_at(self) -> float:
        """The latest time that the store has seen. It needs no transaction."""
        with suppress(OSError):  # a missing store is a fault of its own
            return max(self._latest, self.path.stat().st_mtime)
        return self._latest

    def set_changed_at(self, at: float) -> None:
        self.set_local("changed at", str(at).encode())
        self._latest = at

    def changed_elsewhere(self) -> bool:
        """Whether another connection has written since `mark_seen`."""
        if not self.path.exists():
            raise StoreError(f"{self.path} has been deleted. Put it back.")
        if not os.path.samestat(self.path.stat(), self._opened_file):
            raise StoreReplaced(f"{self.path} was replaced while in use. Restart to open the new one.")
        changed = self._version() != self._seen_version
        if changed and self._sealed_listing() != self._opened_listing:
            raise StoreReplaced(
                f"The model or sensor in {self.path} was changed while in use. Restart to open it."
            )
        return changed

    def mark_seen(self) -> None:
        self._seen_version, self._latest = self._version(), float(self.local("changed at") or 0)

    def set_setup(self, setup: Setup) -> None:
        """`setup` holds it once `read_setup` has followed the commit."""
        self.db.execute("DELETE FROM setup")
        sealed = [(n, self.cipher.seal(part, "setup, part", n)) for n, part in enumerate(setup.pack())]
        self.db.executemany("INSERT INTO setup VALUES (?, ?)", sealed)

    def read_setup(self) -> None:
        rows = self.db.execute("SELECT sealed FROM setup ORDER BY part")
        try:
            self.setup = Setup.unpack(
                [self.cipher.unseal(row[0], "setup, part", n) for n, row in enumerate(rows)]
            )
        except (LookupError, ValueError):
            raise self.lost("its sensor or model") from None
        self._opened_listing = self._sealed_listing()
        self.door = (self.local("door") or b"").decode()
        if not self.door:
            raise self.lost("its door's id")
        self._latest = float(self.local("changed at") or 0)
        self.sensor_since = float(self.local("sensor since") or 0)  # when its camera was last changed
        self.shipped_tried = (self.local(SHIPPED_TRIED) or b"").decode()

    def documents(self) -> Iterator[StoredDocument]:
        """In batches: all rows at once would double the memory, and an open cursor would hold a lock."""
        query, last = "SELECT rowid, * FROM documents WHERE rowid > ? ORDER BY rowid LIMIT 1000", 0
        while rows := self.db.execute(query, (last,)).fetchall():
            last = rows[-1][0]
            for _, kind, id, revision, sealed in rows:
                body = self.cipher.unseal(sealed, kind, id, revision).decode()
                yield StoredDocument(kind, id, revision, body)

    def document(self, id: str) -> StoredDocument | None:
        row = self.db.execute("SELECT kind, revision, sealed FROM documents WHERE id = ?", (id,)).fetchone()
        return row and StoredDocument(
            row[0], id, row[1], self.cipher.unseal(row[2], row[0], id, row[1]).decode()
        )

    def put_documents(self, documents: Iterable[StoredDocument]) -> None:
        rows = ((*label, self.cipher.seal(body.encode(), *label)) for *label, body in documents)
        self.db.executemany("INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?)", rows)

    def captures(self, credential: str | None = None) -> Iterator[Capture]:
        """One credential's, or all."""
        only = ("WHERE credential = ?", [credential]) if credential else ("", [])
        for *label, sealed in self.db.execute(f"SELECT * FROM captures {only[0]} ORDER BY rowid", only[1]):
            yield Capture._make([*label, self.cipher.unseal(sealed, "capture", *label)])

    def captured(self, door: str | None = None) -> set[str]:
        """The credentials that have captures here, or any that this door took."""
        only = ("WHERE door = ?", [door]) if door else ("", [])
        return {
            id for (id,) in self.db.execute(f"SELECT DISTINCT credential FROM captures {only[0]}", only[1])
        }

    def put_captures(self, captures: Iterable[Capture]) -> None:
        labelled = (
            ([id, credential, door, float(at)], frame) for id, credential, door, at, frame in captures
        )
        rows = ((*label, self.cipher.seal(frame, "capture", *label)) for label, frame in labelled)
        self.db.executemany("INSERT INTO captures VALUES (?, ?, ?, ?, ?)", rows)

    def erase_veins(self, credential: str) -> None:
        self.db.execute("DELETE FROM captures WHERE credential = ?", (credential,))
        self.db.execute("DELETE FROM templates WHERE credentials = ?", (credential,))
        self.db.execute("DELETE FROM heads WHERE instr(credentials, ?)", (credential,))

    def scrub(self) -> None:
        """Deleting zeroes a row, but not a copy that a page split left behind. Emptying a table does."""
        self.db.execute(f"CREATE TEMP TABLE kept {_DOCUMENT_COLUMNS}")  # alike, so SQLite copies rows whole
        self.db.execute("INSERT INTO kept SELECT * FROM documents")
        self.db.execute("DELETE FROM documents")
        self.db.execute("INSERT INTO documents SELECT * FROM kept")
        self.db.execute("DROP TABLE kept")

    def cache_keys(self, cache: Cache, stamp: str) -> set[str]:
        """A key is the ids of the credentials that the entry was made from, with spaces between."""
        keys = self.db.execute(f"SELECT credentials FROM {cache}")
        return {key for (key,) in keys} if self.local("stamp") == stamp.encode() else set()

    def cache_size(self, cache: Cache) -> int:
        return int(self.db.execute(f"SELECT count(*) FROM {cache}").fetchone()[0])

    def cached(self, cache: Cache, stamp: str, key: str) -> bytes | None:
        """None also for an entry that is damaged or has another stamp."""
        return self._cached_in(self.db, cache, stamp, key)

    def peek(self, cache: Cache, stamp: str, key: str) -> bytes | None:
        """As `cached`, but on any thread and with no transaction. It takes no lock, so it never waits.

        While the file is being written it may miss an entry. The seal keeps it from giving a wrong one.
        """
        unlocked = f"{self.path.absolute().as_uri()}?immutable=1"
        with suppress(sqlite3.Error), closing(sqlite3.connect(unlocked, uri=True)) as db:
            return self._cached_in(db, cache, stamp, key)
        return None

    def update_cache(
        self, cache: Cache, stamp: str, new: Iterable[tuple[str, bytes]], stale: Iterable[str]
    ) -> None:
        if self.local("stamp") != stamp.encode():
            self.db.execute("DELETE FROM templates")
            self.db.execute("DELETE FROM heads")
            self.set_local("stamp", stamp.encode())
        self.db.executemany(f"DELETE FROM {cache} WHERE credentials = ?", ((key,) for key in stale))
        rows = ((key, self.cipher.seal(data, cache, key, stamp)) for key, data in new)
        self.db.executemany(f"INSERT OR REPLACE INTO {cache} VALUES (?, ?)", rows)

    def local(self, name: str) -> bytes | None:
        """What belongs to this door alone. It is in no backup, and a restore keeps it."""
        row = self.db.execute("SELECT sealed FROM local WHERE name = ?", (name,)).fetchone()
        return self.cipher.unseal(row[0], "note of", name) if row else None

    def set_local(self, name: str, value: bytes) -> None:
        sealed = self.cipher.seal(value, "note of", name)
        self.db.execute("INSERT OR REPLACE INTO local VALUES (?, ?)", (name, sealed))

    def copy_local(self, source: "Store") -> None:
        """The stamp stays, since it describes this store's caches."""
        for (name,) in source.db.execute("SELECT name FROM local WHERE name != 'stamp'").fetchall():
            self.set_local(name, source.local(name) or b"")
        self.set_changed_at(source.changed_at())

    def lost(self, what: str) -> StoreError:
        return StoreError(f"{self.path} is damaged: it has lost {what}.")

    def _cached_in(self, db: sqlite3.Connection, cache: Cache, stamp: str, key: str) -> bytes | None:
        row = db.execute(f"SELECT sealed FROM {cache} WHERE credentials = ?", (key,)).fetchone()
        with suppress(StoreError):
            return (
                self.cipher.unseal(row[0], cache, key, stamp) if row and isinstance(row[0], bytes) else None
            )
        return None

    def _sealed_listing(self) -> object:
        return self.db.execute("SELECT sealed FROM setup WHERE part = 0").fetchone()

    def _version(self) -> int:
        return int(self.db.execute("PRAGMA data_version").fetchone()[0])
