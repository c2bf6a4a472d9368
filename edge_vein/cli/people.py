"""The commands that manage people."""

import json
import sys
from argparse import Namespace
from functools import partial
from getpass import getpass

from edge_vein.api.client import Client
from edge_vein.cli.connection import connected
from edge_vein.cli.site import say_who_confirmed
from edge_vein.errors import VeinError

_COLUMNS = ("name", "role", "card", "schedule", "expires", "suspended")


def users(arguments: Namespace) -> None:
    with connected(arguments) as door:
        everyone = door.call("GET", "people")
    listed = sorted((f["identity"], p["role"] == "administrator") for p in everyone for f in p["fingers"])
    if arguments.json:
        print(json.dumps([{"name": name, "admin": admin} for name, admin in listed]))
    else:
        print("".join(f"{name}\tadministrator\n" if admin else f"{name}\n" for name, admin in listed), end="")


def listing(arguments: Namespace) -> None:
    with connected(arguments) as door:
        if arguments.csv:
            door.download("GET", "people.csv", sys.stdout.buffer)
        elif arguments.json:
            print(json.dumps(door.call("GET", "people")))
        else:
            everyone = door.call("GET", "people")
            print(*_COLUMNS, "fingers", sep="\t")
            for person in everyone:
                print(
                    person["shown_as"],
                    *(person[key] for key in _COLUMNS[1:]),
                    len(person["fingers"]),
                    sep="\t",
                )


def add(arguments: Namespace) -> None:
    with connected(arguments, create=True) as door:
        print(f"Added {door.call('POST', 'people', _details(arguments))['shown_as']}.")


def change(arguments: Namespace) -> None:
    with connected(arguments) as door:
        path = person_path(door, arguments.person)
        person = door.call("PATCH", path, _details(arguments), force=arguments.force)
        print(f"Saved {person['shown_as']}.")
        say_who_confirmed(door)


def why(arguments: Namespace) -> int:
    with connected(arguments) as door:
        access = door.call("GET", f"{person_path(door, arguments.name)}/access")
    print(
        json.dumps(access) if arguments.json else f"{'Yes' if access['may_enter'] else 'No'}. {access['why']}"
    )
    return int(not access["may_enter"])


def export(arguments: Namespace) -> None:
    with connected(arguments) as door:
        print(json.dumps(door.call("GET", f"{person_path(door, arguments.name)}/everything"), indent=2))


def import_list(arguments: Namespace) -> None:
    from edge_vein.directory.spreadsheet import MAX_CSV_BYTES

    with arguments.file.open("rb") as file, connected(arguments, create=True) as door:
        options = {"preview": arguments.preview, "suspend_missing": arguments.suspend_missing}
        send = partial(door.call, "POST", "people.csv", file.read(MAX_CSV_BYTES + 1), **options)
        _show_plan(plan := send(agreed="anything" * arguments.yes))
        if not (plan["applied"] or arguments.preview):
            if not (sys.stdin.isatty() and _agrees()):
                who = "; ".join(plan["needs_consent"])
                raise VeinError(f"Nothing was imported. This needs your consent, which --yes gives. {who}.")
            if not (plan := send(agreed=plan["consent"]))["applied"]:
                raise VeinError("Nothing was imported, since someone was changed meanwhile. Try again.")
        said = "Added {} and changed {}." if plan["applied"] else "It would add {} and change {}."
        print(said.format(len(plan["added"]), len(plan["changed"])))
        if plan["applied"]:
            say_who_confirmed(door)


def _show_plan(plan: dict[str, list[str]]) -> None:
    """Of an import that is done, the output is only the counts, which scripts read."""
    titles = {"added": "New", "changed": "Changes", "needs_consent": "Needs consent", "notes": "Notes"}
    for key, title in titles.items():
        if plan[key] and not (key == "added" and plan["applied"]):
            print(f"{title}:", *plan[key], sep="\n  ", file=sys.stderr if plan["applied"] else sys.stdout)


def _agrees() -> bool:
    print("Import it all the same? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().casefold() in ("y", "yes")


def person_path(door: Client, name: str) -> str:
    if (found := door.call("GET", "lookup", name=name))["kind"] != "person":
        raise VeinError(f"No one named {name!r} is enrolled. Name a person, as in: edge-vein people")
    return f"people/{found['id']}"


def password(arguments: Namespace) -> None:
    from edge_vein.settings import read_secret

    typed = read_secret(arguments.password_file) if arguments.password_file else _typed_twice()
    with connected(arguments, create=True) as door:
        person = door.call("PUT", "password", {"name": arguments.name, "password": typed})
    print(f"{person['shown_as']} can log in to the console.")


def remove(arguments: Namespace) -> None:
    with connected(arguments) as door:
        found = door.call("GET", "lookup", name=arguments.name)
        path = "credentials" if found["kind"] == "credential" else "people"
        others = door.call("DELETE", f"{path}/{found['id']}", force=arguments.force)["still_here"]
        still = f", but the same person may still get in as {' and '.join(others)}" if others else ""
        print(f"Removed {arguments.name}{still}.")
        say_who_confirmed(door)


def _details(arguments: Namespace) -> dict[str, str]:
    from edge_vein.directory.details import DETAILS
    from edge_vein.settings import read_secret

    details = {key: text for key in DETAILS if (text := getattr(arguments, key)) is not None}
    if arguments.pin_file or arguments.no_pin:
        details["pin"] = "" if arguments.no_pin else read_secret(arguments.pin_file)
    return details


def _typed_twice() -> str:
    try:
        first, second = getpass("Password: "), getpass("Again: ")
    except EOFError:
        raise VeinError("No password was typed. Without a terminal, use --password-file.") from None
    if first != second:
        raise VeinError("The two passwords differ.")
    return first
