"""The commands that enrol and recognise fingers."""

import json
import sys
import time
from argparse import Namespace
from contextlib import suppress

from edge_vein.api.client import Client, is_running, zipped
from edge_vein.capture.images import read_file
from edge_vein.cli.connection import connected
from edge_vein.errors import EnrollmentError, VeinError
from edge_vein.imaging.reasons import Reason

_POLL_SECONDS = 0.1


def enroll(arguments: Namespace) -> None:
    wanted = {
        "name": arguments.name,
        "admin": arguments.admin,
        "label": arguments.finger,
        "duress": arguments.duress,
    }
    if not arguments.images:
        if not is_running(arguments.state):
            raise VeinError(f"Name some images, or start the daemon on {arguments.state} to use its sensor.")
        with connected(arguments) as door:
            _at_sensor(door, wanted)
        return print(f"Enrolled {arguments.name}.")
    from edge_vein.recognition.enrolment import check_image_count

    check_image_count(len(arguments.images))
    images = zipped((str(path), read_file(path)) for path in arguments.images)
    with connected(arguments, create=True) as door:
        enrolled = door.call("POST", "credentials", images, **wanted)
    for cause in enrolled["left_out"]:
        print(f"Left out {cause}.", file=sys.stderr)
    print(f"Enrolled {arguments.name} from {enrolled['kept']} of {len(arguments.images)} images.")


def _at_sensor(door: Client, wanted: dict[str, object]) -> None:
    """Waits for the person: the daemon's own timeout ends it."""
    started = door.call("POST", "enrolments", **wanted)
    path, shown = f"enrolments/{started['id']}", None
    try:
        while not (progress := door.call("GET", path)).get("ended"):
            if progress["needed"] and shown is None:
                print(
                    f"Place the finger or hand {progress['needed']} times, and lift it in between.",
                    flush=True,
                )
                shown = ""
            if progress["advice"] not in ("", shown):
                print(f"{progress['advice'].capitalize()}.", flush=True)
                shown = progress["advice"]
            time.sleep(_POLL_SECONDS)
    except KeyboardInterrupt:
        with suppress(VeinError, OSError):
            door.call("DELETE", path)
        raise
    if progress["problem"]:
        raise EnrollmentError(progress["problem"])


def identify(arguments: Namespace) -> int:
    """With a name, it verifies."""
    query = {"name": arguments.name} if "name" in arguments else {}
    image, file = read_file(arguments.image), str(arguments.image).encode(errors="replace")
    with connected(arguments) as door:
        decision = door.call("POST", "identify", image, file_name=file, **query)
    if refusal := decision.pop("refusal"):
        print(f"The image is known, but the door would refuse it now: {refusal}.", file=sys.stderr)
    if arguments.json:
        print(json.dumps(decision))
    elif decision["accepted"]:
        print(f"Accepted: {decision['identity']} (score {decision['score']:.1f})")
    elif Reason(decision["reason"]).try_again:
        print(f"Try again: {decision['reason']}")
    else:
        print(f"Refused: {decision['reason']} (score {decision['score']:.1f})")
    return 0 if decision["accepted"] else 1
