"""The records: filtered, paged and exported."""

from flask import Blueprint, Response, render_template, request

from edge_vein.console.guard import actor
from edge_vein.directory.operations import records
from edge_vein.records.record import Kind

PAGE = 50
pages = Blueprint("records", __name__)


@pages.get("/records")
def listing() -> str:
    at, number = request.args.get("at", type=float), request.args.get("number", type=int)
    after = (at, number) if at is not None and number and 0 < number < 2**63 else None
    found, following = records.page(actor(), _search(), PAGE, after)
    return render_template("records.html", records=found, following=following, search=_search(), kinds=Kind)


@pages.get("/records.csv")
def export_csv() -> Response:
    attachment = {"Content-Disposition": "attachment; filename=records.csv"}
    return Response(records.export_csv(actor(), _search()), mimetype="text/csv", headers=attachment)


def _search() -> dict[str, str]:
    return {key: request.args[key] for key in records.SEARCH_KEYS if request.args.get(key)}
