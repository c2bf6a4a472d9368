"""The commands that enrol and recognise fingers."""

import json
import re
import sys
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from edge_vein.capture.images import Image, read_grey
from edge_vein.capture.sensor import Sensor
from edge_vein.cli.reach import operations
from edge_vein.errors import EnrollmentError, VeinError
from edge_vein.matching.gallery import Decision
from edge_vein.office.operations import Operations
from edge_vein.office.site import Site
from edge_vein.recognizer import Recognizer, check_image_count
from edge_vein.storage.state import STORE_FILE
from edge_vein.terminal.control.client import Daemon
from edge_vein.terminal.control.link import is_running
from edge_vein.terminal.machine import PLACEMENTS

_HELD_BYTES = 100_000_000  # 80 frames of 640x480


class _NewOrExisting(Site):
    def __init__(self, arguments: Namespace) -> None:
        super().__init__(arguments.state, arguments.key_file)
        self._sensor, self._model = arguments.sensor and Sensor.load(arguments.sensor), arguments.model

    def open_recognizer(self) -> Recognizer:
        return Recognizer.open(self.state, self._sensor, self._model, key_file=self.key_file)


def enroll(arguments: Namespace) -> None:
    running = is_running(arguments.state)
    if running and (arguments.sensor or arguments.model):
        raise VeinError("The running daemon has its own sensor and bundle. Leave out --sensor and --model.")
    if arguments.images:
        _enroll_from_files(arguments, running)
    elif running:
        print(f"Place the finger or hand {PLACEMENTS} times, and lift it in between.", flush=True)
        Daemon(arguments.state).enroll_at_sensor(
            arguments.name, arguments.admin, arguments.finger, arguments.duress
        )
        print(f"Enrolled {arguments.name}.")
    else:
        raise VeinError(f"Name some images, or start the daemon on {arguments.state} to use its sensor.")


def _enroll_from_files(arguments: Namespace, running: bool) -> None:
    files, store = arguments.images, arguments.state / STORE_FILE
    check_image_count(len(files))
    images = files if running else list(_decoded(files))  # the daemon's client decodes what it sends
    new = not running and not store.exists()
    with operations(arguments, _NewOrExisting(arguments)) as door:
        try:
            kept = door.enroll(arguments.name, images, arguments.admin, arguments.finger, arguments.duress)
        except VeinError as error:
            # A first enrolment that fails leaves no store, so that the next can name another sensor.
            if new and isinstance(error, EnrollmentError) and not door.people():
                store.unlink()
            raise VeinError(_with_file_names(str(error), files)) from None
    print(f"Enrolled {arguments.name} from {kept} of {len(files)} images.")


def _decoded(files: list[Path]) -> Iterator[Image]:
    """A broken file is an error, even beside good ones. What memory cannot hold is decoded again later."""
    size = 0
    for file in files:
        grey = read_grey(file)
        size += grey.nbytes
        yield grey if size <= _HELD_BYTES else file


def _with_file_names(refusal: str, files: list[Path]) -> str:
    """The recogniser knows a decoded image only by its number."""
    names = {f"image {number}": str(file) for number, file in enumerate(files, 1)}
    return re.sub(r"image \d+(?=: )", lambda found: names.get(found[0], found[0]), refusal)


def identify(arguments: Namespace) -> int:
    with operations(arguments) as door:
        return _report(door, door.identify([read_grey(arguments.image)]), arguments.json)


def verify(arguments: Namespace) -> int:
    with operations(arguments) as door:
        return _report(door, door.verify(arguments.name, [read_grey(arguments.image)]), arguments.json)


def _report(door: Operations, decision: Decision, as_json: bool) -> int:
    if decision.identity and (refusal := door.refusal(decision.identity)):
        print(f"The image is known, but the door would refuse it now: {refusal}.", file=sys.stderr)
    if as_json:
        print(json.dumps(asdict(decision)))
    elif decision.accepted:
        print(f"Accepted: {decision.identity} (score {decision.score:.1f})")
    elif decision.try_again:
        print(f"Try again: {decision.reason}")
    else:
        print(f"Refused: {decision.reason} (score {decision.score:.1f})")
    return 0 if decision.accepted else 1
