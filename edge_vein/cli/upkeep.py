"""The commands for the door as a whole: status, records, backup, restore and the model."""

import io
import json
import sys
from argparse import Namespace

from edge_vein.api.client import zipped
from edge_vein.cli.connection import connected
from edge_vein.cli.shell import file_to_write
from edge_vein.errors import VeinError
from edge_vein.settings import read_secret
from edge_vein.storage.archive import GOOD_PASSPHRASE_LENGTH, MAGIC
from edge_vein.storage.files import written_whole

_SEARCH_KEYS = ("person", "about", "by", "kind", "since", "until", "after", "before")


def status(arguments: Namespace) -> None:
    with connected(arguments) as door:
        fields = door.call("GET", "status")
    if not fields["running"]:
        print("The daemon is not running, so the terminal lets no one in.", file=sys.stderr)
    if arguments.json:
        return print(json.dumps(fields))
    faults, warnings, alarms = fields.pop("faults"), fields.pop("warnings"), fields.pop("alarms")
    fields |= {key: "yes" if value else "no" for key, value in fields.items() if isinstance(value, bool)}
    lines = [*fields.items(), *((f"{part} fault", cause) for part, cause in faults.items())]
    lines += (("alarm", alarm["text"]) for alarm in alarms)
    print("\n".join(f"{key}: {value}" for key, value in (*lines, *(("warning", text) for text in warnings))))


def accept_clock(arguments: Namespace) -> None:
    with connected(arguments) as door:
        door.call("POST", "clock/accept")
    print("The clock is trusted.")


def relearn(arguments: Namespace) -> None:
    with connected(arguments) as door:
        door.call("POST", "sensor/relearn")
    print("The door learns its camera afresh from the next three people who enter or enrol.")


def records(arguments: Namespace) -> None:
    search = {key: getattr(arguments, key) for key in _SEARCH_KEYS}
    with connected(arguments) as door:
        if arguments.count:
            print(door.call("GET", "records/count", **search)["count"])
        else:
            door.download("GET", "records.csv", sys.stdout.buffer, **search)


def backup(arguments: Namespace) -> None:
    passphrase = read_secret(arguments.passphrase_file)
    path = file_to_write(arguments.file, "a backup", lambda start: MAGIC.startswith(start[: len(MAGIC)]))
    with connected(arguments) as door, written_whole(path) as draft, draft.open("wb") as file:
        fingers = door.download("POST", "backup", file, passphrase=passphrase)["Fingers"]
    if len(passphrase) < GOOD_PASSPHRASE_LENGTH:
        print(f"A passphrase under {GOOD_PASSPHRASE_LENGTH} characters is easy to guess.", file=sys.stderr)
    print(f"Wrote {path}. Fingers or hands in it: {fingers}.")


def restore(arguments: Namespace) -> None:
    passphrase = read_secret(arguments.passphrase_file)
    with arguments.file.open("rb") as opened, connected(arguments) as door:
        file = opened if opened.seekable() else io.BytesIO(opened.read())  # it is read twice
        plan = door.call("POST", "restore", file, passphrase=passphrase, preview=True)
        lines = [*plan["changes"], *plan["objections"]] or ["No one changes."]
        print(f"The backup was made at {plan['made']}, on {plan['door']}.", *lines, sep="\n  ", flush=True)
        if not arguments.preview:
            plan = door.call("POST", "restore", file, passphrase=passphrase, replace=arguments.replace)
            print(f"Restored {arguments.state}. Fingers or hands in it: {plan['fingers']}.")


def model(arguments: Namespace) -> None:
    from edge_vein.storage.setup import load_model

    if [bool(arguments.bundle), arguments.shipped, arguments.undo].count(True) != 1:
        raise VeinError("Name a bundle, or --shipped, or --undo.")
    files = load_model(arguments.bundle) if arguments.bundle else {}
    with connected(arguments) as door:
        body = zipped(files.items()) if files else b""
        flags = {name: getattr(arguments, name) for name in ("undo", "force", "preview")}
        done = door.call("PUT", "model", body, **flags)
    print(*done["trial"], sep="\n")
    if not arguments.preview:
        print(
            f"Changed the model. Fingers or hands encoded again: {done['fingers']}. To go back, use --undo."
        )
