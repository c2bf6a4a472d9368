"""The pages about people. A name goes in the query, where a slash is only text."""

import io

from flask import Blueprint, flash, g, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from edge_vein.console.guard import logins, operations, site
from edge_vein.errors import VeinError
from edge_vein.people import names, rules
from edge_vein.people.details import DETAILS, as_text

PAGE = 50
pages = Blueprint("people", __name__)


@pages.get("/people")
def listing() -> str:
    search, page = (
        names.canonical(request.args.get("q", "")).casefold(),
        max(request.args.get("page", 1, int), 1),
    )
    everyone = site().recognizer.register.roll.people.values()
    found = [person for person in everyone if search in person.name.casefold() or search == person.card]
    found.sort(key=lambda person: person.name.casefold())
    now = site().clock.now()
    shown = [(person, rules.refusal(person, now)) for person in found[(page - 1) * PAGE : page * PAGE]]
    return render_template(
        "people.html", shown=shown, total=len(found), page=page, more=len(found) > page * PAGE
    )


@pages.route("/person", methods=["GET", "POST"])
def edit() -> ResponseReturnValue:
    name = request.args.get("name")
    person = site().recognizer.register.roll.person(name) if name else None
    if request.method != "POST":
        return render_template("person.html", person=person, details=as_text(person) if person else {})
    details = {key: request.form.get(key, "") for key in DETAILS}
    # Only what was edited is saved, so a page left open does not undo a suspension made elsewhere.
    edits = {key: text for key, text in details.items() if text != request.form.get(f"was_{key}")}
    try:
        name = operations().change_person(name, edits) if name else operations().add_person(details)
    except VeinError as error:
        return render_template("person.html", person=person, details=details, problem=error), 400
    return _done("Saved.", name)


@pages.post("/person/password")
def password() -> ResponseReturnValue:
    logins().check(g.administrator, request.form["own"], request.remote_addr or "")
    if request.form["new"] != request.form["again"]:
        raise VeinError("The two passwords differ.")
    name = site().recognizer.register.roll.person(request.args["name"]).name
    operations().set_password(name, request.form["new"])
    return _done("The password is set.", name)


@pages.post("/person/remove-finger")
def remove_finger() -> ResponseReturnValue:
    operations().remove_finger(request.args["identity"], keep_person=True)
    return _done(f"The {site().recognizer.sensor.part} is removed.", request.args["name"])


@pages.post("/person/erase")
def erase() -> ResponseReturnValue:
    if "sure" not in request.form:
        raise VeinError("Tick the box to confirm. Nothing was erased.")
    operations().remove(request.args["name"])
    return _done("Erased for good.")


@pages.post("/people/import")
def import_csv() -> ResponseReturnValue:
    return _done("Added {} and changed {}.".format(*operations().import_people(request.files["file"].stream)))


@pages.get("/people.csv")
def export_csv() -> ResponseReturnValue:
    operations().export_people(file := io.BytesIO())
    file.seek(0)
    return send_file(file, "text/csv", as_attachment=True, download_name="people.csv")


def _done(message: str, name: str | None = None) -> ResponseReturnValue:
    flash(message)
    return redirect(url_for(".edit", name=name) if name else url_for(".listing"), 303)
