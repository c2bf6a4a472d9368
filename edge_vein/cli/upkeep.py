"""The commands for the door as a whole: records, backup, restore and the model."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from edge_vein.cli.reach import operations
from edge_vein.errors import VeinError
from edge_vein.inference.bundle import Bundle
from edge_vein.office.archive import GOOD_PASSPHRASE_LENGTH, MAGIC
from edge_vein.settings import read_secret
from edge_vein.storage.files import written_whole


def records(arguments: Namespace) -> None:
    search = {key: getattr(arguments, key) for key in ("person", "kind", "since", "until")}
    with operations(arguments) as door:
        door.export_records(search, sys.stdout.buffer)


def backup(arguments: Namespace) -> None:
    path, passphrase = Path(os.path.realpath(arguments.file)), read_secret(arguments.passphrase_file)
    if not path.parent.is_dir():
        raise VeinError(f"There is no folder {path.parent}. Make it first.")
    if os.path.lexists(path):
        if not path.is_file():
            raise VeinError(f"{path} is not a file. Name the file to write.")
        with path.open("rb") as old:
            if not MAGIC.startswith(old.read(len(MAGIC))):
                raise VeinError(f"{path} exists and is not a backup. Name another file.")
    with operations(arguments) as door, written_whole(path) as draft, draft.open("wb") as file:
        fingers = door.backup(file, passphrase)
    if len(passphrase) < GOOD_PASSPHRASE_LENGTH:
        print(f"A passphrase under {GOOD_PASSPHRASE_LENGTH} characters is easy to guess.", file=sys.stderr)
    print(f"Wrote {path}. Fingers or hands in it: {fingers}.")


def restore(arguments: Namespace) -> None:
    passphrase = read_secret(arguments.passphrase_file)
    with arguments.file.open("rb") as file, operations(arguments) as door:
        fingers = door.restore(file, passphrase, arguments.replace)
    print(f"Restored {arguments.state}. Fingers or hands in it: {fingers}.")


def model(arguments: Namespace) -> None:
    if [bool(arguments.bundle), arguments.shipped, arguments.undo].count(True) != 1:
        raise VeinError("Name a bundle, or --shipped, or --undo.")
    bundle = None if arguments.undo else Bundle.load(arguments.bundle)
    with operations(arguments) as door:
        fingers = door.change_model(bundle, arguments.force)
    print(f"Changed the model. Fingers or hands encoded again: {fingers}. To go back, use --undo.")
