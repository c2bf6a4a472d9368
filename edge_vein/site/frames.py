"""Captures in the database. Each credential holds the key to its own, so a new site key leaves them be."""

import json
from collections.abc import Sequence
from itertools import accumulate

from edge_vein.directory.documents import Credential, digest_of
from edge_vein.site.database import Database
from edge_vein.site.keys import cipher_of, unsealed
from edge_vein.storage.store import Capture

_BYTES_A_SECOND = 100_000  # the slowest link that is waited for
Fetched = dict[str, list[Capture]]  # by credential


def send(database: Database, captures: Sequence[tuple[Credential, Sequence[Capture]]]) -> None:
    """Nothing is added for a credential that has been removed meanwhile."""
    sealed = {each.id: _sealed(each, its) for each, its in captures if its and each.frames}
    if sealed:
        database.rows(
            """INSERT INTO frames SELECT id, given.sealed
            FROM unnest(%b::text[], %b::bytea[]) AS given (id, sealed) JOIN documents USING (id)
            WHERE kind = 'credential' ORDER BY id FOR SHARE OF documents
            ON CONFLICT (credential) DO UPDATE SET sealed = excluded.sealed""",
            list(sealed),
            list(sealed.values()),
            extra_seconds=sum(map(len, sealed.values())) / _BYTES_A_SECOND,
        )


def fetch(database: Database, credentials: Sequence[Credential]) -> Fetched:
    """Those that are there, and are what their credentials vouch for."""
    wanted, query = {each.id: each for each in credentials}, "SELECT * FROM frames WHERE credential = ANY(%s)"
    rows = database.rows(query, list(wanted), extra_seconds=len(wanted))
    return {id: captures for id, sealed in rows if (captures := _opened(wanted[id], sealed))}


def _sealed(credential: Credential, captures: Sequence[Capture]) -> bytes:
    labels = json.dumps([(each.id, each.door, each.at, len(each.frame)) for each in captures])
    plain = b"".join([labels.encode(), b"\n", *(each.frame for each in captures)])
    return cipher_of(credential.frames).seal(plain, "frames", credential.id)


def _opened(credential: Credential, sealed: bytes) -> list[Capture]:
    plain = unsealed(cipher_of(credential.frames), sealed, "frames", credential.id) or b"[]"
    head, _, body = plain.partition(b"\n")
    try:
        labels = json.loads(head)
        ends = accumulate(size for *_, size in labels)
        captures = [
            Capture(str(id), credential.id, str(door), float(at), body[end - size : end])
            for (id, door, at, size), end in zip(labels, ends, strict=True)
        ]
    except (TypeError, ValueError):
        return []
    # A revoked door knows this key too, but cannot make other frames that have this digest.
    return captures if digest_of(each.frame for each in captures) == credential.frames else []
