"""The Status page, the door's commands, and what every open page asks for each second."""

import threading
import time
from collections.abc import Callable, Mapping
from functools import cache

from flask import Blueprint, current_app, g, render_template, request
from flask.typing import ResponseReturnValue

from edge_vein.console.forms import done, with_new_tokens
from edge_vein.console.guard import actor, controller, with_confirmation
from edge_vein.directory.operations import alarms, door, records

_LATEST = 8
_drawing = threading.Lock()
pages = Blueprint("door", __name__)


@pages.get("/")
def status() -> str:
    return render_template(
        "status.html", status=door.status(actor()), records=records.latest(actor(), _LATEST)
    )


@pages.get("/live")
def live() -> ResponseReturnValue:
    """The live parts of a page, by their elements' ids. They come only after a change."""
    parts, (state, record) = {}, g.version.split("_")
    if request.args.get("version") != g.version:
        parts["alarms"] = render_template("alarms.html")
        if "status" in request.args:
            context = cache(lambda: {"status": door.status(actor())})
            parts |= {part: _shared(f"{part}.html", state, context) for part in ("state", "overview")}
            parts["latest"] = _shared(
                "record_table.html", state + record, lambda: {"records": records.latest(actor(), _LATEST)}
            )
    return {"parts": parts, "version": g.version, "clock": time.monotonic()}


@pages.before_app_request
def note_version() -> None:
    """Before anything is read for the page, so that a change meanwhile is fetched."""
    now = controller()
    state = id(now.snapshot), now.door_open, now.alarms.paused_until, time.time() // 60
    g.version = f"{hash((*state, *now.alarms.standing(), *now.faults.items()))}_{now.last_record}"


@pages.post("/door/<any(unlock, lockdown, normal):command>")
def command(command: str) -> ResponseReturnValue:
    said = door.COMMANDS[command](actor(), request.form.get("asked_at", type=float))
    return done(said if command == "unlock" else with_confirmation(said))


@pages.post("/alarms/<key>/acknowledge")
def acknowledge(key: str) -> ResponseReturnValue:
    return done(f"Acknowledged: {alarms.acknowledge(actor(), key).what}.")


def _shared(template: str, version: str, context: Callable[[], Mapping[str, object]]) -> str:
    """Drawn once for all open pages, which would otherwise slow the door after every entry."""
    drawn = current_app.extensions.setdefault("live", {})
    with _drawing:
        if drawn.get(template, ("", ""))[0] != version:
            drawn[template] = version, render_template(template, **context())
        return with_new_tokens(drawn[template][1])
