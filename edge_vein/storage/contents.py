"""A state folder's contents as a stream of entries, which is what a backup holds and a migration makes."""

import json
import struct
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from edge_vein.storage.archive import Entry, damaged
from edge_vein.storage.cipher import Cipher
from edge_vein.storage.files import RECORDS_FILE, STORE_FILE
from edge_vein.storage.record_file import BATCH, RecordFile, Row
from edge_vein.storage.setup import Setup
from edge_vein.storage.store import Capture, Store, StoredDocument

_MALFORMED = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
    struct.error,
)


class About(NamedTuple):
    door: str  # whose the contents are
    made: float
    knows_ids: bool = True  # an older format's people are given new ones each time that it is read


def entry(kind: str, value: object, *more: bytes) -> Entry:
    return kind, [json.dumps(value).encode(), *more]


def contents_of(store: Store, records: Iterable[list[Row]]) -> Generator[Entry, None, None]:
    """The setup comes first. The rest may come in any order."""
    with store.transaction():
        store.read_setup()
        yield "setup", store.setup.pack()
        yield entry("about", About(store.door, time.time()))
        documents = store.documents()
        while batch := list(islice(documents, BATCH)):
            yield entry("documents", batch)
        for *label, frame in store.captures():
            yield entry("capture", label, frame)
    for rows in records:
        yield entry("records", [(row.id, row.door or store.door, *row[2:]) for row in rows])


def outline(entries: Iterator[Entry]) -> tuple[Setup, About, list[StoredDocument]]:
    """All but the frames and the records."""
    with well_formed():
        setup, abouts = Setup.unpack(next(entries)[1]), []
        documents: list[StoredDocument] = []
        for kind, parts in entries:
            if kind == "about":
                abouts.append(About(*json.loads(parts[0])))
            elif kind == "documents":
                documents += map(StoredDocument._make, json.loads(parts[0]))
        (about,) = abouts
        return setup, about, documents


def unpack_into(folder: Path, cipher: Cipher, door: str, entries: Iterator[Entry]) -> About:
    """Makes the store of that door in an empty staging folder and, if there are any, its records."""
    with well_formed(), ExitStack() as files:
        Store.create(folder / STORE_FILE, cipher, Setup.unpack(next(entries)[1]), door)
        store, records, abouts = files.enter_context(closing(Store(folder / STORE_FILE, cipher))), None, []
        store.db.execute("PRAGMA journal_mode = OFF")  # it is a draft until it is whole
        files.enter_context(store.transaction(writing=True))
        for kind, (first, *more) in entries:
            value = json.loads(first)
            if kind == "about":
                abouts.append(About(*value))
            elif kind == "documents":
                store.put_documents(map(StoredDocument._make, value))
            elif kind == "capture":
                store.put_captures([Capture._make([*value, *more])])
            elif kind == "records":
                if records is None:
                    RecordFile.create(folder / RECORDS_FILE)
                    records = files.enter_context(closing(RecordFile(folder / RECORDS_FILE)))
                    files.enter_context(records.transaction(writing=True))
                records.add(
                    [(Row(id, "" if at_door == door else at_door, *rest) for id, at_door, *rest in value)]
                )
            else:
                raise damaged()
        (about,) = abouts
        return about


@contextmanager
def well_formed() -> Iterator[None]:
    try:
        yield
    except (*_MALFORMED, StopIteration):
        raise damaged() from None
