"""The commands that enrol and recognise fingers."""

import json
import sys
from argparse import Namespace
from dataclasses import asdict

from edge_vein.capture.images import read_grey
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


class _NewOrExisting(Site):
    def __init__(self, arguments: Namespace) -> None:
        super().__init__(arguments.state, arguments.key_file)
        self._sensor, self._model = arguments.sensor and Sensor.load(arguments.sensor), arguments.model

    def open_recognizer(self) -> Recognizer:
        return Recognizer.open(self.state, self._sensor, self._model, key_file=self.key_file)


def enroll(arguments: Namespace) -> None:
    if arguments.images:
        check_image_count(len(arguments.images))
    for image in arguments.images:
        read_grey(image)  # a broken file is an error, even beside good ones
    daemon, name, store = Daemon(arguments.state), arguments.name, arguments.state / STORE_FILE
    running, options = is_running(arguments.state), (arguments.admin, arguments.finger, arguments.duress)
    if running and (arguments.sensor or arguments.model):
        raise VeinError("The running daemon has its own sensor and bundle. Leave out --sensor and --model.")
    if not arguments.images:
        if not running:
            raise VeinError(f"Name some images, or start the daemon on {arguments.state} to use its sensor.")
        print(f"Place the finger or hand {PLACEMENTS} times, and lift it in between.", flush=True)
        daemon.enroll_at_sensor(name, *options)
        print(f"Enrolled {name}.")
        return
    new = not running and not store.exists()
    with operations(arguments, _NewOrExisting(arguments)) as door:
        try:
            kept = door.enroll(name, arguments.images, *options)
        except EnrollmentError:
            # A first enrolment that fails leaves no store, so that the next can name another sensor.
            if new and not door.people():
                store.unlink()
            raise
    print(f"Enrolled {name} from {kept} of {len(arguments.images)} images.")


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
