"""The one function that decides. Lights, relay, card reads and records all follow from its verdict."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, auto

from edge_vein.access.limits import refusal_at_door
from edge_vein.directory.documents import Credential, Person
from edge_vein.directory.snapshot import Snapshot
from edge_vein.imaging.reasons import Reason
from edge_vein.recognition.pipeline import Evidence
from edge_vein.records.record import Kind, Record


class Mode(Enum):
    """What the reader is waiting for."""

    READY = auto()
    AUTHORISING_ENROLMENT = auto()
    COLLECTING = auto()
    AUTHORISING_REMOVAL = auto()
    CHOOSING_REMOVAL = auto()
    PAUSED = auto()


class Outcome(Enum):
    GRANTED = auto()
    DENIED = auto()
    TRY_AGAIN = auto()
    AUTHORISED = auto()
    PLACED = auto()
    ALREADY_ENROLLED = auto()
    REMOVE = auto()
    NOT_REMOVABLE = auto()


# The steps of an enrolment or removal have no record, since their result has its own.
_RECORDED = {
    Outcome.GRANTED: Kind.GRANTED,
    Outcome.DENIED: Kind.DENIED,
    Outcome.TRY_AGAIN: Kind.TRY_AGAIN,
    Outcome.AUTHORISED: Kind.AUTHORISED,
}
_AUTHORISES = {Mode.AUTHORISING_ENROLMENT: "an enrolment", Mode.AUTHORISING_REMOVAL: "a removal"}


@dataclass(frozen=True)
class Situation:
    local: datetime | None  # the site's time, or None if the clock is wrong
    mode: Mode = Mode.READY
    door: str = ""  # its name, for groups


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    detail: str = ""
    person: Person | None = None
    credential: Credential | None = None
    guess: bool = False  # a refusal that counts towards the pause
    alarms: tuple[
        tuple[Kind, str | None], ...
    ] = ()  # each with whom it concerns. Nothing at the door differs.

    def refused(self, cause: str) -> "Verdict":
        return replace(self, outcome=Outcome.DENIED, detail=cause)

    def record(self, seconds: float) -> Record | None:
        kind, person = _RECORDED.get(self.outcome), self.person.id if self.person else None
        return Record(kind, person, self.detail, seconds=seconds) if kind else None


def decide(evidence: Evidence, snapshot: Snapshot, situation: Situation) -> Verdict:
    matched = [snapshot.credentials[id] for id in evidence.matches if id in snapshot.credentials]
    if matched:
        verdict = _recognised(matched, snapshot, situation)
    elif evidence.matches:
        verdict = Verdict(Outcome.DENIED, "just removed")
    else:
        verdict = _unrecognised(evidence.reason, situation.mode)
    return verdict.refused("the reader was paused") if situation.mode is Mode.PAUSED else verdict


def _recognised(matched: list[Credential], snapshot: Snapshot, situation: Situation) -> Verdict:
    """An old store may hold one finger twice. The stricter person's rules and any duress then apply."""
    mode, fingers = situation.mode, [each for one in matched for each in (one, *snapshot.same_finger(one))]
    owners = [snapshot.people[finger.person] for finger in fingers]
    duress = dict.fromkeys((Kind.DURESS, finger.person) for finger in fingers if finger.duress)
    verdict = Verdict(Outcome.GRANTED, "", owners[0], matched[0], alarms=tuple(duress))
    if mode is Mode.COLLECTING:
        return replace(verdict, outcome=Outcome.ALREADY_ENROLLED)
    if mode is Mode.CHOOSING_REMOVAL:  # administrators are removed elsewhere, so that no slip loses the last
        return replace(
            verdict, outcome=Outcome.NOT_REMOVABLE if any(o.admin for o in owners) else Outcome.REMOVE
        )
    for owner in owners:
        if cause := refusal_at_door(owner, snapshot, situation.local, situation.door):
            return replace(verdict.refused(cause), person=owner)
        if snapshot.lockdown and not owner.admin:
            return replace(verdict.refused("lockdown"), person=owner)
    if mode not in _AUTHORISES:
        return verdict
    if all(owner.admin for owner in owners):
        return replace(verdict, outcome=Outcome.AUTHORISED, detail=_AUTHORISES[mode])
    return replace(verdict.refused("not an administrator"), guess=True)


def _unrecognised(reason: Reason, mode: Mode) -> Verdict:
    refusal = Verdict(Outcome.DENIED, str(reason), guess=True)
    if reason is Reason.SUSPECTED_FAKE:
        return replace(refusal, alarms=((Kind.SUSPECTED_FAKE, None),))
    if reason is Reason.DIRTY_WINDOW:
        return refusal
    if reason.try_again:
        return Verdict(Outcome.TRY_AGAIN, str(reason))
    if mode is Mode.COLLECTING:
        return Verdict(Outcome.PLACED)
    return Verdict(Outcome.NOT_REMOVABLE) if mode is Mode.CHOOSING_REMOVAL else refusal
