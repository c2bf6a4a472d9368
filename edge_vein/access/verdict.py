"""The one function that decides. Lights, relay, card reads and records all follow from its verdict."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import TYPE_CHECKING

from edge_vein.access.limits import refusal_at_door
from edge_vein.access.situation import Alarms, Claim, Mode, Situation
from edge_vein.directory import pins
from edge_vein.directory.documents import Credential, Person
from edge_vein.directory.snapshot import Snapshot
from edge_vein.imaging.reasons import Reason
from edge_vein.records.record import Kind, Record
from vein_bridge.cards import Card
from vein_bridge.panel import Pin

if TYPE_CHECKING:  # `why` asks who is barred, and needs none of the recogniser's libraries
    from edge_vein.recognition.pipeline import Evidence


class Outcome(Enum):
    GRANTED = auto()
    DENIED = auto()
    TRY_AGAIN = auto()
    NEEDS_VEIN = auto()
    NEEDS_PIN = auto()
    AUTHORISED = auto()
    PLACED = auto()
    ALREADY_ENROLLED = auto()
    REMOVE = auto()
    NOT_REMOVABLE = auto()


# A first factor and the steps of an enrolment or removal have no record, since their result has its own.
_RECORDED = {
    Outcome.GRANTED: Kind.GRANTED,
    Outcome.DENIED: Kind.DENIED,
    Outcome.TRY_AGAIN: Kind.TRY_AGAIN,
    Outcome.AUTHORISED: Kind.AUTHORISED,
}
_AUTHORISES = {Mode.AUTHORISING_ENROLMENT: "an enrolment", Mode.AUTHORISING_REMOVAL: "a removal"}


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    detail: str = ""
    person: Person | None = None
    credential: Credential | None = None
    guess: bool = False  # a refusal that counts towards the pause
    alarms: Alarms = ()
    claim: Claim | None = None  # a first factor, which is accepted
    pin_right: bool | None = None  # where the PIN followed this person's card

    def refused(self, cause: str) -> "Verdict":
        return replace(self, outcome=Outcome.DENIED, detail=cause)

    def record(self, seconds: float) -> Record | None:
        kind, person = _RECORDED.get(self.outcome), self.person.id if self.person else None
        return Record(kind, person, self.detail, seconds=seconds) if kind else None


def decide(shown: "Evidence | Card | Pin", snapshot: Snapshot, situation: Situation) -> Verdict:
    if not isinstance(shown, Card | Pin):
        verdict = _on_vein(shown, snapshot, situation)
    elif situation.mode is not Mode.READY:  # and a pause tells nothing of whether a PIN is right
        verdict = Verdict(Outcome.TRY_AGAIN, "the reader was busy")
    elif isinstance(shown, Card):
        verdict = _on_card(shown, snapshot, situation)
    else:
        verdict = _on_pin(shown, snapshot, situation)
    return verdict.refused("the reader was paused") if situation.mode is Mode.PAUSED else verdict


def barred(person: Person, snapshot: Snapshot, situation: Situation, by_vein: bool = True) -> str | None:
    """Why someone who has proved who they are is kept out, if they are."""
    if cause := refusal_at_door(person, snapshot, situation.local, situation.door):
        return cause
    if snapshot.lockdown and not (person.admin and by_vein):
        return "lockdown"
    if situation.cut_off and not (person.admin and by_vein):
        return "cut off from the site"
    return None


def _on_card(card: Card, snapshot: Snapshot, situation: Situation) -> Verdict:
    """Limits wait for the second factor, so that a duress finger is still heard."""
    if not (holders := snapshot.having(Person, "card", str(card))):
        return Verdict(Outcome.DENIED, "unknown card", guess=True)
    holder, claim = holders[0], Claim("card", frozenset({str(card)}), frozenset({holders[0].id}))
    if holder.without_veins:
        return Verdict(Outcome.NEEDS_PIN, claim=claim)
    if situation.first_factor == "card":
        return Verdict(Outcome.NEEDS_VEIN, claim=claim)
    return Verdict(Outcome.TRY_AGAIN, "a card is not asked for", holder)


def _on_pin(pin: Pin, snapshot: Snapshot, situation: Situation) -> Verdict:
    claim, owners = situation.claim, pins.holders(pin.digits, snapshot)
    for holder in _claimed(claim, snapshot) if claim and claim.by == "card" else ():
        if holder.without_veins:
            if not holder.pin or pins.mark(holder) in situation.spent_pins:
                return Verdict(Outcome.DENIED, "no PIN", holder)
            if holder.id not in owners:
                return Verdict(Outcome.DENIED, "wrong PIN", holder, guess=True, pin_right=False)
            verdict = Verdict(Outcome.GRANTED, "card and PIN", holder, pin_right=True)
            cause = barred(holder, snapshot, situation, by_vein=False)
            return verdict.refused(cause) if cause else verdict
    if situation.first_factor != "PIN":
        return Verdict(Outcome.DENIED, "a PIN is not asked for")
    # Or the PIN that goes with a card could be sought here, past its own limit of tries.
    if not (people := [snapshot.people[id] for id in owners if not snapshot.people[id].without_veins]):
        return Verdict(Outcome.DENIED, "wrong PIN", guess=True)
    claim = Claim("PIN", frozenset(p.pin for p in people), frozenset(p.id for p in people))
    return Verdict(Outcome.NEEDS_VEIN, claim=claim)


def _claimed(claim: Claim, snapshot: Snapshot) -> list[Person]:
    """Those who still have what was shown."""
    people = (snapshot.people[id] for id in sorted(claim.people) if id in snapshot.people)
    return [p for p in people if claim.shown & {p.card, p.pin, *(f.id for f in snapshot.fingers(p))}]


def _on_vein(evidence: "Evidence", snapshot: Snapshot, situation: Situation) -> Verdict:
    matched = [snapshot.credentials[id] for id in evidence.matches if id in snapshot.credentials]
    if matched:
        verdict = _recognised(matched, snapshot, situation)
    elif evidence.matches:
        verdict = Verdict(Outcome.DENIED, "just removed")
    else:
        verdict = _unrecognised(evidence, situation.mode)
    if claim := situation.claim_for_vein:
        return _as_second(verdict, matched, claim, snapshot)
    first, sure = situation.first_factor, evidence.score >= situation.sure_score
    if not (matched and first):  # against a candidate who is not its owner, a live vein can look fake
        return verdict if sure or first != "vein" else replace(verdict, alarms=())
    if first != "vein":
        return verdict.refused(f"no {first} first")
    claim = Claim("vein", frozenset(evidence.matches), frozenset(finger.person for finger in matched))
    now, later = (verdict.alarms, ()) if sure else ((), verdict.alarms)
    return Verdict(Outcome.NEEDS_VEIN, alarms=now, claim=replace(claim, alarms=later))


def _as_second(verdict: Verdict, matched: list[Credential], claim: Claim, snapshot: Snapshot) -> Verdict:
    """`verdict` is what the vein alone would get."""
    claimed = _claimed(claim, snapshot)
    if any(each.id in claim.shown for one in matched for each in (one, *snapshot.same_finger(one))):
        return Verdict(Outcome.TRY_AGAIN, "the same vein twice", alarms=verdict.alarms)
    if matched and matched[0].person in (person.id for person in claimed):
        held_back = tuple(alarm for alarm in claim.alarms if alarm[1] == matched[0].person)
        return replace(verdict, alarms=tuple(dict.fromkeys(verdict.alarms + held_back)))
    if verdict.outcome is Outcome.TRY_AGAIN:
        return verdict
    holder = claimed[0] if claimed and claim.by == "card" else None
    cause = "no match" if matched else verdict.detail
    return Verdict(Outcome.DENIED, f"{cause} after the {claim.by}", holder, guess=True, alarms=verdict.alarms)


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
        if cause := barred(owner, snapshot, situation):
            return replace(verdict.refused(cause), person=owner)
    if mode not in _AUTHORISES:
        return verdict
    if all(owner.admin for owner in owners):
        return replace(verdict, outcome=Outcome.AUTHORISED, detail=_AUTHORISES[mode])
    return replace(verdict.refused("not an administrator"), guess=True)


def _unrecognised(evidence: "Evidence", mode: Mode) -> Verdict:
    reason = evidence.reason
    refusal = Verdict(Outcome.DENIED, str(reason), guess=True)
    if reason is Reason.SUSPECTED_FAKE:
        return replace(refusal, alarms=((Kind.SUSPECTED_FAKE, None),))
    if reason is Reason.DIRTY_WINDOW:
        return refusal
    if reason.try_again:  # a hand that is held badly is still scored, and must not have endless tries
        scored = bool(evidence.scores) and reason is not Reason.NO_VEINS
        return Verdict(Outcome.TRY_AGAIN, str(reason), guess=scored and mode in (Mode.READY, *_AUTHORISES))
    if mode is Mode.COLLECTING:
        return Verdict(Outcome.PLACED)
    return Verdict(Outcome.NOT_REMOVABLE) if mode is Mode.CHOOSING_REMOVAL else refusal
