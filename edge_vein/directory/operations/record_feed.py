"""The records in the order of writing, which no wrong clock upsets, for programs to follow."""

from collections.abc import Iterable

from edge_vein.directory.controller import Actor
from edge_vein.errors import NotFound
from edge_vein.storage.record_file import Row


def after(actor: Actor, id: str, most: int) -> list[dict[str, str]]:
    """From the oldest, if `id` is empty."""
    actor.controller.recorder.write_if_able()
    with actor.controller.recorder.reading() as file:
        if (rows := file.after(id, most)) is None:
            raise NotFound("No record has that id. It may have been deleted by age: start again without one.")
    return _named(actor, rows)


def about(actor: Actor, person: str) -> list[dict[str, str]]:
    """Also what they did as an administrator. No one else is named."""
    actor.controller.recorder.write_if_able()
    if not actor.controller.recorder.has_file:
        return []
    with actor.controller.recorder.reading() as file:
        rows = file.about(person)
    own = (
        row._replace(actor=None) if row.person == person else row._replace(person=None, detail="")
        for row in rows
    )
    return _named(actor, own)


def _named(actor: Actor, rows: Iterable[Row]) -> list[dict[str, str]]:
    snapshot, local = actor.directory.snapshot, actor.controller.clock.local
    doors = actor.controller.door_names()
    return [
        {
            "id": row.id,
            "time": local(row.at).isoformat(timespec="seconds"),
            "event": row.kind,
            "person": snapshot.name(row.person),
            "person_id": row.person or "",
            "detail": row.detail,
            "by": snapshot.name(row.actor),
            "by_id": row.actor or "",
            "via": row.via,
            "door": doors.get(row.door, row.door),
        }
        for row in rows
    ]
