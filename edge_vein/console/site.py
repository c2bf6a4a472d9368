"""The Doors page: every door of the site, and adding or revoking one."""

from io import BytesIO

from flask import Blueprint, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from edge_vein.console import forms
from edge_vein.console.guard import actor, controller
from edge_vein.errors import SiteError, VeinError
from edge_vein.site import invitation, joining, operations, reports

pages = Blueprint("site", __name__)


@pages.get("/doors")
def doors() -> str:
    directory = controller().directory
    if not directory.site:
        return render_template("no_site.html")
    try:
        found, trouble = operations.doors(actor()), ""
    except SiteError as error:
        found, trouble = reports.unheard(directory.snapshot, directory.store.door), str(error)
    return render_template("doors.html", doors=found, trouble=trouble, hours=operations.DEFAULT_HOURS)


@pages.post("/doors/create")
def create() -> ResponseReturnValue:
    made = joining.create(actor(), request.form["door"], request.form["database"])
    return forms.done(f"{made.door} is the first door of the site.")


@pages.post("/doors/join")
def join() -> ResponseReturnValue:
    data = request.files["file"].stream.read(invitation.LONGEST)
    joined = joining.join(actor(), invitation.Invitation.read(data))
    return forms.done(" ".join([f"This is now the door {joined.door}.", *joined.notes]))


@pages.post("/doors/invite")
def invite() -> ResponseReturnValue:
    made, notes = operations.invite(actor(), request.form["door"])
    return forms.done(" ".join(notes), url_for(".invited", key=forms.keep(made)))


@pages.get("/doors/invitation/<key>")
def invited(key: str) -> ResponseReturnValue:
    made = forms.kept(key)
    if "file" not in request.args:
        return render_template("invitation.html", door=made.door, key=key, hours=operations.DEFAULT_HOURS)
    file = BytesIO(made.text().encode())
    return send_file(file, "application/json", as_attachment=True, download_name="door.invitation")


@pages.post("/doors/revoke")
def revoke() -> ResponseReturnValue:
    if "sure" not in request.form:
        raise VeinError("Tick the box to confirm. Nothing was revoked.")
    return forms.done(operations.revoke(actor(), request.form["door"]))
