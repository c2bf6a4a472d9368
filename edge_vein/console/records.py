"""The records: filtered, counted, paged and exported."""

import math
from contextlib import suppress
from functools import partial

from flask import Blueprint, Response, render_template, request
from flask.typing import ResponseReturnValue

from edge_vein.console.guard import actor, controller
from edge_vein.directory.operations import records
from edge_vein.errors import VeinError
from edge_vein.records.record import ALARMS, Kind
from edge_vein.storage.record_file import Place

PAGE = 50
_TRAIL = 40  # how many pages Newer can step back through, before it goes to the newest
_BAD = (
    *ALARMS,
    Kind.DENIED,
    Kind.FAULT,
    Kind.CARD_LOST,
    Kind.LOGIN_REFUSED,
    Kind.COMMAND_REFUSED,
    Kind.LOCKDOWN,
)
pages = Blueprint("records", __name__)


@pages.get("/records")
def listing() -> ResponseReturnValue:
    search, trail = _search(), request.args.getlist("from")  # where this page and those before it start
    typed = {key: text for key, text in request.args.items() if text and key != "from"}
    page = partial(render_template, "records.html", search=typed, kinds=sorted(Kind), zone=_zone())
    try:
        found, following = records.page(actor(), search, PAGE, _place(trail[-1]) if trail else None)
        total = records.count(actor(), search)
    except VeinError as error:
        return page(problem=error), 400
    older = [*trail[-_TRAIL:], "{}_{}".format(*following)] if following else None
    return page(records=found, total=total, older=older, newer=trail[:-1] if trail else None)


@pages.get("/records.csv")
def export_csv() -> Response:
    attachment = {"Content-Disposition": "attachment; filename=records.csv"}
    return Response(records.export_csv(actor(), _search()), mimetype="text/csv", headers=attachment)


@pages.app_template_filter()
def tone(kind: str) -> str:
    return "bad" if kind in _BAD else "good" if kind in (Kind.GRANTED, Kind.REMOTE_UNLOCK) else ""


def _search() -> dict[str, str]:
    """Here a person is sought by any part of the name, and also as the one who acted."""
    search = {key: request.args.get(key, "") for key in records.SEARCH_KEYS}
    return search | {"person": "", "about": search["person"]}


def _place(text: str) -> Place | None:
    with suppress(ValueError):
        at, number = text.split("_")
        if math.isfinite(float(at)) and 0 < int(number) < 2**63:
            return float(at), int(number)
    return None


def _zone() -> str:
    now = controller().clock.now()
    return f"{now:%Z}" if now else "the site's time"
