"""The documents that stand for a site's doors."""

from edge_vein.directory import names
from edge_vein.directory.documents import Door
from edge_vein.directory.snapshot import Snapshot
from edge_vein.errors import VeinError


def active_doors(snapshot: Snapshot) -> list[Door]:
    return sorted((door for door in snapshot.every(Door).values() if door.role), key=lambda door: door.name)


def retired(door: Door) -> Door:
    former = tuple(filter(None, (*door.former_roles, door.role)))
    return door.but(role="", public_key="", former_roles=former)


def checked_name(text: str) -> str:
    if set(name := names.checked(text)) & set(",;"):
        raise VeinError(
            "A door's name cannot hold a comma or a semicolon, since groups list doors with those."
        )
    return name
