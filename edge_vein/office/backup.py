"""What a backup holds, and how a state folder is built from one. It never holds the device's key."""

import json
import logging
import struct
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import IO

from edge_vein.errors import StoreBusy, StoreError, VeinError
from edge_vein.inference.bundle import Bundle
from edge_vein.matching.block import Block, Identity
from edge_vein.office.archive import ArchiveWriter, Entry, damaged, read_archive
from edge_vein.office.logbook import Logbook, Row
from edge_vein.people import rules
from edge_vein.people.person import Person, owners_among
from edge_vein.storage import records
from edge_vein.storage.cipher import Cipher
from edge_vein.storage.files import hand_over, locked
from edge_vein.storage.reencode import Reencoding
from edge_vein.storage.state import RECORDS_FILE, RESTORING, STORE_FILE, end_restore, replace_database
from edge_vein.storage.store import PERSON, Store

_MALFORMED = (ArithmeticError, LookupError, RecursionError, TypeError, ValueError, struct.error)
log = logging.getLogger("edge-vein")


def write_backup(store: Store, logged: Iterable[list[Row]], file: IO[bytes], passphrase: str) -> int:
    """Returns how many identities it holds."""
    archive, identities = ArchiveWriter(file, passphrase), 0
    with store.transaction():
        files, people, serials = store.files(), store.people(), store.serials()
        archive.write("setup", _json(list(files)), *files.values())
        for person in people.values():
            archive.write("person", PERSON.dump_json(person))
        for number, block in store.blocks(people):
            for member in block.members:
                packed = records.pack_templates(member.templates)
                about = _json([member.name, member.admin, number, serials[member.name]])
                archive.write("finger", about, packed, *store.frames(member.name))
            archive.write("head", _json(number), records.pack_fit(block.fit))
            identities += len(block.members)
    archive.write("time", _json(time.time()))
    for rows in logged:
        archive.write("records", _json(rows))
    archive.finish()
    return identities


class Restore:
    """A backup, unpacked under this device's key in a staging folder. Nothing changes until `commit`."""

    def __init__(self, state: Path, key_file: Path, entries: Iterator[Entry]) -> None:
        self._state, self._staging, self._key_file = state, state / RESTORING, key_file
        self._cipher = Cipher.load(key_file) if key_file.exists() else Cipher()
        _, (names, *files) = next(entries)
        self._staging.mkdir(0o700)
        hand_over(state, self._staging)
        Store.create(
            self._staging / STORE_FILE, self._cipher, dict(zip(json.loads(names), files, strict=True))
        )
        with closing(Store(self._staging / STORE_FILE, self._cipher)) as store:
            store.db.execute("PRAGMA journal_mode = OFF")  # it is a draft until it is whole
            with store.transaction(writing=True):
                _fill(store, entries)
                self._people = store.people()
                self.identities = {m.name for _, block in store.blocks(self._people) for m in block.members}
            self.sensor, self.bundle = store.sensor, _usable_bundle(store)
            self.model_changed = store.model_changed
        if first := next(entries, None):
            Logbook.create(self._staging / RECORDS_FILE)
            with closing(Logbook(self._staging / RECORDS_FILE)) as logbook:
                logbook.add(json.loads(rows) for _, (rows,) in chain([first], entries))

    def commit(self, replace: bool) -> None:
        """Unless told to replace the store, it refuses to lose anyone."""
        with ExitStack() as held:
            if (self._state / STORE_FILE).exists():
                try:
                    old = held.enter_context(closing(Store(self._state / STORE_FILE, self._cipher)))
                    held.enter_context(old.transaction(writing=True))  # no one may write to it from now on
                    danger = self._loss(old)
                except StoreError as error:
                    danger = f"The store that is here cannot be read. {error}"
                if danger and not replace:
                    raise VeinError(
                        f"{danger} Nothing was changed. To restore anyway, choose replace (--replace)."
                    )
            self._keep_own_records()
            hand_over(self._state, *self._staging.iterdir())
            if not self._key_file.exists():
                self._cipher.save(self._key_file)
                hand_over(self._state, self._key_file)
            replace_database(self._staging / STORE_FILE, self._state / STORE_FILE)
        end_restore(self._state)

    def _loss(self, old: Store) -> str | None:
        people = old.people()
        if lost := sorted({*old.names(), *people} - self.identities - self._people.keys()):
            return f"{len(lost)} here, such as {lost[0]}, are not in the backup."
        if _has_login(people) and not _has_login(self._people):
            return "No one in the backup can log in to the console."
        return None

    def _keep_own_records(self) -> None:
        """Neither yesterday's backup nor another door's may wipe out what happened here."""
        own, restored = self._state / RECORDS_FILE, self._staging / RECORDS_FILE
        if own.exists() and restored.exists():
            with closing(Logbook(restored)) as new:
                new.merge(_readable(own))


@contextmanager
def staged(state: Path, key_file: Path, file: IO[bytes], passphrase: str) -> Iterator[Restore]:
    entries = read_archive(file, passphrase)
    with _well_formed():
        first = next(entries)  # a wrong passphrase ends here, before any folder is made
    new = not state.exists()
    state.mkdir(0o700, parents=True, exist_ok=True)
    with locked(state):
        try:
            end_restore(state)
            with _well_formed():
                restore = Restore(state, key_file, chain([first], entries))
            yield restore
        finally:
            end_restore(state)
            if new:
                with suppress(OSError):  # it is empty only after a failure
                    state.rmdir()


def _has_login(people: dict[str, Person]) -> bool:
    return any(rules.may_log_in(person, datetime.now()) for person in people.values())


def _readable(path: Path) -> Iterator[list[Row]]:
    """As far as they go: their damage may be the reason for this restore."""
    try:
        with closing(Logbook(path)) as logbook:
            yield from logbook.as_written()
    except StoreBusy:
        raise
    except StoreError as error:
        log.warning("Some of the records that were here are lost: %s", error)


def _fill(store: Store, entries: Iterator[Entry]) -> None:
    owners: dict[str, str] = {}
    members: list[Identity] = []
    for entry in entries:
        match entry:
            case "person", [data]:
                person: Person = PERSON.validate_json(data)
                store.put_person(person)
                owners.update(owners_among({person.name: person}))
            case "finger", [about, packed, *frames]:
                name, admin, block, *serial = json.loads(about)  # format 1 has no serial
                members.append(Identity(name, records.unpack_templates(packed), admin))
                store.add(members[-1], owners.get(name), block, frames, *serial)
            case "head", [block, head]:
                store.set_head(json.loads(block), Block(members, records.unpack_fit(head, members)))
                members = []
            case "time", _:  # only records follow
                return
            case _:
                break
    raise damaged()


def _usable_bundle(store: Store) -> Bundle:
    """An old backup must stay of use after a release has stopped running its bundle."""
    try:
        return store.bundle
    except StoreError:
        log.warning(
            "This release cannot run the backup's model, so everyone is encoded with the shipped one."
        )
        Reencoding(store, Bundle.load()).commit()
        return store.bundle


@contextmanager
def _well_formed() -> Iterator[None]:
    try:
        yield
    except (*_MALFORMED, StopIteration):
        raise damaged() from None


def _json(value: object) -> bytes:
    return json.dumps(value).encode()
