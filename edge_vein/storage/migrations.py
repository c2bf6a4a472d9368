"""The only code that knows stores 1 to 3, backups 1 and 2, and records 1, in all of which names were keys.

An old store is read as the entries of an old backup, so one function brings both up to date. Their templates
are dropped, and made again from the frames.
"""

import hashlib
import json
import logging
import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain, count
from pathlib import Path
from typing import Any

from edge_vein.capture.sensor import Sensor
from edge_vein.errors import StoreBusy, StoreError
from edge_vein.progress import progress
from edge_vein.storage import staging
from edge_vein.storage.archive import Entry, damaged
from edge_vein.storage.cipher import NONCE_BYTES, Cipher
from edge_vein.storage.contents import About, entry, unpack_into
from edge_vein.storage.database import Database
from edge_vein.storage.files import RECORDS_FILE, STORE_FILE
from edge_vein.storage.record_file import BATCH, RecordFile, Row, record_id
from edge_vein.storage.setup import Setup, was_shipped
from edge_vein.storage.store import FORMAT, StoredDocument, door_document, new_id

_ERASED = "(erased)"
_PREVIOUS = "previous/"
log = logging.getLogger("edge-vein")


def migrate(state: Path, cipher: Cipher) -> None:
    """Does nothing unless the store has an earlier format. A kill leaves the old files or the new."""
    if not _is_old(state / STORE_FILE, FORMAT):
        return
    with staging.staging_in(state) as folder, closing(Database(state / STORE_FILE)) as old, old.frozen():
        if old.format() == FORMAT:  # another process got here first
            return
        door, changed_at = new_id(), old.path.stat().st_mtime
        records = (entry("records", rows) for rows in _salvaged(state / RECORDS_FILE, _old_records))
        entries = chain(_store_entries(old, cipher), [entry("time", time.time())], records)
        unpack_into(folder, cipher, door, _upgraded(entries, door))
        os.utime(folder / STORE_FILE, (changed_at, changed_at))  # by which a wrong clock is noticed
        staging.commit(state)
    log.info("%s now has format %d.", state / STORE_FILE, FORMAT)


def current_entries(entries: Iterator[Entry]) -> Iterator[Entry]:
    """A backup of any format, as one of the present format."""
    kind, parts = next(entries, ("", []))
    if kind != "setup":
        raise damaged()
    entries = chain([(kind, parts)], entries)
    if not parts or not parts[0].startswith(b"["):
        return entries
    door = new_id()
    return chain(_upgraded(entries, door), [entry("documents", [door_document(door, "an earlier backup")])])


def readable_records(path: Path, id_of: Callable[[str], str]) -> Iterator[list[Row]]:
    """Of any format, since a store that was lost or damaged left its records unmigrated."""

    def read(path: Path) -> Iterator[list[Row]]:
        if _is_old(path, 2):
            yield from _numbered(_old_records(path), "", id_of)
        else:
            with closing(RecordFile(path)) as records:
                yield from records.as_written()

    return _salvaged(path, read)


def _salvaged(path: Path, read: Callable[[Path], Iterator[list[Any]]]) -> Iterator[list[Any]]:
    """As far as they go. The first batch is empty, so that a file with no records still has a successor."""
    try:
        if path.exists():
            yield []
            yield from read(path)
    except StoreBusy:
        raise
    except StoreError as error:
        log.warning("Some of the records that were here are lost: %s", error)


def _is_old(path: Path, present: int) -> bool:
    with closing(Database(path)) as database:
        return 0 < database.format() < present


def _store_entries(old: Database, cipher: Cipher) -> Iterator[Entry]:
    with old.transaction():  # so that an error names this file
        yield from _old_rows(old, cipher)


def _old_rows(old: Database, cipher: Cipher) -> Iterator[Entry]:
    def unseal(sealed: bytes, *label: object) -> bytes:
        return cipher.unseal(sealed[NONCE_BYTES:] + sealed[:NONCE_BYTES], *label)  # the nonce came first

    files = {name: unseal(data, "file", name) for name, data in old.db.execute("SELECT * FROM files")}
    if lost := {"sensor.json", "manifest.json", "model.int8.onnx"} - files.keys():
        raise StoreError(f"{old.path} is damaged: it has lost {min(lost)}.")
    yield entry("setup", list(files), *files.values())
    owners, model = {}, hashlib.sha256(files["model.int8.onnx"]).hexdigest()
    for name, sealed in old.db.execute("SELECT * FROM people") if old.format() > 1 else ():
        person = unseal(sealed, "record of", name)
        owners.update({finger["identity"]: [name] for finger in json.loads(person)["fingers"]})
        yield "person", [person]
    (total,) = old.db.execute("SELECT count(*) FROM identities").fetchone()
    rows = old.db.execute("SELECT name, admin, sealed FROM identities ORDER BY id")
    for name, admin, sealed in progress(rows, "Upgrading the store", total):
        # Its seal proves the role and the owner. A lost record must not make a person without limits.
        unseal(sealed, "template of", name, bool(admin), model, *owners.pop(name, ()))
        frames = []
        for n, frame in old.db.execute(
            "SELECT number, sealed FROM frames WHERE name = ? ORDER BY 1", (name,)
        ):
            with suppress(StoreError):  # the door has worked without it, and the other frames will do
                frames.append(unseal(frame, "frame of", name, n))
        yield entry("finger", [name, admin], b"", *frames)
    if owners:
        raise StoreError(f"{old.path} is damaged: it has lost the template of {min(owners)}.")


def _old_records(path: Path) -> Iterator[list[Any]]:
    with closing(Database(path)) as old, old.transaction():
        old.check_format(1)
        names = {None: None} | dict(old.db.execute("SELECT id, name FROM names"))
        (total,) = old.db.execute("SELECT count(*) FROM records").fetchone()
        rows = old.db.execute("SELECT at, kind, person, detail, actor, via FROM records ORDER BY id")
        for _ in progress(range(0, total, BATCH), "Upgrading the records, in thousands", -(-total // BATCH)):
            yield [
                (at, kind, names.get(person, _ERASED), detail, names.get(actor, _ERASED), via)
                for at, kind, person, detail, actor, via in rows.fetchmany(BATCH)
            ]


def _upgraded(entries: Iterator[Entry], door: str) -> Iterator[Entry]:
    names, *parts = next(entries)[1]
    yield "setup", (setup := _setup(dict(zip(json.loads(names), parts, strict=True)))).pack()
    people: dict[str, dict[str, Any]] = {}  # by name
    owners: dict[str, tuple[str, dict[str, Any]]] = {}  # by identity: its owner's name, and its details
    fingers = []
    for kind, (first, *more) in entries:
        if kind == "person":
            person = json.loads(first)
            owners.update({finger["identity"]: (person["name"], finger) for finger in person.pop("fingers")})
            people[person["name"]] = person | {"id": new_id()}
        elif kind == "finger":
            (identity, admin, *_), frames = json.loads(first), more[1:]
            if identity not in owners:  # it was a person of that name, with no limits
                people[identity] = {
                    "id": new_id(),
                    "name": identity,
                    "role": "administrator" if admin else "member",
                }
            # The same each time, so that a restore can tell which fingers a backup shares with the store.
            id = hashlib.sha256(b"".join([identity.encode(), *frames])).hexdigest()[:16]
            fingers.append((id, identity, *owners.get(identity, (identity, {}))))
            for frame in frames:
                yield entry("capture", [new_id(), id, door, 0], frame)
        elif kind == "time":  # only records follow
            yield entry("about", About(door, json.loads(first), knows_ids=False))
            break
        elif kind != "head":
            raise damaged()
    documents = [_document("person", person) for person in people.values()]
    yield entry("documents", documents + list(_credentials(fingers, people, setup.sensor)))
    former: dict[str, str] = {}

    def id_of(name: str) -> str:
        return people[name]["id"] if name in people else former.setdefault(name, new_id())

    for rows in _numbered((json.loads(rows) for _, (rows,) in entries), door, id_of):
        yield entry("records", rows)
    gone = ({"id": id, "name": name, "at": time.time()} for name, id in former.items())
    yield entry("documents", [_document("tombstone", fields) for fields in gone])


def _setup(files: dict[str, bytes]) -> Setup:
    sensor = Sensor.model_validate_json(files.pop("sensor.json"))
    previous = {
        name.removeprefix(_PREVIOUS): files.pop(name) for name in list(files) if name.startswith(_PREVIOUS)
    }
    model, earlier = ({} if was_shipped(bundle) else bundle for bundle in (files, previous))
    return Setup(sensor, model, earlier if previous else None)


def _credentials(
    fingers: list[Any], people: dict[str, dict[str, Any]], sensor: Sensor
) -> Iterator[StoredDocument]:
    """`ada (2)` keeps its number, unless that would now name another finger or a person."""
    taken = set()
    for id, identity, owner, details in fingers:
        suffix = None if identity == owner else re.search(r" \(([2-9]|[1-9][0-9])\)$", identity)
        numbers = chain([int(suffix[1]) if suffix else 1], count(2))
        number = next(
            n for n in numbers if (owner, n) not in taken and (n == 1 or f"{owner} ({n})" not in people)
        )
        taken.add((owner, number))
        kept = {key: details[key] for key in ("label", "duress") if key in details}
        fields = {"id": id, "person": people[owner]["id"], "kind": sensor.part, "number": number, **kept}
        yield _document("credential", fields | {"sensor": sensor.model_dump(), "same_as": None})


def _numbered(batches: Iterable[list[Any]], door: str, id_of: Callable[[str], str]) -> Iterator[list[Row]]:
    """A record gets the same id each time, so that a restore does not add it twice."""
    repeats: Counter[object] = Counter()
    for batch in batches:
        rows = []
        for at, kind, person, detail, actor, via in batch:
            if (at, kind) not in repeats and len(repeats) > BATCH:
                repeats.clear()
            repeats[at, kind] += 1
            id = record_id(at, hashlib.sha256(repr((at, kind, repeats[at, kind])).encode()).hexdigest())
            person, actor = (name and (name if name == _ERASED else id_of(name)) for name in (person, actor))
            rows.append(Row(id, door, at, kind, person, detail, actor, via))
        yield rows


def _document(kind: str, fields: dict[str, Any]) -> StoredDocument:
    return StoredDocument(kind, fields["id"], 1, json.dumps(fields | {"revision": 1}))
