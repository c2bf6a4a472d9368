"""Sets the hours in which a door stays unlocked."""

from edge_vein.directory import names, schedule
from edge_vein.directory.controller import Actor
from edge_vein.directory.documents import Door
from edge_vein.directory.snapshot import Snapshot
from edge_vein.errors import NotFound, VeinError
from edge_vein.records.record import Kind


def doors(actor: Actor, snapshot: Snapshot) -> list[Door]:
    """This one first. The others are those of its site, and not those that a backup's records name."""
    own = actor.directory.store.door
    found = (door for door in snapshot.every(Door).values() if door.id == own or door.role)
    return sorted(found, key=lambda door: (door.id != own, door.name))


def door_called(actor: Actor, snapshot: Snapshot, name: str) -> Door:
    """This one, if the name is empty."""
    for door in doors(actor, snapshot):
        if not name or names.key(door.name) == names.key(name):
            return door
    raise NotFound(f"There is no door {name!r}.")


def change(actor: Actor, name: str, hours: str, unattended: bool) -> Door:
    """Empty hours mean never. Unless `unattended`, each day waits for someone who may enter."""
    if not (spelt := schedule.canonical(hours)) and hours.strip():
        raise VeinError(
            "To keep the door unlocked day and night, write: daily,holidays. For never, leave it empty."
        )
    with actor.changing() as changing:
        door = door_called(actor, changing.before, name).but(
            open_hours=spelt, open_unattended=unattended and bool(spelt)
        )
        if spelt and door.id == actor.directory.store.door and actor.controller.no_open_hours:
            raise VeinError(actor.controller.no_open_hours)
        changing.events.append((Kind.OPEN_HOURS, None, f"{door.name}: {describe(door)}"))
        return changing.put(door, ["open_hours", "open_unattended"] if actor.controller.out_of_touch else [])


def describe(door: Door) -> str:
    if not door.open_hours:
        return "none"
    return f"{door.open_hours}, {'even if no one' if door.open_unattended else 'once someone'} has come in"
