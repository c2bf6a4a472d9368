"""Guided enrolment. The camera is shown only while it collects placements, and only to whoever asked."""

from itertools import count

import numpy as np
from flask import Blueprint, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response

from edge_vein.capture.images import read_grey
from edge_vein.console import forms
from edge_vein.console.guard import actor, controller
from edge_vein.console.people import finger_label, save_details
from edge_vein.console.pictures import data_url
from edge_vein.directory import names
from edge_vein.directory.enrolment import NewFinger
from edge_vein.directory.operations import at_sensor
from edge_vein.errors import VeinError
from edge_vein.imaging.pictures import stage_pictures
from edge_vein.imaging.reasons import Unusable

pages = Blueprint("enrolment", __name__, url_prefix="/enrolment")


@pages.post("/")
def start() -> ResponseReturnValue:
    """The person's details are saved first, so that no one is enrolled without the limits just typed."""
    person, changed = save_details()
    saved, label = "The details are saved. " * changed, request.form.get("label", "").strip()
    taken = {names.key(finger_label(finger)) for finger in controller().snapshot.fingers(person)}
    free = (text for n in count(len(taken) + 1) if (text := f"{controller().sensor.part} {n}") not in taken)
    wanted = NewFinger(person=person.id, label=label or next(free), duress="duress" in request.form)
    try:
        if names.key(label) in taken:
            raise VeinError(
                f"One is already labelled {label}. Give this one another label, or remove that one."
            )
        enrolment = at_sensor.start(actor(), wanted, session["token"])
    except VeinError as error:
        return _back_to_person(wanted, saved.strip(), str(error))
    return forms.done(saved.strip(), url_for(".page", key=enrolment.id))


@pages.get("/<key>")
def page(key: str) -> str:
    enrolment = _find(key)
    enrolment.keep_alive()
    enrolment.views += 1
    return render_template("enrolment.html", wanted=enrolment.wanted, key=key, view=enrolment.views)


@pages.get("/<key>/progress")
def progress(key: str) -> ResponseReturnValue:
    enrolment = _find(key)
    fields, frame = enrolment.watch(), enrolment.frame
    return fields | ({} if frame is None else _pictures(frame))


@pages.post("/<key>/left")
def left(key: str) -> ResponseReturnValue:
    """A reload asks for the new page before it leaves the old one, so only the latest view ends it."""
    if (enrolment := _find(key)).views == request.args.get("view", type=int):
        enrolment.abandon()
    return "", 204


@pages.post("/<key>/cancel")
def cancel(key: str) -> ResponseReturnValue:
    (enrolment := _find(key)).abandon()
    wanted, stored = enrolment.wanted, False
    if enrolment.seen_complete.is_set():  # too late to stop it
        stored = not enrolment.done.exception()
    if stored:
        return forms.done(f"Enrolled: {wanted.label}.", url_for("people.edit", id=wanted.person))
    return _back_to_person(wanted, "The enrolment has ended, and nothing was stored.")


def _back_to_person(wanted: NewFinger, notice: str, problem: str = "") -> Response:
    page = url_for("people.edit", id=wanted.person)
    typed = {"label": [wanted.label], "duress": ["on"] * wanted.duress}
    return forms.answer(forms.Outcome(page, notice, problem, page, typed))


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
