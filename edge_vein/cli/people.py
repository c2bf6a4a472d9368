"""The commands that work on a state folder."""

import json
from argparse import Namespace
from dataclasses import asdict

from edge_vein.capture.images import read_grey
from edge_vein.capture.sensor import Sensor
from edge_vein.errors import StoreError
from edge_vein.matching.gallery import Decision
from edge_vein.recognizer import Recognizer
from edge_vein.storage.state import STORE_FILE


def enroll(arguments: Namespace) -> None:
    for image in arguments.images:
        read_grey(image)  # a broken file is an error, even beside good ones
    sensor = arguments.sensor and Sensor.load(arguments.sensor)
    with Recognizer.open(arguments.state, sensor, arguments.model, key_file=arguments.key_file) as recognizer:
        kept = recognizer.enroll(arguments.name, arguments.images, admin=arguments.admin)
    print(f"Enrolled {arguments.name} from {kept} of {len(arguments.images)} images.")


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


def _existing(arguments: Namespace) -> Recognizer:
    """A mistyped folder must not look like a door where no one is enrolled."""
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
