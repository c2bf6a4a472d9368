"""Adds and changes people from a staff list. It lets no one in who was kept out, unless that is agreed to."""

import hashlib
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from edge_vein.directory import names, staff_list
from edge_vein.directory.change import Change
from edge_vein.directory.controller import Actor
from edge_vein.directory.dates import Order, order_of, read_moment, spell_moment
from edge_vein.directory.details import as_text
from edge_vein.directory.documents import Person
from edge_vein.directory.operations.people import save
from edge_vein.directory.snapshot import Snapshot
from edge_vein.directory.widening import widenings
from edge_vein.errors import VeinError

ANYTHING = "anything"  # as what is agreed to
_DATES = ("expires", "starts", "consent_on")
_KEPT_IF_BLANK = ("suspended", "external_id", "consent_on", "consent_to")


@dataclass
class Plan:
    added: list[str] = field(default_factory=list)  # names
    changed: list[str] = field(default_factory=list)  # a sentence for each person
    needs_consent: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    consent: str = ""  # agrees to just what `needs_consent` lists
    applied: bool = False


class _NotNow(Exception):
    """Leaves a change unmade."""


def run(
    actor: Actor, data: bytes, agreed: str = "", preview: bool = False, suspend_missing: bool = False
) -> Plan:
    """It is applied whole or not at all: not in a preview, and not without the consent that it needs."""
    listed = staff_list.read(data)
    plan = Plan(notes=listed.notes)
    with suppress(_NotNow), actor.changing() as change:
        in_file = _apply(actor, change, listed)
        if suspend_missing:
            _suspend_missing(actor, change, in_file, plan)
        _describe(change, plan)
        if preview or (plan.needs_consent and agreed not in (ANYTHING, plan.consent)):
            change.check()
            change.check_administrators()
            raise _NotNow
        plan.applied = True
    return plan


def _apply(actor: Actor, change: Change, listed: staff_list.StaffList) -> set[str]:
    order = order_of(details[key] for _, details in listed.rows for key in _DATES if details.get(key))
    rows_named = Counter(names.key(details["name"]) for _, details in listed.rows)
    rows: dict[str, tuple[int, dict[str, str]]] = {}  # by person
    try:
        for number, typed in listed.rows:
            details, name = _tidied(typed, order), names.checked(typed["name"])
            person = _meant_by(change.after, name, details, rows_named[names.key(name)] > 1)
            if person.id in rows:
                raise VeinError(
                    f"{name} is also in row {rows[person.id][0]}. "
                    "If they are two people, give each their own external id."
                )
            if not details.get("external_id") or names.key(name) == names.key(person.name):
                del details["name"]  # only an id can tell that someone has a new name
            rows[save(actor, change, person, details).id] = number, typed
        for id in reversed(rows):  # only now, so that two people can swap cards
            number, typed = rows[id]
            for other in change.after.having(Person, "card", change.after.people[id].card):
                if other.id != id:
                    where = f"in row {rows[other.id][0]}, for" if other.id in rows else "held by"
                    raise VeinError(f"Card {typed.get('card')} is also {where} {other.name}.")
    except VeinError as error:
        raise VeinError(f"Row {number}: {error} Nothing was imported.") from None
    return set(rows)


def _tidied(typed: dict[str, str], order: Order | None) -> dict[str, str]:
    details = {key: text for key, text in typed.items() if text or key not in _KEPT_IF_BLANK}
    return details | {
        key: spell_moment(*read_moment(details[key], order)) for key in _DATES if details.get(key)
    }


def _meant_by(snapshot: Snapshot, name: str, details: dict[str, str], name_repeats: bool) -> Person:
    """An external id decides. A name is enough unless its bearer has another external id."""
    if not (external_id := names.key(details.get("external_id", ""))):
        return snapshot.find_person(name) or Person(name=name)
    if known := snapshot.having(Person, "external id", external_id):
        return known[0]
    namesakes = snapshot.people_called(name)
    for person in namesakes:
        if external_id.isdigit() and person.external_id.lstrip("0") == external_id and not name_repeats:
            del details["external_id"]  # the spreadsheet dropped its leading zeros
            return person
    if all(person.external_id for person in namesakes):
        return Person(name=name)
    if name_repeats:
        raise VeinError(f"More than one row could be the {name} who is here. Set their external id first.")
    return snapshot.find_person(name) or Person(name=name)


def _suspend_missing(actor: Actor, change: Change, in_file: set[str], plan: Plan) -> None:
    for person in change.before.people.values():
        if person.id in in_file or person.suspended:
            continue
        if person.role == "member" or person.external_id:
            save(actor, change, person, {"suspended": "yes"})
        else:  # no staff list has them
            name = change.before.name(person.id)
            plan.notes.append(f"{name} is missing, but is not suspended: {person.role} with no external id.")


def _describe(change: Change, plan: Plan) -> None:
    before, after, agreed_to = change.before, change.after, hashlib.sha256()
    for id in change.documents:
        if not (old := before.people.get(id)):
            plan.added.append(after.name(id))
            continue
        new, was = after.people[id], as_text(old, before)
        differences = [
            f"{key} from {was[key] or 'none'} to {text or 'none'}"
            for key, text in as_text(new, after).items()
            if text != was[key]
        ]
        plan.changed.append(f"{before.name(id)}: {', '.join(differences)}")
        if ways := _needing_consent(old, new, before):
            plan.needs_consent.append(f"{before.name(id)}: {', '.join(ways)}")
            agreed_to.update(f"{id} {plan.changed[-1]}\n".encode())
    plan.consent = agreed_to.hexdigest()


def _needing_consent(old: Person, new: Person, before: Snapshot) -> list[str]:
    # A first card is no more a way back in than a first finger is.
    ways = widenings(old if old.card or old.had_card else old.but(card=new.card), new)
    if old.admin and not new.admin:
        ways.append("no longer an administrator" + ", and their password is deleted" * bool(old.password))
    if new.role == "visitor" and old.role != "visitor":
        ways.append("a visitor, who will be erased")
    if new.name != old.name and before.namesakes(new):  # as when the ids are row numbers, and rows have moved
        ways.append(f"renamed to {new.name}, who is someone else here")
    return ways
