"""The door as a whole: its state at a glance, its clock and its lock."""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass
from typing import NoReturn

from edge_vein.directory.controller import Actor, RemoteUnlock
from edge_vein.directory.directory import Directory
from edge_vein.directory.documents import Credential, Document, Lockdown, Person
from edge_vein.directory.operations import alarms
from edge_vein.errors import StoreError, VeinError
from edge_vein.records.record import Kind

FRESH_SECONDS = 4  # after that, whoever asked for the door may have left it
TOO_LATE = "the command came too late"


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
    lockdown: bool
    paused: bool
    open_hours: bool  # whether they keep it unlocked now
    alarms: list[alarms.Shown]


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
        lockdown=bool(snapshot.lockdown),
        paused=controller.running and bool(controller.alarms.paused_until),
        open_hours=controller.held_unlocked,
        alarms=alarms.standing(controller),
    )


def warnings(directory: Directory) -> Iterator[str]:
    from edge_vein.inference.bundle import NETWORK, shipped_network
    from edge_vein.inference.calibration import FEWEST_CALIBRATION_IDENTITIES

    def listed(documents: Iterable[Document]) -> str:
        return " and ".join(sorted(snapshot.name(each.id) for each in documents))

    matcher, snapshot, part = directory.matcher, directory.snapshot, directory.sensor.part
    if (identities := matcher.pipeline.calibration.identities) < FEWEST_CALIBRATION_IDENTITIES:
        yield f"The model was calibrated on only {identities} identities, so strangers may get in too often."
    manifest = matcher.pipeline.manifest
    if shipped_network() not in (manifest.sha256[NETWORK], manifest.beside, directory.store.shipped_tried):
        yield (
            "This release has a model that is newer than this door's, and may be better. To compare them on "
            "the stored frames, run: edge-vein model --shipped --preview"
        )
    yield from directory.site.notices.values() if directory.site else ()
    for id in sorted(matcher.unusable & snapshot.credentials.keys()):
        yield f"No stored frame of {snapshot.name(id)} is usable. Remove that {part}, and enrol it again."
    if waiting := len(directory.uncompared()):
        yield f"The daemon has yet to check whether {waiting:,} {part}s are enrolled twice."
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


def unlock(actor: Actor, asked_at: float | None = None) -> str:
    """Opens once, and waits to hear that it did. `asked_at` is on this device's monotonic clock."""
    _need_daemon(actor)
    request = RemoteUnlock(_deadline(asked_at))
    actor.controller.requests.put(request)
    wait([request.refusal], FRESH_SECONDS)
    if refusal := TOO_LATE if request.refusal.cancel() else request.refusal.result():
        refuse(actor, "unlock", refusal)
    actor.record(Kind.REMOTE_UNLOCK)
    return "The door was unlocked."


def lock_down(actor: Actor, asked_at: float | None = None) -> str:
    """It is obeyed however late it comes, and holds even if the disk refuses it."""
    _need_daemon(actor)
    controller = actor.controller
    effect = f"Only administrators' {controller.sensor.part}s and the exit button open it."
    with controller.lock:
        if controller.snapshot.lockdown:
            if controller.directory.site:
                with suppress(StoreError), actor.changing() as change:
                    change.put(change.before.lockdown or Lockdown(on=True), again=["on"])
            return f"The door was already locked down. {effect}"
        try:
            with actor.changing() as change:
                change.put(Lockdown(on=True))
        except StoreError as error:
            if not controller.snapshot.lockdown:
                raise StoreError(f"The door was not locked down. {error}") from None
            effect += " That could not be saved yet, so a restart would end it. Make room on the disk."
    actor.record(Kind.LOCKDOWN)
    return f"The door is locked down. {effect}"


def end_lockdown(actor: Actor, asked_at: float | None = None) -> str:
    _need_daemon(actor)
    with actor.changing() as change:
        if not change.before.lockdown:
            return "The door was not locked down."
        if time.monotonic() > _deadline(asked_at):
            refuse(actor, "normal", TOO_LATE)
        change.put(Lockdown(on=False))
    actor.record(Kind.LOCKDOWN_ENDED)
    return "The lockdown is over, and people get in as usual."


COMMANDS = {"unlock": unlock, "lockdown": lock_down, "normal": end_lockdown}  # each returns what happened


def refuse(actor: Actor, command: str, cause: str) -> NoReturn:
    actor.record(Kind.COMMAND_REFUSED, detail=f"{command}: {cause}")
    raise VeinError(
        f"{'The door was not unlocked' if command == 'unlock' else 'Nothing was changed'}: {cause}."
    )


def _deadline(asked_at: float | None) -> float:
    now = time.monotonic()
    return min(now, now if asked_at is None else asked_at) + FRESH_SECONDS


def _need_daemon(actor: Actor) -> None:
    if not actor.controller.running:
        raise VeinError(f"No daemon runs on {actor.controller.state}, so nothing was done. Start it first.")
