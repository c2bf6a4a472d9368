"""The tuning page. The camera is shown only while the door has lent its sensor, and only to whoever asked."""

from contextlib import suppress
from dataclasses import asdict

from flask import Blueprint, render_template, session, url_for
from flask.typing import ResponseReturnValue

from edge_vein.console.forms import done
from edge_vein.console.guard import actor, controller
from edge_vein.console.pictures import data_url
from edge_vein.directory.operations import sensor_loan
from edge_vein.errors import NotFound, VeinError
from edge_vein.tuning.figures import assess
from edge_vein.tuning.views import views

pages = Blueprint("tuning", __name__, url_prefix="/tuning")


@pages.get("/", defaults={"key": None})
@pages.get("/<key>")
def page(key: str | None) -> str:
    return render_template("tuning.html", key=key, minutes=sensor_loan.UNUSED_MINUTES["tuning"])


@pages.post("/")
def start() -> ResponseReturnValue:
    return done("", url_for(".page", key=sensor_loan.start(actor(), "tuning", session["token"]).id))


@pages.get("/<key>/view")
def view(key: str) -> ResponseReturnValue:
    try:
        frame, _ = sensor_loan.find(actor(), key, session["token"]).take() or (None, "")
    except VeinError as error:
        return {"ended": str(error)}
    if frame is None:
        return {}
    sensor = controller().sensor
    assessment = assess(frame, sensor)
    pictures = {name: data_url(picture) for name, picture in views(frame, sensor).items()}
    return {"figures": list(map(asdict, assessment.figures)), "advice": assessment.advice, **pictures}


@pages.post("/<key>/stop")
def stop(key: str) -> ResponseReturnValue:
    with suppress(NotFound):
        sensor_loan.find(actor(), key, session["token"]).end()
    return done("Tuning has stopped.", url_for(".page"))
