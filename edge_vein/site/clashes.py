"""What a door that joins with people of its own has in common with the site. Nothing of either is dropped."""

from collections.abc import Iterator

from edge_vein.directory.controller import Actor
from edge_vein.directory.documents import Group, Person, Tombstone
from edge_vein.directory.snapshot import Snapshot
from edge_vein.site.merge import Merged

_NAMED_AT_MOST = 20


def settle_fingers(actor: Actor, own: set[str]) -> list[str]:
    """Marks each finger that the site has too, so that the stricter person's rules apply to it."""
    if not own or len(own) == actor.directory.snapshot.finger_count():
        return []
    directory, notes = actor.directory, []
    directory.seek_clashes(sorted(own & directory.matcher.gallery.block_of.keys()))
    after = directory.snapshot
    for finger in filter(after.same_finger, filter(None, map(after.credentials.get, sorted(own)))):
        others = " and ".join(f"{after.name(c.id)} (id {c.person})" for c in after.same_finger(finger))
        notes.append(
            f"Clash: {after.name(finger.id)} (id {finger.person}) from this door is the same {finger.kind} "
            f"as {others}. The strictest rules apply until you remove one."
        )
    return notes


def describe(before: Snapshot, after: Snapshot, known: set[str], merged: Merged) -> Iterator[str]:
    """`before` is what the door had, and `known` the ids that the site had."""
    brought = [person for id, person in after.people.items() if id not in known]
    for person in brought:
        here = f"Clash: {person.name} (id {person.id}) from this door"
        for other in after.same_name(person):
            yield f"{here} has the name of id {other.id}. The strictest rules apply until you rename one."
        for field, value in person.index_keys():
            for other in after.having(Person, field, value) if field in ("card", "external id") else ():
                if other.id != person.id:
                    yield f"{here} has the {field} of {other.name} (id {other.id}). Change one."
    for groups in after.sharing(Group, "group"):
        yield f"Clash: there are now two groups named {groups[0].name}. Each keeps its members. Rename one."
    for sentence in merged.closed.values():
        yield f"Clash: the group {sentence}."
    for id, person in before.people.items():
        if id not in after.people:
            yield f"Clash: {person.name} was erased at the site, and is now erased here too."
        elif fields := merged.conflicts.get(id):
            outcome = "They are suspended" if id in merged.suspended else "The stricter is kept"
            yield f"Clash: {person.name} differs here and at the site, in: {', '.join(fields)}. {outcome}."
    if lost := len(merged.to_send & known & before.every(Tombstone).keys()):
        yield f"{lost} people or fingers that were erased at this door are now erased at the site too."
    if administrators := [person.name for person in brought if person.admin]:
        yield f"These now administer the whole site: {_listed(administrators)}."
    if everywhere := [person.name for person in brought if not person.groups]:
        yield f"These came from this door, and are in no group: {_listed(everywhere)}."


def _listed(names: list[str]) -> str:
    more = len(names) - _NAMED_AT_MOST
    return ", ".join(sorted(names)[:_NAMED_AT_MOST]) + f" and {more:,} more" * (more > 0)
