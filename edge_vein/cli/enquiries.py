"""The commands that only ask: who is enrolled, and how the door is."""

import json
import sys
from argparse import Namespace
from dataclasses import asdict
from typing import TypeVar

from pydantic import TypeAdapter

from edge_vein.office.status import Status
from edge_vein.people.details import DETAILS, as_text
from edge_vein.people.person import Person
from edge_vein.terminal.control.link import exchange, is_running

T = TypeVar("T")


def users(arguments: Namespace) -> None:
    everyone = _ask(arguments, "people", list[Person])
    listed = sorted((finger.identity, person.admin) for person in everyone for finger in person.fingers)
    if arguments.json:
        print(json.dumps([{"name": name, "admin": admin} for name, admin in listed]))
    else:
        print("".join(f"{name}\tadministrator\n" if admin else f"{name}\n" for name, admin in listed), end="")


def people(arguments: Namespace) -> None:
    if arguments.csv:
        from edge_vein.cli.reach import operations

        with operations(arguments) as door:
            return door.export_people(sys.stdout.buffer)
    everyone = _ask(arguments, "people", list[Person])
    if arguments.json:
        print(json.dumps([as_text(p) | {"fingers": [vars(f) for f in p.fingers]} for p in everyone]))
    else:
        print(*DETAILS, "fingers", sep="\t")
        for person in everyone:
            print(*as_text(person).values(), len(person.fingers), sep="\t")


def status(arguments: Namespace) -> None:
    fields = asdict(_ask(arguments, "status", Status))
    if arguments.json:
        print(json.dumps(fields))
    else:
        faults = {f"{part} fault": cause for part, cause in fields.pop("faults").items()}
        fields["running"] = "yes" if fields["running"] else "no"
        print("\n".join(f"{key}: {value}" for key, value in (fields | faults).items()))


def _ask(arguments: Namespace, call: str, answer: type[T]) -> T:
    """Loading the recogniser's libraries takes most of a command's time, and a daemon has them loaded."""
    if is_running(arguments.state):
        result = exchange(arguments.state, json.dumps({"call": call}).encode())
    else:
        from edge_vein.cli.reach import operations

        with operations(arguments) as door:
            result = getattr(door, call)()
    return TypeAdapter(answer).validate_python(result)
