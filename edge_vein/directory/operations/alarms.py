"""Alarms in words, and acknowledging them."""

from dataclasses import dataclass

from edge_vein.directory.controller import Actor, Controller
from edge_vein.errors import NotFound, VeinError
from edge_vein.records.alarms import Alarm
from edge_vein.records.record import Kind
from edge_vein.records.wording import wording


@dataclass(frozen=True)
class Shown:
    id: str
    kind: str  # the kind of event, or "fault"
    part: str  # what is at fault
    what: str
    person: str
    since: str
    latest: str
    times: int
    effect: str
    remedy: str
    cause: str  # of a fault, for whoever mends it
    acknowledged: bool
    text: str  # the whole of it in a few sentences, without the cause


def standing(controller: Controller) -> list[Shown]:
    """It never waits."""
    return [shown(controller, alarm) for alarm in controller.alarms.standing()]


def shown(controller: Controller, alarm: Alarm) -> Shown:
    words = wording(alarm.subject, controller.sensor.part)
    since, latest = (
        controller.clock.local(at).isoformat(" ", "seconds") for at in (alarm.since, alarm.latest)
    )
    person = controller.snapshot.name(alarm.person)
    when = f"since {since}" if alarm.fault else f"at {latest}"
    again = f" ({alarm.times} times since {since})" * (alarm.times > 1)
    return Shown(
        id=alarm.id,
        kind=Kind.FAULT.value if alarm.fault else alarm.subject,
        part=alarm.subject if alarm.fault else "",
        what=words.what,
        person=person,
        since=since,
        latest=latest,
        times=alarm.times,
        effect=words.effect,
        remedy=words.remedy,
        cause=controller.faults.get(alarm.subject, ""),
        acknowledged=alarm.acknowledged,
        text=f"{words.what}{f' ({person})' * bool(person)}, {when}{again}. {words.effect} {words.remedy}",
    )


def acknowledge(actor: Actor, id: str) -> Shown:
    controller = actor.controller
    if not controller.running:
        raise VeinError(f"No daemon runs on {controller.state}. Start it, and then acknowledge its alarms.")
    if not (alarm := controller.alarms.acknowledge(id, controller.faults)):
        raise NotFound("Nothing was acknowledged: that alarm has ended, was acknowledged, or has come again.")
    actor.record(Kind.ACKNOWLEDGED, alarm.person, alarm.subject)
    return shown(controller, alarm)
