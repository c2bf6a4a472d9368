"""How often each door has changed each field of a document, which orders two copies without any clock."""

from edge_vein.directory.documents import Credential, D, Document, History, Person, Tombstone

_BOOKKEEPING = ("id", "revision", "history")


def values(document: Document) -> dict[str, object]:
    return {name: value for name, value in document if name not in _BOOKKEEPING}


def stamped(old: Document | None, new: D, door: str, again: str = "") -> D:
    """`new`, as the change that this door made to `old`. The field `again` counts even if it is as before."""
    # A tombstone is final, and no other door can make a person or credential with the same id.
    if isinstance(new, Tombstone) or (old is None and isinstance(new, Person | Credential)):
        return new
    before, history = values(old) if old else {}, dict(old.history) if old else {}
    for name, value in values(new).items():
        if name == again or name not in before or value != before[name]:
            counts = history.get(name, {})
            history[name] = counts | {door: counts.get(door, 0) + 1}
    return new.but(history=history)


def is_later(one: Document, other: Document, field: str) -> bool:
    """Whether `one` has seen every change to that field that `other` has, and more."""
    ours, theirs = one.history.get(field, {}), other.history.get(field, {})
    return ours != theirs and all(ours.get(door, 0) >= count for door, count in theirs.items())


def joined(one: History, other: History) -> History:
    both = dict(one)
    for field, counts in other.items():
        ours = both.get(field, {})
        both[field] = ours | {door: max(count, ours.get(door, 0)) for door, count in counts.items()}
    return both
