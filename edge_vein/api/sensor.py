"""The routes that lend the sensor. They give frames in the clear, so only the socket may serve them."""

import base64
from typing import cast, get_args

from flask import Blueprint, abort, request
from flask.typing import ResponseReturnValue

from edge_vein.api.requests import actor
from edge_vein.directory.operations import sensor_loan

routes = Blueprint("sensor", __name__)


@routes.post("/sensor/loans")
def lend() -> ResponseReturnValue:
    if (purpose := request.args["purpose"]) not in get_args(sensor_loan.Purpose):
        abort(400, "purpose must be tuning or collection.")
    return {"id": sensor_loan.start(actor(), cast(sensor_loan.Purpose, purpose)).id}, 201


@routes.get("/sensor")
def describe() -> ResponseReturnValue:
    return actor().directory.sensor.model_dump()


@routes.get("/sensor/loans/<id>")
def take(id: str) -> ResponseReturnValue:
    from edge_vein.capture.images import to_png

    frame, advice = sensor_loan.find(actor(), id).take() or (None, "")
    return {"png": frame is not None and base64.b64encode(to_png(frame)).decode(), "advice": advice}


@routes.delete("/sensor/loans/<id>")
def give_back(id: str) -> ResponseReturnValue:
    sensor_loan.find(actor(), id).end()
    return {}
