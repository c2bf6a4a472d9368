"""Logging in and out, and the front page."""

from contextlib import suppress

from flask import Blueprint, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from edge_vein.console.guard import actor, logins
from edge_vein.console.logins import TooSoon
from edge_vein.directory.operations import door, records
from edge_vein.errors import VeinError

_LATEST = 8
pages = Blueprint("entrance", __name__)


@pages.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("login.html")
    try:
        token = logins().log_in(request.form["name"], request.form["password"], request.remote_addr or "")
    except TooSoon as error:
        return render_template("login.html", problem=error), 429, {"Retry-After": str(error.seconds)}
    except VeinError as error:
        return render_template("login.html", problem=error), 401
    session["token"] = token
    return redirect(url_for(".status"), 303)


@pages.post("/logout")
def logout() -> ResponseReturnValue:
    logins().log_out(session.pop("token"))
    return redirect(url_for(".login"), 303)


@pages.get("/")
def status() -> str:
    latest: list[records.Shown] = []
    with suppress(VeinError, OSError):  # records that are off or at fault must not hide the status
        latest, _ = records.page(actor(), {}, _LATEST)
    return render_template("status.html", status=door.status(actor()), records=latest)
