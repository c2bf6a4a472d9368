"""Guided enrolment. The camera is shown only while it collects placements, and only to whoever asked."""

import base64
import secrets
import time

import cv2
import numpy as np
from flask import Blueprint, abort, current_app, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from edge_vein.capture.images import read_grey, to_jpeg
from edge_vein.console.guard import operations, site
from edge_vein.imaging.pictures import stage_pictures
from edge_vein.imaging.reasons import Unusable
from edge_vein.office.requests import Enrolment

UNWATCHED_SECONDS = 8  # a browser that has not asked for this long has gone
_KEPT = 8
_LONGEST_SIDE = 480
pages = Blueprint("enrolment", __name__, url_prefix="/enrolment")


@pages.post("/")
def start() -> ResponseReturnValue:
    person = site().recognizer.register.roll.person(request.args["name"])
    label = request.form.get("label", "").strip() or (
        f"{site().recognizer.sensor.part} {len(person.fingers) + 1}" if person.fingers else ""
    )
    enrolment = operations().start_enrolment(
        person.name, label=label, duress="duress" in request.form, patience=UNWATCHED_SECONDS
    )
    key, recent = secrets.token_urlsafe(8), list(current_app.extensions.get("enrolments", {}).items())
    current_app.extensions["enrolments"] = dict([*recent[-_KEPT:], ((session["token"], key), enrolment)])
    return redirect(url_for(".page", key=key), 303)


@pages.get("/<key>")
def page(key: str) -> str:
    return render_template("enrolment.html", enrolment=_find(key), key=key)


@pages.get("/<key>/progress")
def progress(key: str) -> ResponseReturnValue:
    enrolment = _find(key)
    fields = {"placed": enrolment.placed, "needed": enrolment.needed, "advice": enrolment.advice}
    if enrolment.done.done():
        return fields | {"ended": True, "problem": str(enrolment.done.exception() or "")}
    if not enrolment.abandoned:
        enrolment.wanted_until = time.monotonic() + UNWATCHED_SECONDS
    frame = enrolment.frame
    return fields | ({} if frame is None else _pictures(frame))


@pages.post("/<key>/cancel")
def cancel(key: str) -> ResponseReturnValue:
    (enrolment := _find(key)).abandon()
    return redirect(url_for("people.edit", name=enrolment.name), 303)


def _find(key: str) -> Enrolment:
    found: Enrolment | None = current_app.extensions.get("enrolments", {}).get((session["token"], key))
    return found or abort(404, "That enrolment is over.")


def _pictures(frame: np.ndarray) -> dict[str, str]:
    stages, fields = {}, {}
    try:
        for stage, picture in stage_pictures(read_grey(frame), site().recognizer.sensor):
            stages[stage] = picture
    except Unusable as unusable:
        fields = {"advice": str(unusable.reason)} if unusable.present else {}
    shown = {
        "camera": stages.get("outline", stages["frame"]),
        "region": stages.get("flat", stages.get("region")),
    }
    return fields | {name: _data_url(picture) for name, picture in shown.items() if picture is not None}


def _data_url(picture: np.ndarray) -> str:
    shrink = min(1, _LONGEST_SIDE / max(picture.shape))
    small = cv2.resize(picture.astype(np.float32), None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    return "data:image/jpeg;base64," + base64.b64encode(to_jpeg(small)).decode()
