"""The routes about people. They take ids, and `lookup` gives the id for a name."""

import heapq
from base64 import urlsafe_b64decode, urlsafe_b64encode
from dataclasses import asdict

from flask import Blueprint, Response, abort, request
from flask.typing import ResponseReturnValue

from edge_vein.api.public import Paging, link_next, public
from edge_vein.api.requests import actor, flag, forced, on_network, texts
from edge_vein.api.shapes import Access, Finger, NewPerson, PersonDetails, PersonShown, Removed
from edge_vein.directory import names
from edge_vein.directory.documents import Person, Tombstone
from edge_vein.directory.operations import people, privacy, tokens
from edge_vein.directory.spreadsheet import MAX_CSV_BYTES

routes = Blueprint("people", __name__)


class PeopleQuery(Paging):
    external_id: str = ""


@public("GET", "/people")
def list_people(query: PeopleQuery) -> list[PersonShown]:
    """List people by name

    While there are more, the Link header has the next page.
    """
    snapshot = actor().directory.current()
    found = snapshot.people.values()
    wanted = (
        snapshot.having(Person, "external id", names.key(query.external_id)) if query.external_id else found
    )
    size = query.limit if on_network() or "limit" in query.model_fields_set else len(wanted)
    after = _place(query.after)
    places = heapq.nsmallest(size + 1, (place for p in wanted if (place := (p.name, p.id)) > after))
    if len(places) > size:
        link_next(query, urlsafe_b64encode("\n".join(places[size - 1]).encode()).decode())
    return [PersonShown.of(snapshot.people[id], snapshot) for _, id in places[:size]]


def _place(cursor: str) -> tuple[str, str]:
    """A name and an id, so that paging goes on even if that person is erased meanwhile."""
    try:
        name, parted, id = urlsafe_b64decode(cursor).decode().rpartition("\n")
    except ValueError:
        name = parted = id = ""
    if cursor and not parted:
        abort(400, "Take `after` from the Link header of the page before.")
    return name, id


@public("POST", "/people", 201)
def add_person(body: NewPerson) -> PersonShown:
    """Add a person"""
    return PersonShown.of(people.add(actor(), body.texts()), actor().directory.snapshot)


@public("GET", "/people/<id>")
def show_person(id: str) -> PersonShown:
    """Show a person"""
    snapshot = actor().directory.current()
    return PersonShown.of(snapshot.person(id), snapshot)


@public("PATCH", "/people/<id>")
def change_person(id: str, body: PersonDetails) -> PersonShown:
    """Change the details that are given. An empty one is cleared."""
    return PersonShown.of(people.edit(actor(), id, body.texts(), forced()), actor().directory.snapshot)


@public("DELETE", "/people/<id>")
def erase_person(id: str) -> Removed:
    """Erase a person for good"""
    return Removed(still_here=people.erase(actor(), id, forced()))


@public("GET", "/people/<id>/access")
def explain_access(id: str) -> Access:
    """Say whether a person may enter now, and which rule decides"""
    from edge_vein.access.explanation import explain

    return Access(**asdict(explain(actor().directory.current().person(id), actor().controller)))


@public("GET", "/people/<id>/credentials")
def list_credentials(id: str) -> list[Finger]:
    """List a person's fingers or hands. Their card and PIN are details of the person."""
    snapshot = actor().directory.current()
    return [Finger.of(finger, snapshot) for finger in snapshot.fingers(snapshot.person(id))]


@public("DELETE", "/credentials/<id>")
def remove_credential(id: str) -> Removed:
    """Remove one finger or hand"""
    return Removed(still_here=people.remove_credential(actor(), id, forced()))


@routes.get("/people/<id>/everything")
def export_person(id: str) -> ResponseReturnValue:
    return privacy.everything_about(actor(), id)


@routes.post("/people/<id>/tokens")
def make_token(id: str) -> ResponseReturnValue:
    return {"token": tokens.make(actor(), id, request.args.get("label", ""), flag("read_only"))}, 201


@routes.delete("/people/<id>/tokens")
def revoke_tokens(id: str) -> ResponseReturnValue:
    return {"revoked": tokens.revoke(actor(), id, request.args.get("which"))}


@routes.get("/tokens")
def list_tokens() -> ResponseReturnValue:
    actor().directory.current()
    return [asdict(token) for token in tokens.listing(actor().controller)]


@routes.get("/lookup")
def lookup() -> ResponseReturnValue:
    """The kind is person, credential, or tombstone for someone whom only the records still name."""
    snapshot, name = actor().directory.current(), request.args["name"]
    former = snapshot.having(Tombstone, "former name", names.key(name))
    found = former[0] if former and not snapshot.find(name) else snapshot.find_existing(name)
    return {"kind": found.KIND, "id": found.id}


@routes.put("/password")
def set_password() -> ResponseReturnValue:
    given = texts()
    person = people.set_password(actor(), given.get("name", ""), given.get("password", ""))
    return PersonShown.of(person, actor().directory.snapshot).model_dump()


@routes.get("/people.csv")
def export_csv() -> Response:
    return Response(people.export_csv(actor()), mimetype="text/csv")


@routes.post("/people.csv")
def import_list() -> ResponseReturnValue:
    from edge_vein.directory.operations import imports

    request.max_content_length = MAX_CSV_BYTES + 1  # which the import refuses in its own words
    agreed = request.args.get("agreed", "")
    return asdict(imports.run(actor(), request.get_data(), agreed, flag("preview"), flag("suspend_missing")))
