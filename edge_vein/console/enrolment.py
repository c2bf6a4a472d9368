"""Guided enrolment. The camera is shown only while it collects placements, and only to whoever asked."""

import numpy as np
from flask import Blueprint, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from edge_vein.capture.images import read_grey
from edge_vein.console.guard import actor, controller
from edge_vein.console.people import save_details
from edge_vein.console.pictures import data_url
from edge_vein.directory.enrolment import NewFinger
from edge_vein.directory.operations import at_sensor
from edge_vein.imaging.pictures import stage_pictures
from edge_vein.imaging.reasons import Unusable

pages = Blueprint("enrolment", __name__, url_prefix="/enrolment")


@pages.post("/")
def start() -> ResponseReturnValue:
    person, snapshot = save_details()[0], controller().snapshot
    fingers = snapshot.fingers(person)
    label = request.form.get("label", "").strip() or (
        f"{controller().sensor.part} {fingers[-1].number + 1}" if fingers else ""
    )
    wanted = NewFinger(person=person.id, label=label, duress="duress" in request.form)
    return redirect(url_for(".page", key=at_sensor.start(actor(), wanted, session["token"]).id), 303)


@pages.get("/<key>")
def page(key: str) -> str:
    return render_template("enrolment.html", enrolment=_find(key), key=key)


@pages.get("/<key>/progress")
def progress(key: str) -> ResponseReturnValue:
    enrolment = _find(key)
    fields, frame = enrolment.watch(), enrolment.frame
    return fields | ({} if frame is None else _pictures(frame))


@pages.post("/<key>/cancel")
def cancel(key: str) -> ResponseReturnValue:
    (enrolment := _find(key)).abandon()
    return redirect(url_for("people.edit", id=enrolment.wanted.person), 303)


def _find(key: str) -> at_sensor.Enrolment:
    return at_sensor.find(actor(), key, session["token"])


def _pictures(frame: np.ndarray) -> dict[str, str]:
    stages, fields = {}, {}
    try:
        for stage, picture in stage_pictures(read_grey(frame), controller().sensor):
            stages[stage] = picture
    except Unusable as unusable:
        fields = {"advice": str(unusable.reason)} if unusable.present else {}
    shown = {
        "camera": stages.get("outline", stages["frame"]),
        "region": stages.get("flat", stages.get("region")),
    }
    return fields | {name: data_url(picture) for name, picture in shown.items() if picture is not None}
