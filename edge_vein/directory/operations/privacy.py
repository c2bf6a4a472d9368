"""Gives a person everything that is held about them, and erases visitors once they have gone."""

import time
from contextlib import suppress
from datetime import timedelta

from edge_vein.directory.controller import Actor, Controller
from edge_vein.directory.details import as_text
from edge_vein.directory.documents import Person
from edge_vein.directory.operations import record_feed
from edge_vein.errors import VeinError
from edge_vein.records.record import Kind

_SETTLED_SECONDS = 3600


def everything_about(actor: Actor, id: str) -> dict[str, object]:
    """Frames and hashes are only described: veins leave the device sealed or not at all."""
    directory, local = actor.directory, actor.controller.clock.local
    with directory.lock:
        snapshot = directory.current()
        person = snapshot.person(id)
        with directory.store.transaction():
            frames = {
                f.id: [(c.at, c.door) for c in directory.store.captures(f.id)]
                for f in snapshot.fingers(person)
            }
    doors = actor.controller.door_names()
    held = {
        "id": id,
        **as_text(person, snapshot),
        "has_password": bool(person.password),
        "has_pin": bool(person.pin),
        "tokens": [
            {"label": t.label, "read_only": t.read_only, "made": local(t.made).isoformat()}
            for t in person.tokens
        ],
        "fingers": [
            {
                **finger.model_dump(include={"id", "kind", "label", "duress"}),
                "frames": [
                    {"taken": local(at).isoformat(), "door": doors.get(door, door)}
                    for at, door in frames[finger.id]
                ],
            }
            for finger in snapshot.fingers(person)
        ],
        "records": record_feed.about(actor, id),
    }
    actor.record(Kind.EXPORT, id, "everything held")
    return held


class VisitorErasure:
    """They must be due for an hour, so that a clock that leaps and is put right erases no one."""

    def __init__(self, controller: Controller, keep_days: int) -> None:
        self._controller, self._kept = controller, timedelta(keep_days)
        self._due_since: dict[str, float] = {}

    def tick(self) -> None:
        controller, now = self._controller, time.monotonic()
        local = controller.clock.now()
        visitors = (person for person in controller.snapshot.people.values() if person.role == "visitor")
        due = {person.id: person for person in visitors if local and person.expired(local - self._kept)}
        self._due_since = {id: self._due_since.get(id, now) for id in due}
        if settled := [due[id] for id, since in self._due_since.items() if now - since >= _SETTLED_SECONDS]:
            with suppress(VeinError):
                self._erase(settled)

    def _erase(self, visitors: list[Person]) -> None:
        controller, actor = self._controller, Actor(self._controller, "schedule")
        if site := actor.directory.site:  # or one door's wrong clock would erase them from every door
            ended_by = controller.clock.local(site.time()) - self._kept
            visitors = [person for person in visitors if person.expired(ended_by)]
        with actor.changing() as change:
            for person in visitors:
                if change.before.get(person.id) == person:  # or they have just been given longer
                    change.remove(person)
                    change.events.append((Kind.ERASED, person.id, ""))
