"""Brings a door's copy and the database's together. Where both changed one thing, the stricter stays."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from edge_vein.directory import history
from edge_vein.directory.documents import KINDS, NO_DOOR, Credential, Document, Group, Person, Tombstone
from edge_vein.directory.operations.groups import describe
from edge_vein.directory.snapshot import Snapshot
from edge_vein.directory.widening import group_widenings, only_narrows, widenings
from edge_vein.site.ledger import Update


@dataclass
class Merged:
    after: Snapshot
    taken: dict[str, Document] = field(default_factory=dict)  # what changes in the door's copy
    to_send: set[str] = field(default_factory=set)  # what the database lacks, or has in an older state
    conflicts: dict[str, list[str]] = field(default_factory=dict)  # the fields that both sides had changed
    suspended: list[str] = field(default_factory=list)  # since neither side's limits were the stricter
    closed: dict[str, str] = field(default_factory=dict)  # groups of which the same is true, and what to say

    def take(self, document: Document) -> None:
        self.taken[document.id] = document
        self.after.put(document)


def merge(ours: Snapshot, update: Update, door: str) -> Merged:
    """Of an update with a flaw, only what keeps someone out is taken: what is missing may be a limit."""
    merged = Merged(ours.copy())
    for theirs in update.documents:
        old = ours.get(theirs.id)
        new = _joined(old, theirs, door, merged) if old else theirs
        if not _alike(new, theirs):
            merged.to_send.add(new.id)
        if update.flaw and isinstance(old, Person | Group) and type(new) is type(old):
            new = _narrowed(old, new)
        if not (old and _alike(new, old)) and (not update.flaw or only_narrows(ours, new)):
            merged.take(new.but(revision=old.revision + 1) if old else new)
    if update.whole and not update.flaw:
        merged.to_send |= {each.id for each in everything(ours)} - {each.id for each in update.documents}
    for document in update.documents:  # one door may enrol someone while another erases them
        owner = document.person if isinstance(document, Credential) else document.id
        if owner not in merged.after.people:
            for orphan in merged.after.having(Credential, "owner", owner):
                merged.take(Tombstone(id=orphan.id, revision=orphan.revision + 1))
                merged.to_send.add(orphan.id)
    return merged


def everything(snapshot: Snapshot) -> Iterable[Document]:
    return (document for kind in KINDS.values() for document in snapshot.every(kind).values())


def _alike(one: Document, other: Document) -> bool:
    """Each door counts revisions for itself."""
    return one is other or one.but(revision=other.revision) == other


def _narrowed(old: Document, new: Document) -> Document:
    """`old`, with each field of `new` that keeps someone out. The others can still come later."""
    kept = history.values(old)
    for name, value in history.values(new).items():
        if value != kept.get(name):
            part = old.but(**{name: value}, history=old.history | {name: new.history.get(name, {})})
            if only_narrows(Snapshot([old]), part):
                old = part
    return old


def _joined(ours: Document, theirs: Document, door: str, merged: Merged) -> Document:
    if isinstance(theirs, Tombstone):
        return ours if isinstance(ours, Tombstone) and theirs.name and not ours.name else theirs
    if isinstance(ours, Tombstone):
        return ours
    if _alike(ours, theirs):
        return theirs
    new = theirs.but(history=history.joined(ours.history, theirs.history))
    their_values, disputed = history.values(theirs), {}
    for name, value in history.values(ours).items():
        if name not in their_values or history.is_later(ours, theirs, name):
            new = new.but(**{name: value})
        elif value != their_values[name] and not history.is_later(theirs, ours, name):
            disputed[name] = value
    for name, value in disputed.items():
        merged.conflicts.setdefault(new.id, []).append(name)
        settled = _settled(new.but(**{name: value}), new, name)
        if isinstance(settled, Person) and isinstance(new, Person) and widenings(new, settled):
            settled = settled.but(suspended=True)
            merged.suspended.append(new.id)
        if isinstance(settled, Group) and isinstance(new, Group) and group_widenings(new, settled):
            merged.closed[new.id] = (
                f"{new.name} admits no one until its doors are set again, since two doors set limits "
                f"that conflict: ({describe(settled)}) and ({describe(new)})"
            )
            settled = settled.but(doors=NO_DOOR)
        new = history.stamped(new, settled, door)
    return new


def _settled(ours: Document, theirs: Document, name: str) -> Document:
    """Of two that differ in one field. If neither is the stricter, it is ours, for the caller to check."""
    choices = [theirs, ours]
    if isinstance(our_list := getattr(ours, name), tuple):
        choices.append(ours.but(**{name: tuple(x for x in our_list if x in getattr(theirs, name))}))
    for choice in choices:
        if all(other is choice or only_narrows(Snapshot([other]), choice) for other in (ours, theirs)):
            return choice
    if isinstance(ours, Person) and isinstance(theirs, Person) and not widenings(ours, theirs):
        return theirs  # a name, say
    return ours
