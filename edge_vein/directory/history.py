"""Which changes each field of a document has had, which orders two copies without any clock."""

import secrets
from collections.abc import Collection

from edge_vein.directory.documents import Credential, D, Document, History, Person, Tombstone

_BOOKKEEPING = ("id", "revision", "history")


def values(document: Document) -> dict[str, object]:
    return {name: value for name, value in document if name not in _BOOKKEEPING}


def stamped(old: Document | None, new: D, door: str, again: Collection[str] = ()) -> D:
    """`new`, as the change that this door made to `old`. The fields in `again` count even if unchanged."""
    # A tombstone is final, and no other door can make a person or credential with the same id.
    if isinstance(new, Tombstone) or (old is None and isinstance(new, Person | Credential)):
        return new
    before, history = values(old) if old else {}, dict(old.history) if old else {}
    # Not a count for each door: one that was put back, or missed a confirmation, would use a number twice.
    stamp = f"{door[:8]}-{secrets.token_hex(4)}"
    for name, value in values(new).items():
        if name in again or name not in before or value != before[name]:
            history[name] = history.get(name, {}) | {stamp: 1}
    return new.but(history=history)


def is_later(one: Document, other: Document, field: str) -> bool:
    """Whether `one` has seen every change to that field that `other` has, and more."""
    ours, theirs = one.history.get(field, {}), other.history.get(field, {})
    return ours != theirs and all(ours.get(stamp, 0) >= count for stamp, count in theirs.items())


def joined(one: History, other: History) -> History:
    both = dict(one)
    for field, counts in other.items():
        ours = both.get(field, {})
        both[field] = ours | {stamp: max(count, ours.get(stamp, 0)) for stamp, count in counts.items()}
    return both
