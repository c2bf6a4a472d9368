"""The commands that manage groups, holidays, open hours and tokens."""

import json
import sys
from argparse import Namespace
from datetime import date

from edge_vein.cli.connection import connected
from edge_vein.cli.people import person_path
from edge_vein.directory import names
from edge_vein.directory.dates import read_holiday
from edge_vein.errors import VeinError


def group(arguments: Namespace) -> None:
    details = {
        key: text for key in ("name", "schedule", "doors") if (text := getattr(arguments, key)) is not None
    }
    if arguments.remove and details:
        raise VeinError("Give --remove alone.")
    with connected(arguments, create=not arguments.remove) as door:
        wanted = names.key(arguments.group)
        id = next(
            (each["id"] for each in door.call("GET", "groups") if names.key(each["name"]) == wanted), None
        )
        if not id and (arguments.remove or "name" in details):
            raise VeinError(f"There is no group {arguments.group!r}. To list them: edge-vein groups")
        if arguments.remove:
            kept_out = door.call("DELETE", f"groups/{id}")["kept_out"]
            print(f"Removed {arguments.group}.")
            if kept_out:
                print(f"These had no other group, and stay out until you set theirs: {', '.join(kept_out)}.")
            return
        if id:
            saved = door.call("PATCH", f"groups/{id}", details)
        else:
            saved = door.call("POST", "groups", details | {"name": arguments.group})
    print(f"Saved {saved['name']}: {saved['schedule'] or 'always'}, at {saved['doors'] or 'every door'}.")
    for name in saved["unknown_doors"]:
        print(f"No door is called {name!r} yet, so that name lets no one in.", file=sys.stderr)


def groups(arguments: Namespace) -> None:
    _list(arguments, "groups", ("name", "schedule", "doors"))


def holiday(arguments: Namespace) -> None:
    day = read_holiday(arguments.day)
    with connected(arguments, create=not arguments.remove) as door:
        if arguments.remove:
            door.call("DELETE", f"holidays/{day}")
        else:
            door.call("POST", "holidays", {"day": str(day), "name": arguments.name})
    print(f"{day} is {'no longer ' * arguments.remove}a holiday.")


def holidays(arguments: Namespace) -> None:
    if arguments.country is not None:
        calendar = {
            "country": arguments.country,
            "region": arguments.region,
            "year": arguments.year or date.today().year,
        }
        with connected(arguments, create=True) as door:
            door.call("POST", "calendars", calendar)
    elif arguments.region or arguments.year:
        raise VeinError("--region and --year go with --country.")
    _list(arguments, "holidays", ("day", "name"))


def open_hours(arguments: Namespace) -> None:
    if arguments.unattended and arguments.schedule is None:
        raise VeinError("--unattended goes with a schedule.")
    with connected(arguments, create=arguments.schedule is not None) as door:
        method = "GET" if arguments.schedule is None else "PUT"
        found = door.call(
            method,
            "open-hours",
            door=arguments.door,
            schedule=arguments.schedule,
            unattended=arguments.unattended,
        )
    print(f"Open hours of {found['door']}: {found['open_hours']}.")


def token(arguments: Namespace) -> None:
    with connected(arguments) as door:
        path = f"{person_path(door, arguments.name)}/tokens"
        if not arguments.revoke:
            print(
                door.call("POST", path, label=arguments.label or "", read_only=arguments.read_only)["token"]
            )
            return
        which = {} if arguments.label is None else {"which": arguments.label}
        print(f"Tokens revoked: {door.call('DELETE', path, **which)['revoked']}.")


def tokens(arguments: Namespace) -> None:
    _list(arguments, "tokens", ("id", "name", "label", "access", "made"))


def _list(arguments: Namespace, path: str, columns: tuple[str, ...]) -> None:
    with connected(arguments) as door:
        rows = door.call("GET", path)
    if arguments.json:
        print(json.dumps(rows))
    else:
        for cells in [columns, *([row[key] for key in columns] for row in rows)]:
            print(*cells, sep="\t")
