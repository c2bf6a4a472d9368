"""The store: one SQLite file with the sensor, the bundle and everyone enrolled."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from itertools import groupby
from pathlib import Path

from pydantic import TypeAdapter

from edge_vein.capture.sensor import Sensor
from edge_vein.errors import StoreError, StoreReplaced, VeinError
from edge_vein.inference.bundle import MANIFEST, NETWORK, Bundle
from edge_vein.matching.block import Block, Identity
from edge_vein.people.person import Person, owners_among
from edge_vein.storage import records
from edge_vein.storage.cipher import Cipher
from edge_vein.storage.database import Database
from edge_vein.storage.files import written_whole

FORMAT = 3
PERSON = TypeAdapter(Person)
_SENSOR = "sensor.json"
_PREVIOUS = "previous/"
_FORMAT_1 = """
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
CREATE TABLE heads (block INTEGER PRIMARY KEY, sealed BLOB NOT NULL)
"""
# A later format comes with the first write that needs it, so an undone upgrade can still read the store.
# Format 3 has the same tables, and keeps levels with each head.
_FORMAT_2 = "CREATE TABLE people (name TEXT PRIMARY KEY, sealed BLOB NOT NULL)"


def setup_files(sensor: Sensor, bundle: Bundle) -> dict[str, bytes]:
    return {**bundle.files, _SENSOR: sensor.model_dump_json().encode()}


class Store(Database):
    """Every method runs inside a `transaction`. An `owner` is the person whose record names an identity."""

    @staticmethod
    def create(path: Path, cipher: Cipher, files: Mapping[str, bytes]) -> None:
        with written_whole(path) as draft, closing(Database(draft)) as new:
            new.db.execute("PRAGMA journal_mode = OFF")  # this is a draft until it is whole
            with new.transaction(writing=True):
                new.extend(_FORMAT_1, 1)
                _put_files(new, cipher, files)

    def __init__(self, path: Path, cipher: Cipher) -> None:
        self._cipher = cipher
        self._opened_file = path.stat()
        self._seen_version: int | None = None
        super().__init__(path)
        try:
            with self.transaction():
                self._check_format(FORMAT)
                self._read_setup()
        except BaseException:
            self.close()
            raise

    @cached_property
    def bundle(self) -> Bundle:
        """Read on first use, so that a store whose bundle this release cannot run can be given another."""
        try:
            return Bundle.from_files(self._bundle_files)
        except KeyError as error:
            raise self._lost(error) from None
        except VeinError as error:
            raise StoreError(
                f"{self.path}: {error} To keep everyone, run: edge-vein model --shipped"
            ) from None

    def holds(self, bundle: Bundle) -> bool:
        return bundle.files == self._bundle_files

    def previous_bundle(self) -> Bundle | None:
        """The one before the last change of model."""
        files = self.files().items()
        kept = {name.removeprefix(_PREVIOUS): data for name, data in files if name.startswith(_PREVIOUS)}
        return Bundle.from_files(kept) if kept else None

    def files(self) -> dict[str, bytes]:
        rows = self.db.execute("SELECT name, sealed FROM files")
        return {name: self._cipher.unseal(sealed, "file", name) for name, sealed in rows}

    def set_bundle(self, bundle: Bundle) -> None:
        """Every identity must then be rewritten, in the same transaction."""
        previous = {_PREVIOUS + name: data for name, data in self._bundle_files.items()}
        self.db.execute("DELETE FROM files")
        _put_files(self, self._cipher, setup_files(self.sensor, bundle) | previous)
        self._read_setup()
        self.bundle = bundle

    def changed_elsewhere(self) -> bool:
        """Whether another connection has written since `mark_seen`."""
        if not self.path.exists():
            raise StoreError(f"{self.path} has been deleted. Put it back.")
        if not os.path.samestat(self.path.stat(), self._opened_file):
            raise StoreReplaced(f"{self.path} was replaced while in use. Restart to open the new one.")
        changed = self._version() != self._seen_version
        if changed and self._sealed_manifest() != self._opened_manifest:
            raise StoreReplaced(f"The model in {self.path} was changed while in use. Restart to open it.")
        return changed

    def mark_seen(self) -> None:
        self._seen_version = self._version()

    def people(self) -> dict[str, Person]:
        """Those with a record. `Person.implied_by` gives the others."""
        rows = self.db.execute("SELECT name, sealed FROM people") if self._format() > 1 else ()
        return {
            name: PERSON.validate_json(self._cipher.unseal(data, "record of", name)) for name, data in rows
        }

    def blocks(self, people: Mapping[str, Person]) -> Iterator[tuple[int, Block]]:
        """One at a time, so that a backup needs little memory."""
        owners = owners_among(people)
        rows = self.db.execute("SELECT block, name, admin FROM identities ORDER BY block, id").fetchall()
        if lost := owners.keys() - {name for _, name, _ in rows}:
            raise self._lost(f"the template of {min(lost)}")
        for number, group in groupby(rows, key=lambda row: row[0]):
            members = [self._identity(name, bool(admin), owners.get(name)) for _, name, admin in group]
            sealed = self.db.execute("SELECT sealed FROM heads WHERE block = ?", (number,)).fetchone()
            head = self._cipher.unseal(sealed[0] if sealed else b"", *_head_label(number, members))
            yield number, Block(members, records.unpack_fit(head, members))

    def names(self) -> list[str]:
        return [name for (name,) in self.db.execute("SELECT name FROM identities")]

    def serials(self) -> dict[str, int]:
        """They rise in the order of enrolment."""
        return dict(self.db.execute("SELECT name, id FROM identities"))

    def newest(self, count: int) -> list[str]:
        return [
            name
            for (name,) in self.db.execute("SELECT name FROM identities ORDER BY id DESC LIMIT ?", (count,))
        ]

    def frames(self, name: str) -> list[bytes]:
        """An identity's enrolment frames, as JPEG."""
        rows = self.db.execute("SELECT number, sealed FROM frames WHERE name = ? ORDER BY number", (name,))
        return [self._cipher.unseal(sealed, "frame of", name, number) for number, sealed in rows]

    def add(
        self,
        identity: Identity,
        owner: str | None,
        block: int,
        frames: Sequence[bytes],
        serial: int | None = None,
    ) -> None:
        """Without a serial number, it becomes the newest."""
        name, sealed = identity.name, self._sealed(identity, owner)
        row = (serial, name, identity.admin, block, sealed)
        self.db.execute("INSERT INTO identities VALUES (?, ?, ?, ?, ?)", row)
        rows = [(name, n, self._cipher.seal(frame, "frame of", name, n)) for n, frame in enumerate(frames)]
        self.db.executemany("INSERT INTO frames VALUES (?, ?, ?)", rows)

    def rewrite(self, identity: Identity, owner: str | None) -> None:
        row = (identity.admin, self._sealed(identity, owner), identity.name)
        self.db.execute("UPDATE identities SET admin = ?, sealed = ? WHERE name = ?", row)

    def remove(self, name: str) -> None:
        self.db.execute("DELETE FROM identities WHERE name = ?", (name,))

    def set_head(self, number: int, block: Block | None) -> None:
        self.db.execute("DELETE FROM heads WHERE block = ?", (number,))
        if block:
            self._need_format(3)
            sealed = self._cipher.seal(records.pack_fit(block.fit), *_head_label(number, block.members))
            self.db.execute("INSERT INTO heads VALUES (?, ?)", (number, sealed))

    def put_person(self, person: Person) -> None:
        self._need_format(2)
        sealed = self._cipher.seal(PERSON.dump_json(person), "record of", person.name)
        self.db.execute("INSERT OR REPLACE INTO people VALUES (?, ?)", (person.name, sealed))

    def remove_person(self, name: str) -> None:
        self.db.execute("DELETE FROM people WHERE name = ?", (name,))

    def scrub(self) -> None:
        """Deleting zeroes a row, but not a copy of its name that a split of an index page left behind."""
        self.db.execute("REINDEX")

    def _need_format(self, needed: int) -> None:
        if (found := self._format()) < needed:
            self.extend(_FORMAT_2 if found == 1 else "", needed)

    def _read_setup(self) -> None:
        files = self.files()
        self.model_changed = any(name.startswith(_PREVIOUS) for name in files)
        try:
            self.sensor = Sensor.model_validate_json(files.pop(_SENSOR))
            self._model = hashlib.sha256(files[NETWORK]).hexdigest()
        except KeyError as error:
            raise self._lost(error) from None
        self._bundle_files = {name: data for name, data in files.items() if not name.startswith(_PREVIOUS)}
        self._opened_manifest = self._sealed_manifest()

    def _sealed_manifest(self) -> object:
        return self.db.execute("SELECT sealed FROM files WHERE name = ?", (MANIFEST,)).fetchone()

    def _lost(self, what: object) -> StoreError:
        return StoreError(f"{self.path} is damaged: it has lost {what}.")

    def _version(self) -> int:
        return int(self.db.execute("PRAGMA data_version").fetchone()[0])

    def _identity(self, name: str, admin: bool, owner: str | None) -> Identity:
        (sealed,) = self.db.execute("SELECT sealed FROM identities WHERE name = ?", (name,)).fetchone()
        packed = self._cipher.unseal(sealed, *self._label(name, admin, owner))
        return Identity(name, records.unpack_templates(packed), admin)

    def _sealed(self, identity: Identity, owner: str | None) -> bytes:
        packed = records.pack_templates(identity.templates)
        return self._cipher.seal(packed, *self._label(identity.name, identity.admin, owner))

    def _label(self, name: str, admin: bool, owner: str | None) -> tuple[object, ...]:
        """With the owner in it, a lost record is a fault, not a person without limits."""
        return "template of", name, admin, self._model, *([owner] if owner else [])


def _put_files(database: Database, cipher: Cipher, files: Mapping[str, bytes]) -> None:
    sealed = ((name, cipher.seal(data, "file", name)) for name, data in files.items())
    database.db.executemany("INSERT INTO files VALUES (?, ?)", sealed)


def _head_label(number: int, members: Sequence[Identity]) -> tuple[object, ...]:
    return "block", number, [member.name for member in members]
