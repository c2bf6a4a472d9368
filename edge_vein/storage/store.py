"""The store: one SQLite file with the sensor, the bundle and everyone enrolled."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path

from edge_vein.capture.sensor import Sensor
from edge_vein.errors import StoreBusy, StoreError, StoreReplaced
from edge_vein.inference.bundle import NETWORK, Bundle
from edge_vein.matching.gallery import Block, Identity
from edge_vein.storage import records
from edge_vein.storage.cipher import Cipher
from edge_vein.storage.files import written_whole

FORMAT = 1
_PATIENCE_SECONDS = 15
_SENSOR = "sensor.json"
_SCHEMA = f"""
PRAGMA journal_mode = OFF;  -- this is a draft until it is whole
PRAGMA user_version = {FORMAT};
CREATE TABLE files (name TEXT PRIMARY KEY, sealed BLOB NOT NULL);
CREATE TABLE identities (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    admin INTEGER NOT NULL,
    block INTEGER NOT NULL,
    sealed BLOB NOT NULL
);
CREATE TABLE frames (
    name TEXT NOT NULL REFERENCES identities (name) ON DELETE CASCADE,
    number INTEGER NOT NULL,
    sealed BLOB NOT NULL,
    PRIMARY KEY (name, number)
);
CREATE TABLE heads (block INTEGER PRIMARY KEY, sealed BLOB NOT NULL);
"""
# Not write-ahead logging: its log would keep a removed person's pages.
_PRAGMAS = "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA;"


class Store:
    @staticmethod
    def create(path: Path, cipher: Cipher, sensor: Sensor, bundle: Bundle) -> None:
        files = {**bundle.files, _SENSOR: sensor.model_dump_json().encode()}
        with written_whole(path) as draft, _explained(path), closing(sqlite3.connect(draft)) as db, db:
            db.executescript(_SCHEMA)
            sealed = [(name, cipher.seal(data, "file", name)) for name, data in files.items()]
            db.executemany("INSERT INTO files VALUES (?, ?)", sealed)

    def __init__(self, path: Path, cipher: Cipher) -> None:
        self._path, self._cipher = path, cipher
        self._opened_file = path.stat()
        self._seen_version: int | None = None
        with _explained(path):
            self._db = sqlite3.connect(
                path, timeout=_PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                self._db.executescript(_PRAGMAS)
                self.sensor, self.bundle = self._read_setup()
            except BaseException:
                self.close()
                raise
        self._model = hashlib.sha256(self.bundle.files[NETWORK]).hexdigest()

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self, *, writing: bool = False, patient: bool = True) -> Iterator[None]:
        """Every method below runs inside one."""
        with _explained(self._path), self._db:
            self._db.execute(f"PRAGMA busy_timeout = {1000 * _PATIENCE_SECONDS * patient}")
            self._db.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield

    def changed_elsewhere(self) -> bool:
        """Whether another connection has written since `blocks` last succeeded."""
        if not self._path.exists():
            raise StoreError(f"{self._path} has been deleted. Put it back.")
        if not os.path.samestat(self._path.stat(), self._opened_file):
            raise StoreReplaced(f"{self._path} was replaced while in use. Restart to open the new one.")
        return self._version() != self._seen_version

    def blocks(self) -> dict[int, Block]:
        heads = dict(self._db.execute("SELECT block, sealed FROM heads"))
        rows = self._db.execute("SELECT block, name, admin, sealed FROM identities ORDER BY block, id")
        blocks = {}
        for number, group in groupby(rows, key=lambda row: row[0]):
            members = [self._identity(name, bool(admin), sealed) for _, name, admin, sealed in group]
            head = self._cipher.unseal(heads.get(number, b""), *_head_label(number, members))
            blocks[number] = Block(members, records.unpack_head(head, len(members)))
        self._seen_version = self._version()
        return blocks

    def frames(self, name: str) -> list[bytes]:
        """An identity's enrolment frames, as JPEG."""
        rows = self._db.execute("SELECT number, sealed FROM frames WHERE name = ? ORDER BY number", (name,))
        return [self._cipher.unseal(sealed, "frame of", name, number) for number, sealed in rows]

    def add(self, identity: Identity, block: int, frames: Sequence[bytes]) -> None:
        name, admin = identity.name, identity.admin
        sealed = self._cipher.seal(records.pack_templates(identity.templates), *self._label(name, admin))
        self._db.execute("INSERT INTO identities VALUES (NULL, ?, ?, ?, ?)", (name, admin, block, sealed))
        rows = [(name, n, self._cipher.seal(frame, "frame of", name, n)) for n, frame in enumerate(frames)]
        self._db.executemany("INSERT INTO frames VALUES (?, ?, ?)", rows)

    def remove(self, name: str) -> None:
        self._db.execute("DELETE FROM identities WHERE name = ?", (name,))

    def set_head(self, number: int, block: Block | None) -> None:
        self._db.execute("DELETE FROM heads WHERE block = ?", (number,))
        if block:
            sealed = self._cipher.seal(records.pack_head(block.head), *_head_label(number, block.members))
            self._db.execute("INSERT INTO heads VALUES (?, ?)", (number, sealed))

    def _read_setup(self) -> tuple[Sensor, Bundle]:
        (found,) = self._db.execute("PRAGMA user_version").fetchone()
        if found != FORMAT:
            cause = (
                "a later release wrote it. Upgrade Edge Vein" if found > FORMAT else "it is empty or damaged"
            )
            raise StoreError(f"{self._path} has format {found}, not {FORMAT}: {cause}.")
        rows = self._db.execute("SELECT name, sealed FROM files")
        files = {name: self._cipher.unseal(sealed, "file", name) for name, sealed in rows}
        try:
            return Sensor.model_validate_json(files.pop(_SENSOR)), Bundle.from_files(files)
        except KeyError as error:
            raise StoreError(f"{self._path} is damaged: it has lost {error}.") from None

    def _version(self) -> int:
        return int(self._db.execute("PRAGMA data_version").fetchone()[0])

    def _identity(self, name: str, admin: bool, sealed: bytes) -> Identity:
        return Identity(
            name, records.unpack_templates(self._cipher.unseal(sealed, *self._label(name, admin))), admin
        )

    def _label(self, name: str, admin: bool) -> tuple[object, ...]:
        return "template of", name, admin, self._model


def _head_label(number: int, members: Sequence[Identity]) -> tuple[object, ...]:
    return "block", number, [member.name for member in members]


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        kind = StoreBusy if "database is locked" in str(error) else StoreError
        raise kind(f"{path}: {error}.") from None
