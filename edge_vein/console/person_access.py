"""The parts of a person's page about getting in: why or why not, their PIN, their tokens and their data."""

import io
import json

from flask import Blueprint, g, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from edge_vein.access.explanation import Explanation, explain
from edge_vein.console import forms
from edge_vein.console.guard import actor, controller, logins, with_confirmation
from edge_vein.directory.documents import Person
from edge_vein.directory.operations import people, privacy, tokens
from edge_vein.errors import VeinError

pages = Blueprint("person_access", __name__)


@pages.app_template_global()
def explanation(person: Person) -> Explanation:
    return explain(person, controller())


@pages.app_template_global()
def tokens_of(person: Person) -> list[tokens.Listed]:
    return [token for token in tokens.listing(controller()) if token.person_id == person.id]


@pages.post("/person/pin")
def set_pin() -> ResponseReturnValue:
    if not request.form["pin"] or request.form["pin"] != request.form["pin_again"]:
        raise VeinError("Type the same PIN twice.")
    people.edit(actor(), request.args["id"], {"pin": request.form["pin"]})
    return forms.done("The PIN is set.")


@pages.post("/person/remove-pin")
def remove_pin() -> ResponseReturnValue:
    people.edit(actor(), request.args["id"], {"pin": ""})
    return forms.done(with_confirmation("The PIN is removed."))


@pages.post("/person/token")
def make_token() -> ResponseReturnValue:
    """It outlasts the login, so a console that was left open must not be enough."""
    logins().check(g.administrator, request.form["password"], request.remote_addr or "")
    id = request.args["id"]
    secret = tokens.make(actor(), id, request.form["purpose"], "read_only" in request.form)
    return forms.done("", url_for(".show_token", key=forms.keep((id, secret))))


@pages.get("/person/token/<key>")
def show_token(key: str) -> str:
    id, secret = forms.kept(key, take=True)
    return render_template("token.html", id=id, secret=secret)


@pages.post("/person/revoke-token")
def revoke_token() -> ResponseReturnValue:
    tokens.revoke(actor(), request.args["id"], request.args["token"])
    return forms.done(with_confirmation("The token is revoked."))


@pages.get("/person.json")
def export() -> ResponseReturnValue:
    held = json.dumps(privacy.everything_about(actor(), request.args["id"]), indent=2, ensure_ascii=False)
    return send_file(io.BytesIO(held.encode()), "application/json", True, "person.json")
