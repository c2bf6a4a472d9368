"""The pages that import a staff list: choose it, see what would change, and agree."""

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge_vein.console import forms
from edge_vein.console.guard import actor, with_confirmation
from edge_vein.directory.operations import imports
from edge_vein.directory.spreadsheet import MAX_CSV_BYTES
from edge_vein.errors import VeinError

pages = Blueprint("imports", __name__)


@pages.post("/people/import")
def upload() -> ResponseReturnValue:
    data, suspend = request.files["file"].stream.read(MAX_CSV_BYTES + 1), "suspend_missing" in request.form
    plan = imports.run(actor(), data, preview=True, suspend_missing=suspend)
    return forms.done("", url_for(".preview", key=forms.keep((data, suspend, plan))))


@pages.get("/people/import/<key>")
def preview(key: str) -> str:
    return render_template("import.html", plan=forms.kept(key)[2], key=key)


@pages.post("/people/import/<key>")
def confirm(key: str) -> ResponseReturnValue:
    data, suspend, shown = forms.kept(key, take=True)
    plan = imports.run(actor(), data, shown.consent * ("agreed" in request.form), suspend_missing=suspend)
    if not plan.applied:
        raise VeinError(
            "Nothing was imported: it would give access that you have not agreed to. Choose the file again."
        )
    said = with_confirmation(f"Added {len(plan.added)} and changed {len(plan.changed)}.")
    return forms.done(said, url_for("people.listing"))
