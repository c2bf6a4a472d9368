"""The site's documents in the database, and the chain of changes that vouches for them."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from edge_vein.directory.documents import KINDS, Document, Tombstone, parse
from edge_vein.errors import StoreError
from edge_vein.site.database import HOLD_SECONDS, Database
from edge_vein.site.keys import KeyRing, unsealed
from edge_vein.storage.store import StoredDocument, new_id

# It rises only when a door of the release before would let in someone whom a change keeps out.
FORMAT = 1
CHANNEL = "edge_vein"
ALTERED = "Something in the site's database was altered or deleted."
LATER_RELEASE = "A later release has made a change that this one cannot follow. Upgrade this door."
SPARE_CHANGES = 1000  # kept beyond one for each document, so that a small site is seldom written anew
_ROWS_A_SECOND = 200  # the slowest link that is waited for


class Position(NamedTuple):
    revision: int = 0
    mark: str = ""  # random, so that it tells a change from the one that took its number after a restore


@dataclass
class Update:
    position: Position
    documents: list[Document] = field(default_factory=list)
    whole: bool = False  # it is all that the database holds, and not only what is new
    put_back: bool = False  # the database has lost changes that this door has seen
    void: bool = False  # it holds nothing under the present key, so it must be written anew
    flaw: str = ""  # why it cannot be trusted to be complete


def tip(database: Database) -> tuple[Position, str]:
    """The latest change, and the id of its key."""
    rows = database.rows("SELECT revision, mark, key FROM changes ORDER BY revision DESC LIMIT 1")
    return (Position(*rows[0][:2]), rows[0][2]) if rows else (Position(), "")


def read(database: Database, ring: KeyRing, since: Position) -> Update:
    """In a transaction that reads one moment, or that holds the counter."""
    latest, key = tip(database)
    if key != ring.id:  # a revoked door knows the earlier keys, so nothing under them is believed
        return Update(latest, whole=True, put_back=bool(since.revision), void=True)
    if latest == since:
        return Update(since)
    known = database.value("SELECT mark FROM changes WHERE revision = %s", since.revision) == since.mark
    start = since if known else Position()
    query = "SELECT revision, mark, sealed FROM changes WHERE revision > %s ORDER BY revision"
    patience = min(max(latest.revision - start.revision, 0) / _ROWS_A_SECOND, 600)
    changes = database.rows(query, start.revision, extra_seconds=patience)
    update = Update(latest, whole=not known, flaw="" if changes else ALTERED)
    update.put_back = not known and bool(changes) and changes[0][0] <= since.revision
    expected: dict[str, Position] = {}
    previous = start.mark
    for revision, mark, sealed in changes:
        change = json.loads(unsealed(ring.cipher, sealed, "change", revision, mark) or "{}")
        if change.get("previous") != previous:
            update.flaw = ALTERED
        elif change["format"] > FORMAT:
            update.flaw = update.flaw or LATER_RELEASE
        expected |= dict.fromkeys(change.get("ids", ()), Position(revision, mark))
        previous = mark
    query = "SELECT id, kind, sealed FROM documents WHERE revision > %s"
    for id, kind, sealed in database.rows(
        query, start.revision, extra_seconds=len(expected) / _ROWS_A_SECOND
    ):
        if id in expected and (body := unsealed(ring.cipher, sealed, kind, id, *expected[id])):
            del expected[id]
            try:
                if kind in KINDS:  # a later release's own kinds are read once this door has that release
                    update.documents.append(parse(StoredDocument(kind, id, 0, body.decode())))
            except StoreError:
                update.flaw = update.flaw or LATER_RELEASE
    if expected:
        update.flaw = ALTERED
    return update


def has_long_history(database: Database, documents: int) -> bool:
    """Unless a later release has added kinds of document, which this one could not write anew."""
    changes = database.value("SELECT max(revision) - min(revision) FROM changes") or 0
    unknown = "SELECT 1 FROM documents WHERE kind != ALL(%s) LIMIT 1"
    return changes > SPARE_CHANGES + documents and not database.rows(unknown, list(KINDS))


def take_counter(database: Database, rows: int) -> None:
    """Until the transaction ends, no other door can write. `rows` is how many this one expects to."""
    database.rows(f"SET LOCAL idle_in_transaction_session_timeout = '{HOLD_SECONDS + rows // 500}s'")
    database.rows("SELECT revision FROM counter FOR UPDATE", extra_seconds=HOLD_SECONDS)


def write(
    database: Database, ring: KeyRing, after: Position, documents: Collection[Document], anew: bool = False
) -> Position:
    """With the counter held. With `anew`, the documents take the place of all that the database has."""
    patience = len(documents) / _ROWS_A_SECOND
    query = "UPDATE counter SET revision = greatest(revision, %s) + 1 RETURNING revision"
    position = Position(database.value(query, after.revision), new_id())
    ids = [document.id for document in documents]
    change = json.dumps({"format": FORMAT, "previous": "" if anew else after.mark, "ids": ids})
    if anew:
        database.rows("DELETE FROM changes; DELETE FROM documents", extra_seconds=patience)
    sealed = ring.cipher.seal(change.encode(), "change", *position)
    database.rows("INSERT INTO changes VALUES (%s, %s, %s, %s)", *position, ring.id, sealed)
    database.rows(
        """INSERT INTO documents SELECT id, kind, %s, sealed
        FROM unnest(%b::text[], %b::text[], %b::bytea[]) AS given (id, kind, sealed) ON CONFLICT (id)
        DO UPDATE SET kind = excluded.kind, revision = excluded.revision, sealed = excluded.sealed""",
        position.revision,
        ids,
        [document.KIND for document in documents],
        [ring.cipher.seal(d.model_dump_json().encode(), d.KIND, d.id, *position) for d in documents],
        extra_seconds=patience,
    )
    if gone := [document.id for document in documents if isinstance(document, Tombstone)]:
        database.rows("DELETE FROM frames WHERE credential = ANY(%s)", gone, extra_seconds=patience)
    database.rows(f"NOTIFY {CHANNEL}")
    return position
