"""The pages about people. They act by id, so a page that was left open cannot act on someone else."""

import io

from flask import Blueprint, g, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from edge_vein.console import forms
from edge_vein.console.guard import actor, controller, logins, with_confirmation
from edge_vein.directory import search
from edge_vein.directory.details import DETAILS, as_text
from edge_vein.directory.documents import Credential, Person
from edge_vein.directory.operations import people
from edge_vein.errors import VeinError

PAGE = 50
pages = Blueprint("people", __name__)


@pages.get("/people")
def listing() -> str:
    found = search.people(controller().snapshot, request.args.get("q", ""))
    page = max(min(request.args.get("page", 1, int), -(-len(found) // PAGE)), 1)
    shown = found[(page - 1) * PAGE : page * PAGE]
    return render_template(
        "people.html", shown=shown, total=len(found), page=page, more=len(found) > page * PAGE
    )


@pages.route("/person", methods=["GET", "POST"])
def edit() -> ResponseReturnValue:
    if request.method == "POST":
        person, changed = save_details()
        return _done("Saved." if changed else "Nothing was changed.", person.id)
    snapshot = controller().snapshot
    if not (id := request.args.get("id")):
        blank = as_text(Person(name=""), snapshot)
        return render_template("person.html", person=None, fingers=[], details=blank)
    person = snapshot.person(id)
    return render_template(
        "person.html",
        person=person,
        fingers=snapshot.fingers(person),
        details=as_text(person, snapshot),
    )


def save_details() -> tuple[Person, bool]:
    """Saves what the person's form holds. Also returns whether that changed anything."""
    if not (id := request.args.get("id")):
        return people.add(actor(), {key: request.form[key] for key in DETAILS if key in request.form}), True
    with controller().lock:
        snapshot = controller().directory.current()
        old = snapshot.person(id)
        edits = forms.edits(as_text(old, snapshot))
        person = people.edit(actor(), id, edits) if edits else old
    return person, person != old


@pages.post("/person/password")
def password() -> ResponseReturnValue:
    logins().check(g.administrator, request.form["own"], request.remote_addr or "")
    if request.form["new"] != request.form["again"]:
        raise VeinError("The two passwords differ.")
    with controller().lock:  # or the id of someone just erased would be taken for a new name
        person = people.set_password(
            actor(), controller().snapshot.person(request.args["id"]).id, request.form["new"]
        )
    return _done("The password is set.", person.id)


@pages.post("/person/remove-finger")
def remove_finger() -> ResponseReturnValue:
    others = people.remove_credential(actor(), request.args["finger"])
    return _done(f"The {controller().sensor.part} is removed.{_still_here(others)}", request.args["id"])


@pages.post("/person/erase")
def erase() -> ResponseReturnValue:
    if "sure" not in request.form:
        raise VeinError("Tick the box to confirm. Nothing was erased.")
    return _done(f"Erased for good.{_still_here(people.erase(actor(), request.args['id']))}")


@pages.get("/people.csv")
def export_csv() -> ResponseReturnValue:
    file = io.BytesIO(b"".join(people.export_csv(actor())))
    return send_file(file, "text/csv", as_attachment=True, download_name="people.csv")


@pages.app_template_global()
def limits(person: Person) -> list[str]:
    details = as_text(person, controller().snapshot)
    worded = {"groups": "{}", "schedule": "{}", "starts": "from {}", "expires": "until {}"}
    return [words.format(details[key]) for key, words in worded.items() if details[key]]


@pages.app_template_filter()
def finger_label(finger: Credential) -> str:
    return finger.label or f"{finger.kind} {finger.number}"


def _still_here(others: list[str]) -> str:
    return f" The same person may still get in as {' and '.join(others)}." if others else ""


def _done(message: str, id: str | None = None) -> ResponseReturnValue:
    return forms.done(with_confirmation(message), url_for(".edit", id=id) if id else url_for(".listing"))
