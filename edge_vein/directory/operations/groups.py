"""Makes, changes and removes groups."""

from collections.abc import Mapping

from edge_vein.directory import names, schedule
from edge_vein.directory.controller import Actor
from edge_vein.directory.details import REMOVED_GROUP, listed
from edge_vein.directory.documents import Door, Group
from edge_vein.directory.snapshot import Snapshot
from edge_vein.errors import VeinError
from edge_vein.records.record import Kind

MAX_DOORS = 1000


def save(actor: Actor, id: str | None, details: Mapping[str, str]) -> Group:
    """A new one, without an id. The details are its name, schedule and doors; any left out stay."""
    with actor.changing() as change:
        old = change.before.group(id) if id else None
        group = Group(name="") if old is None else old
        if old is None or "name" in details:
            group = group.but(name=_checked(details.get("name", "")))
            if (other := change.before.group_called(group.name)) and other.id != group.id:
                raise VeinError(f"There is already a group named {other.name}.")
        if "schedule" in details:
            group = group.but(schedule=schedule.canonical(details["schedule"]))
        if "doors" in details:
            group = group.but(doors=_doors(details["doors"]))
        limits = [name for name in ("schedule", "doors") if name in details and getattr(group, name)]
        again = limits if actor.controller.out_of_touch else []
        if group == old and not again:
            return group
        change.events.append((Kind.GROUP, None, f"{group.name}: {describe(group)}"))
        return change.put(group, again)


def remove(actor: Actor, id: str) -> list[str]:
    """Returns who had no other group. They stay out, since having none would let them in everywhere."""
    with actor.changing() as change:
        group = change.before.group(id)
        change.remove(group)
        change.events.append((Kind.GROUP, None, f"{group.name}: removed"))
    after = change.after
    return sorted(after.name(person.id) for person in after.members(group) if not after.groups_of(person))


def describe(group: Group) -> str:
    return f"{group.schedule or 'always'}, at {', '.join(group.doors) or 'every door'}"


def unknown_doors(group: Group, snapshot: Snapshot) -> list[str]:
    """A door may be named before it joins, so this is a likely typo and no error."""
    known = {names.key(door.name) for door in snapshot.every(Door).values()}
    return [door for door in group.doors if names.key(door) not in known]


def _checked(name: str) -> str:
    name = names.checked(name)
    if listed(name) != [name] or name == REMOVED_GROUP:
        raise VeinError(f"A group's name cannot hold a comma or a semicolon, or be {REMOVED_GROUP}.")
    return name


def _doors(text: str) -> tuple[str, ...]:
    doors = {names.key(name): names.checked(name) for name in listed(text)}
    if (text.strip() and not doors) or len(doors) > MAX_DOORS:
        raise VeinError(f"Name 1 to {MAX_DOORS} doors, as in front,lab. For every door, leave it empty.")
    return tuple(sorted(doors.values()))
