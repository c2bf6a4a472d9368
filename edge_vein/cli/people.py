"""The commands that work on a state folder: through the daemon if one runs on it, else directly."""

import json
from argparse import Namespace
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict

from edge_vein.capture.images import read_grey
from edge_vein.capture.sensor import Sensor
from edge_vein.errors import EnrollmentError, StoreError, VeinError
from edge_vein.matching.gallery import Decision
from edge_vein.recognizer import Recognizer
from edge_vein.storage.state import STORE_FILE
from edge_vein.terminal.control.client import Daemon
from edge_vein.terminal.machine import PLACEMENTS


def enroll(arguments: Namespace) -> None:
    for image in arguments.images:
        read_grey(image)  # a broken file is an error, even beside good ones
    daemon, name = Daemon(arguments.state), arguments.name
    running = daemon.is_running()
    if running and (arguments.sensor or arguments.model):
        raise VeinError("The running daemon has its own sensor and bundle. Leave out --sensor and --model.")
    if not arguments.images:
        if not running:
            raise VeinError(f"Name some images, or start the daemon on {arguments.state} to use its sensor.")
        print(f"Place the finger on the sensor {PLACEMENTS} times, and lift it in between.", flush=True)
        daemon.enroll_at_sensor(name, admin=arguments.admin)
        print(f"Enrolled {name}.")
        return
    with nullcontext(daemon) if running else _new_or_existing(arguments) as recognizer:
        kept = recognizer.enroll(name, arguments.images, admin=arguments.admin)
    print(f"Enrolled {name} from {kept} of {len(arguments.images)} images.")


def identify(arguments: Namespace) -> int:
    with _existing(arguments) as recognizer:
        return _report(recognizer.identify(read_grey(arguments.image)), arguments.json)


def verify(arguments: Namespace) -> int:
    with _existing(arguments) as recognizer:
        return _report(recognizer.verify(arguments.name, read_grey(arguments.image)), arguments.json)


def users(arguments: Namespace) -> None:
    with _existing(arguments) as recognizer:
        names, admins = recognizer.identities(), set(recognizer.administrators())
    if arguments.json:
        print(json.dumps([{"name": name, "admin": name in admins} for name in names]))
    else:
        print(
            "".join(f"{name}\tadministrator\n" if name in admins else f"{name}\n" for name in names), end=""
        )


def remove(arguments: Namespace) -> None:
    with _existing(arguments) as recognizer:
        recognizer.remove(arguments.name)
    print(f"Removed {arguments.name}.")


@contextmanager
def _new_or_existing(arguments: Namespace) -> Iterator[Recognizer]:
    """A first enrolment that fails leaves no store, so that the next can name another sensor."""
    sensor, store = arguments.sensor and Sensor.load(arguments.sensor), arguments.state / STORE_FILE
    new = not store.exists()
    with Recognizer.open(arguments.state, sensor, arguments.model, key_file=arguments.key_file) as recognizer:
        try:
            yield recognizer
        except EnrollmentError:
            if new and not recognizer.identities():
                store.unlink()
            raise


def _existing(arguments: Namespace) -> AbstractContextManager[Recognizer | Daemon]:
    """A mistyped folder must not look like a door where no one is enrolled."""
    if (daemon := Daemon(arguments.state)).is_running():
        return nullcontext(daemon)
    if not (arguments.state / STORE_FILE).exists():
        raise StoreError(f"There is no store in {arguments.state}. Check the path, or enrol someone first.")
    return Recognizer.open(arguments.state, key_file=arguments.key_file)


def _report(decision: Decision, as_json: bool) -> int:
    if as_json:
        print(json.dumps(asdict(decision)))
    elif decision.accepted:
        print(f"Accepted: {decision.identity} (score {decision.score:.1f})")
    elif decision.try_again:
        print(f"Try again: {decision.reason}")
    else:
        print(f"Refused: {decision.reason} (score {decision.score:.1f})")
    return 0 if decision.accepted else 1
