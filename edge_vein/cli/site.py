"""The commands for a site of several doors."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from edge_vein.api.client import Client
from edge_vein.cli.connection import connected
from edge_vein.cli.shell import file_to_write
from edge_vein.storage.files import written_whole

_READ_AT_MOST = 200_000  # bytes of an invitation
_INVITATION = b"edge_vein_invitation"


def create(arguments: Namespace) -> None:
    with connected(arguments, create=True) as door:
        body = {"door": arguments.door, "database": arguments.database}
        made = door.call("POST", "site", body, again=arguments.again)
    print(f"{made['door']} is the first door of the site. People: {made['people']:,}.")
    print("Add a door with: edge-vein site invite DOOR --out FILE")


def invite(arguments: Namespace) -> None:
    path = file_to_write(arguments.out, "an invitation", lambda start: _INVITATION in start)
    with connected(arguments) as door, written_whole(path) as draft:
        made = door.call("POST", "site/invitations", {"door": arguments.door, "hours": str(arguments.hours)})
        draft.write_text(made["invitation"], encoding="utf-8")
    print(f"Wrote {path}. It works once, within {arguments.hours:g} hours, and opens the whole site.")
    print(f"At {made['door']}, run: edge-vein site join FILE", *made["notes"], sep="\n")


def join(arguments: Namespace) -> None:
    invitation = _start_of(arguments.file)
    with connected(arguments, create=True) as door:
        joined = door.call("POST", "site/join", invitation)
    print(f"This is now the door {joined['door']}. People in the site: {joined['people']:,}.")
    print(*joined["notes"], sep="\n")


def doors(arguments: Namespace) -> None:
    with connected(arguments) as door:
        found = door.call("GET", "site/doors")
    if arguments.json:
        return print(json.dumps(found))
    rows = [("door", "state", "heard", "behind", "version", "reads", "alarms"), *map(_row, found)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def revoke(arguments: Namespace) -> None:
    with connected(arguments) as door:
        print(door.call("POST", "site/revoke", {"door": arguments.door})["done"])


def repair(arguments: Namespace) -> None:
    with connected(arguments) as door:
        door.call("POST", "site/repair")
    print("The database now holds this door's copy. Each other door adds what only it has.")


def say_who_confirmed(door: Client) -> None:
    """After a change that keeps someone out. At a door with no site it says nothing."""
    if said := door.call("GET", "site/confirmation")["said"]:
        print(said)


def _row(door: dict[str, Any]) -> tuple[str, ...]:
    return (
        door["name"] + " (this)" * door["this_door"],
        door["state"],
        "never" if door["heard_s"] is None else f"{door['heard_s']:,.0f} s ago",
        "unknown" if door["behind"] is None else door["lag"] or "no",
        door["version"],
        door["modality"],
        "; ".join(door["alarms"]),
    )


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_READ_AT_MOST)
