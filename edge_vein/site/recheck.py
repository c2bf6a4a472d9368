"""Checks a change again, against what other doors did after the copy on which it was made."""

from typing import TYPE_CHECKING

from edge_vein.directory.change import Change
from edge_vein.directory.documents import Credential, Door, Person, Tombstone
from edge_vein.directory.snapshot import Snapshot
from edge_vein.errors import EnrollmentError, VeinError
from edge_vein.site import frames
from edge_vein.site.database import Database
from edge_vein.site.merge import Merged

if TYPE_CHECKING:
    from edge_vein.directory.directory import Directory

_MOST_UNCOMPARED = 32  # fingers that an enrolment fetches from the database, to compare itself with


def check_again(change: Change, site: Snapshot, merged: Merged) -> None:
    rebased = Change(site)
    for id, own in change.own().items():
        new = merged.after.get(id) or own
        taken = not isinstance(new, Person | Credential | Tombstone | Door) and any(
            other.id in merged.taken and other.id != id
            for key in new.index_keys()
            for other in site.having(type(new), *key)
        )
        if taken or id in merged.conflicts or type(new) is not type(own):
            raise VeinError(
                "Another door changed the same thing a moment ago, so nothing was changed here. Look again."
            )
        rebased.put(new)
    rebased.check()


def compare_fingers(directory: "Directory", database: Database, change: Change, site: Snapshot) -> None:
    """With those that other doors have enrolled, and this one has not yet encoded."""
    matcher = directory.matcher
    known = {*matcher.gallery.block_of, *matcher.unusable, *change.captures}
    others = [each for id, each in site.credentials.items() if id not in known and matcher.reads(each)]
    if len(others) > _MOST_UNCOMPARED:
        raise EnrollmentError(
            f"This door has {len(others):,} enrolments still to take in. Try again after that."
        )
    if others:
        from edge_vein.site.encoding import same_among

        fetched = frames.fetch(database, others)
        candidates = [(each, fetched[each.id]) for each in others if each.id in fetched]
        for id in same_among(matcher, directory.store, change, candidates):
            part = site.credentials[id].kind
            raise EnrollmentError(f"That {part} is already enrolled, as {site.name(id)}.")
