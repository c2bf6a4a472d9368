"""Why someone can or cannot get in just now, by the rules that the verdict follows."""

from dataclasses import dataclass

from edge_vein.access.limits import admitting_groups
from edge_vein.access.situation import Situation
from edge_vein.access.verdict import barred
from edge_vein.directory.controller import Controller
from edge_vein.directory.details import as_text
from edge_vein.directory.documents import Group, Holiday, Person
from edge_vein.directory.operations.groups import describe
from edge_vein.directory.snapshot import Snapshot


@dataclass(frozen=True)
class Explanation:
    may_enter: bool
    rule: str  # what keeps them out, in the records' words, or empty
    why: str


def explain(person: Person, controller: Controller) -> Explanation:
    snapshot, situation, part = controller.snapshot, Situation.at(controller), controller.sensor.part
    fingers = sum(finger.kind == part for finger in snapshot.fingers(person))
    needs = {
        "not enrolled": not fingers,
        f"only one {part} enrolled": situation.factors == "two-veins" and fingers == 1,
        "no card number": not person.card and (situation.factors == "card+vein" or controller.opens_by_card),
        "no PIN": not person.pin and situation.factors == "pin+vein",
    }
    means = _MEANS[situation.factors].format(part)
    # Their PIN counts only after their card, so it cannot come before a vein.
    if by_pin := person.without_veins and (situation.factors == "pin+vein" or any(needs.values())):
        needs, means = {"no card number": not person.card, "no PIN": not person.pin}, "card, and then PIN"
    if rule := barred(person, snapshot, situation, by_vein=not by_pin):
        return Explanation(False, rule, _why_not(rule, person, snapshot, situation))
    if rule := next(filter(needs.__getitem__, needs), None):
        lack = f"no {part} enrolled" if rule == "not enrolled" else rule
        return Explanation(False, rule, f"They have {lack}, and this door asks for their {means}.")
    groups = admitting_groups(person, snapshot, situation.local, situation.door)
    limits = [f"the group {_group(group)}" for group in groups[:1]]
    limits += [f"their schedule ({person.schedule})"] * bool(person.schedule)
    allowed = f"It is allowed by {' and '.join(limits)}." if limits else "No group or schedule limits them."
    until = f", until {as_text(person, snapshot)['expires']}" * bool(person.expires)
    return Explanation(True, "", f"They get in with their {means}{until}. {allowed}")


_MEANS = {
    "vein": "{}",
    "card+vein": "card, and then {}",
    "pin+vein": "PIN, and then {}",
    "two-veins": "two {}s, one after the other",
}


def _why_not(rule: str, person: Person, snapshot: Snapshot, situation: Situation) -> str:
    details, local = as_text(person, snapshot), situation.local
    groups = "; ".join(map(_group, snapshot.groups_of(person))) or "all removed"
    holidays = snapshot.having(Holiday, "holiday", str(local.date())) if local else []
    holiday = next((f" ({each.name})" for each in holidays if each.name), "")
    sentences = {
        "suspended": "They are suspended.",
        "expired": f"Their access ended{' at' if person.expires_at else ' with'} {details['expires']}.",
        "not started yet": f"Their access starts {details['starts']}.",
        "outside the schedule": f"It is outside their schedule: {person.schedule}.",
        "outside the groups' hours": f"It is outside the hours of their groups: {groups}.",
        "in no group for this door": f"None of their groups has the door {situation.door}: {groups}.",
        "a holiday": f"Their hours fall on a holiday{holiday}, and do not name holidays.",
        "the clock is wrong": "The clock is wrong, and their access depends on the time.",
        "lockdown": "The door is locked down, so only administrators' veins open it.",
        "cut off from the site": "The door is cut off from its site, and set to admit only administrators.",
    }
    sentence = sentences.get(rule, f"The door refuses them: {rule}.")
    shared = " Or that is so of their namesake, whose limits apply to both." * bool(
        snapshot.same_name(person)
    )
    return sentence + shared


def _group(group: Group) -> str:
    return f"{group.name} ({describe(group)})"
