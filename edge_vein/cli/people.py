"""The commands that manage people."""

from argparse import Namespace
from getpass import getpass

from edge_vein.cli.reach import operations
from edge_vein.errors import VeinError
from edge_vein.people.details import DETAILS
from edge_vein.settings import read_secret


def add(arguments: Namespace) -> None:
    with operations(arguments) as door:
        print(f"Added {door.add_person(_details(arguments))}.")


def change(arguments: Namespace) -> None:
    with operations(arguments) as door:
        print(f"Saved {door.change_person(arguments.person, _details(arguments), arguments.force)}.")


def import_csv(arguments: Namespace) -> None:
    with arguments.file.open("rb") as file, operations(arguments) as door:
        print("Added {} and changed {}.".format(*door.import_people(file)))


def password(arguments: Namespace) -> None:
    with operations(arguments) as door:
        typed = read_secret(arguments.password_file) if arguments.password_file else _typed_twice()
        door.set_password(arguments.name, typed)
    print(f"{arguments.name} can log in to the console.")


def remove(arguments: Namespace) -> None:
    with operations(arguments) as door:
        door.remove(arguments.name, arguments.force)
    print(f"Removed {arguments.name}.")


def _details(arguments: Namespace) -> dict[str, str]:
    return {key: text for key in DETAILS if (text := getattr(arguments, key)) is not None}


def _typed_twice() -> str:
    try:
        first, second = getpass("Password: "), getpass("Again: ")
    except EOFError:
        raise VeinError("No password was typed. Without a terminal, use --password-file.") from None
    if first != second:
        raise VeinError("The two passwords differ.")
    return first
