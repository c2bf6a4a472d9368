"""The routes about people. They take ids, and `lookup` gives the id for a name."""

from flask import Blueprint, Response, request
from flask.typing import ResponseReturnValue

from edge_vein.api.requests import actor, flag, texts
from edge_vein.directory import names
from edge_vein.directory.details import as_text
from edge_vein.directory.documents import Person, Tombstone
from edge_vein.directory.operations import people
from edge_vein.directory.snapshot import Snapshot
from edge_vein.directory.spreadsheet import MAX_CSV_BYTES

routes = Blueprint("people", __name__)


def as_json(person: Person, snapshot: Snapshot) -> dict[str, object]:
    fingers = [
        {
            "identity": snapshot.name(finger.id),
            "label": finger.label,
            "duress": finger.duress,
            "id": finger.id,
        }
        for finger in snapshot.fingers(person)
    ]
    return {
        **as_text(person, snapshot),
        "fingers": fingers,
        "id": person.id,
        "shown_as": snapshot.name(person.id),
    }


@routes.get("/people")
def listing() -> ResponseReturnValue:
    snapshot = actor().directory.current()
    return [as_json(person, snapshot) for person in sorted(snapshot.people.values(), key=lambda p: p.name)]


@routes.post("/people")
def add() -> ResponseReturnValue:
    return as_json(people.add(actor(), texts()), actor().directory.snapshot), 201


@routes.get("/people/<id>")
def show(id: str) -> ResponseReturnValue:
    snapshot = actor().directory.current()
    return as_json(snapshot.person(id), snapshot)


@routes.patch("/people/<id>")
def edit(id: str) -> ResponseReturnValue:
    return as_json(people.edit(actor(), id, texts(), flag("force")), actor().directory.snapshot)


@routes.delete("/people/<id>")
def erase(id: str) -> ResponseReturnValue:
    return {"still_here": people.erase(actor(), id, flag("force"))}


@routes.delete("/credentials/<id>")
def remove_credential(id: str) -> ResponseReturnValue:
    return {"still_here": people.remove_credential(actor(), id, flag("force"))}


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
    return as_json(person, actor().directory.snapshot)


@routes.get("/people.csv")
def export_csv() -> Response:
    return Response(people.export_csv(actor()), mimetype="text/csv")


@routes.post("/people.csv")
def import_csv() -> ResponseReturnValue:
    request.max_content_length = MAX_CSV_BYTES + 1  # which the import refuses in its own words
    added, changed = people.import_csv(actor(), request.get_data())
    return {"added": added, "changed": changed}
