"""The routes that enrol and recognise. Each imports what it needs, so that the others start without it."""

import re
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from edge_vein.api.requests import actor, files, flag
from edge_vein.errors import EnrollmentError

if TYPE_CHECKING:
    from edge_vein.directory.enrolment import NewFinger

_DECODED_BYTES = 100_000_000  # 80 frames of 640x480. What memory cannot hold is decoded again later.
routes = Blueprint("fingers", __name__)


@routes.post("/credentials")
def enrol_from_images() -> ResponseReturnValue:
    from edge_vein.capture.images import Image, decode
    from edge_vein.directory.enrolment import enrol

    images: list[Image] = []
    size, file_names = 0, {}
    for number, (name, data) in enumerate(files(), 1):
        grey = decode(data, name)  # a broken file is an error, even beside good ones
        size, file_names[f"image {number}"] = size + grey.nbytes, name
        images.append(grey if size <= _DECODED_BYTES else data)

    def named(text: str) -> str:
        return re.sub(r"image \d+(?=: )", lambda found: file_names.get(found[0], found[0]), text)

    try:
        enrolled = enrol(actor().directory, actor().changing, _wanted(), images)
    except EnrollmentError as error:
        raise EnrollmentError(named(str(error))) from None
    credential, left_out = enrolled.credential, list(map(named, enrolled.left_out))
    return {
        "id": credential.id,
        "person": credential.person,
        "kept": enrolled.kept,
        "left_out": left_out,
    }, 201


@routes.post("/enrolments")
def start_at_sensor() -> ResponseReturnValue:
    from edge_vein.directory.operations import at_sensor

    return {"id": at_sensor.start(actor(), _wanted()).id}, 201


@routes.get("/enrolments/<id>")
def watch(id: str) -> ResponseReturnValue:
    from edge_vein.directory.operations import at_sensor

    return at_sensor.find(actor(), id).watch()


@routes.delete("/enrolments/<id>")
def cancel(id: str) -> ResponseReturnValue:
    from edge_vein.directory.operations import at_sensor

    at_sensor.find(actor(), id).abandon()
    return {}


@routes.post("/identify")
def identify() -> ResponseReturnValue:
    """With `name`, it verifies. `refusal` is why the door would keep that finger out now, if it would."""
    from edge_vein.access.situation import Situation
    from edge_vein.access.verdict import decide
    from edge_vein.capture.images import decode
    from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE
    from edge_vein.recognizer import decision, examine

    controller, grey = (
        actor().controller,
        decode(request.get_data(), request.args.get("file_name", "The image")),
    )
    rate = controller.false_accept_rate or DEFAULT_FALSE_ACCEPT_RATE
    evidence, snapshot = examine(controller.directory, grey, rate, request.args.get("name"))
    refusal = (
        decide(evidence, snapshot, replace(Situation.at(controller), factors="vein")).detail
        if evidence.matches
        else ""
    )
    return asdict(decision(evidence, snapshot)) | {"refusal": refusal}


def _wanted() -> "NewFinger":
    from edge_vein.directory.enrolment import NewFinger

    return NewFinger(request.args["name"], None, flag("admin"), request.args.get("label", ""), flag("duress"))
