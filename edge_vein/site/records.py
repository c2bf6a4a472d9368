"""Sends this door's records to the database, and brings the other doors' here."""

import json
import logging
from typing import NamedTuple

from edge_vein.site.database import Database
from edge_vein.site.keys import KeyRing, unsealed
from edge_vein.storage.record_file import BATCH, RecordFile, Row

_LATEST = 2.0**37  # of the times that PostgreSQL is asked to hold
log = logging.getLogger("edge-vein")


# If a record that one of these names is gone, others may be lost too, so all are gone through again.
class Sent(NamedTuple):
    seen: str = ""  # the last record in the file that was looked at
    own: str = ""  # the last that was sent


class Fetched(NamedTuple):
    number: int = 0
    id: str = ""


def send(database: Database, file: RecordFile, ring: KeyRing, door: str, last: Sent) -> Sent:
    lost = last.own and not database.rows("SELECT 1 FROM records WHERE id = %s", last.own)
    if lost or (batch := file.after(last.seen, BATCH)) is None:
        return Sent()
    if not (rows := [row._replace(door=door) for row in batch if not row.door]):
        return last._replace(seen=batch[-1].id) if batch else last
    database.rows(
        "SELECT add_records(%b::text[], %s, %b::float8[], %b::text[], %b::text[], %s, %b::bytea[])",
        [row.id for row in rows],
        door,
        [min(max(float(row.at), 0.0), _LATEST) for row in rows],
        [row.kind for row in rows],
        [row.person or "" for row in rows],
        ring.id,
        [ring.cipher.seal(json.dumps(row).encode(), "record", row.id) for row in rows],
        extra_seconds=len(rows) / 100,
    )
    return Sent(batch[-1].id, rows[-1].id)


def fetch(database: Database, file: RecordFile, ring: KeyRing, door: str, last: Fetched) -> Fetched:
    query = f"SELECT number, id, key, sealed FROM records WHERE number >= %s ORDER BY number LIMIT {BATCH}"
    found = database.rows(query, last.number, extra_seconds=BATCH / 200)
    if last.id and not (found and tuple(found.pop(0)[:2]) == last):
        return Fetched()
    rows = []
    for number, id, key, sealed in found:
        if key not in ring.ciphers and key == database.value(
            "SELECT key FROM changes ORDER BY revision DESC LIMIT 1"
        ):
            break  # this door is about to be handed that key
        if key in ring.ciphers and (plain := unsealed(ring.ciphers[key], sealed, "record", id)):
            row = Row._make(json.loads(plain))
            rows.append(row._replace(door="") if row.door == door else row)
        else:
            log.warning("The record %r in the site's database was altered, and is left out.", id[:40])
        last = Fetched(number, id)
    if rows:
        file.add([rows])
    return last
