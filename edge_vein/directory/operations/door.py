"""The door as a whole: its state at a glance, its clock and its lock."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from edge_vein.directory.controller import Actor, RemoteUnlock
from edge_vein.directory.directory import Directory
from edge_vein.directory.documents import Credential, Document, Person
from edge_vein.errors import VeinError
from edge_vein.records.record import Kind


@dataclass(frozen=True)
class Status:
    running: bool
    time: str
    door: str
    people: int
    fingers: int
    model: str
    faults: dict[str, str]
    warnings: list[str]  # the door works, but someone should see to these


def status(actor: Actor) -> Status:
    """A daemon answers without waiting, even if its store is at fault."""
    controller = actor.controller
    directory = controller.opened if controller.running else controller.directory
    model = directory.matcher.pipeline.manifest.method if directory else "unknown"
    snapshot, now, faults = controller.snapshot, controller.clock.now(), controller.faults
    if cause := controller.clock.fault():
        faults["clock"] = cause
    return Status(
        controller.running,
        f"{now:%Y-%m-%d %H:%M %Z}" if now else "unknown",
        {None: "unknown", True: "open", False: "closed"}[controller.door_open],
        len(snapshot.people),
        snapshot.finger_count(),
        model,
        faults,
        list(warnings(directory)) if directory else [],
    )


def warnings(directory: Directory) -> Iterator[str]:
    from edge_vein.directory.operations.model import FEWEST_CALIBRATION_IDENTITIES

    def listed(documents: Iterable[Document]) -> str:
        return " and ".join(sorted(snapshot.name(each.id) for each in documents))

    matcher, snapshot, part = directory.matcher, directory.snapshot, directory.sensor.part
    if (identities := matcher.pipeline.calibration.identities) < FEWEST_CALIBRATION_IDENTITIES:
        yield f"The model was calibrated on only {identities} identities, so strangers may get in too often."
    for id in sorted(matcher.unusable & snapshot.credentials.keys()):
        yield f"No stored frame of {snapshot.name(id)} is usable. Remove that {part}, and enrol it again."
    for fingers in snapshot.sharing(Credential, "same as"):
        yield f"{listed(fingers)} are the same {part}, so the strictest rules apply. Remove all but one."
    for people in snapshot.sharing(Person, "name"):
        if any(map(snapshot.same_name, people)):
            yield f"{listed(people)} are the same name, so the strictest rules apply. Rename or remove one."


def accept_clock(actor: Actor) -> None:
    """For a store that was last changed under a clock that ran ahead."""
    with actor.changing():
        actor.directory.store.set_changed_at(0)
    if fault := actor.controller.clock.fault():
        raise VeinError(fault)
    actor.record(Kind.CLOCK)


def unlock(actor: Actor) -> None:
    actor.controller.requests.put(RemoteUnlock(actor.id, actor.via))
