"""Adds, changes and erases people."""

import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress

from edge_vein.directory import names, pins, spreadsheet
from edge_vein.directory.change import Change
from edge_vein.directory.controller import Actor
from edge_vein.directory.details import DETAILS, as_text, difference, edited
from edge_vein.directory.documents import Credential, Person, Tombstone
from edge_vein.errors import NotFound, VeinError
from edge_vein.records.record import Kind
from vein_bridge.cards import Card, CardError

PASSWORD_LENGTHS = (10, 200)


def add(actor: Actor, details: Mapping[str, str]) -> Person:
    with actor.changing() as change:
        return save(actor, change, Person(name=names.checked(details.get("name", ""))), details)


def edit(actor: Actor, id: str, details: Mapping[str, str], force: bool = False) -> Person:
    with actor.changing(force) as change:
        person = save(actor, change, change.before.person(id), details)
        if actor.directory.site and (limits := _limits_set(actor, person, details)):
            person = change.put(person, again=limits)
        return person


def export_csv(actor: Actor) -> Iterator[bytes]:
    snapshot = actor.directory.current()
    everyone = sorted(snapshot.people.values(), key=lambda person: person.name)
    actor.record(Kind.EXPORT, detail="people")
    return spreadsheet.write_rows(DETAILS, [(as_text(person, snapshot).values() for person in everyone)])


def set_password(actor: Actor, name_or_id: str, password: str) -> Person:
    """A new name becomes an administrator. That is how a shell makes the console's first login."""
    from werkzeug.security import generate_password_hash

    name, password = names.checked(name_or_id), unicodedata.normalize("NFC", password)
    if not PASSWORD_LENGTHS[0] <= len(password) <= PASSWORD_LENGTHS[1]:
        raise VeinError("A password needs {} to {} characters.".format(*PASSWORD_LENGTHS))
    hashed = generate_password_hash(password)
    with actor.changing() as change:
        person = change.before.find_person(name) or Person(name=name, role="administrator")
        if not person.admin:
            raise VeinError(f"Only administrators log in. Give {person.name} that role first.")
        change.events.append((Kind.PASSWORD, person.id, ""))
        return change.put(person.but(password=hashed))


def erase(actor: Actor, id: str, force: bool = False) -> list[str]:
    """For good, from the records too. Returns who may be the same person, and is still here."""
    _seek_clashes(actor, id)
    with actor.changing(force) as change:
        before = change.before
        if (former := before.every(Tombstone).get(id)) and former.name:
            change.forget(former.name)
            return []
        change.remove(person := before.person(id))
        change.events.append((Kind.ERASED, id, ""))
    twins = [other.id for finger in before.fingers(person) for other in before.same_finger(finger)]
    return [
        change.after.name(other)
        for other in twins + [p.id for p in before.same_name(person)]
        if other not in change.documents
    ]


def remove_credential(actor: Actor, id: str, force: bool = False) -> list[str]:
    """Returns the other names under which that finger still gets in."""
    _seek_clashes(actor, id)
    with actor.changing(force) as change:
        credential = _remove_credential(change, id)
    return [change.after.name(other.id) for other in change.before.same_finger(credential)]


def remove_presented_finger(actor: Actor, id: str) -> None:
    """Under every name that it has. Someone who was nothing but this finger goes with it."""
    with actor.changing() as change:
        credential = _remove_credential(change, id)
        for each in [
            credential,
            *(_remove_credential(change, c.id) for c in change.before.same_finger(credential)),
        ]:
            owner = change.after.people.get(each.person)
            if (
                owner
                and owner == Person(id=owner.id, revision=1, name=owner.name)
                and not change.after.fingers(owner)
            ):
                change.remove(owner, keep_name=actor.controller.recorder.in_use)


def _limits_set(actor: Actor, person: Person, details: Mapping[str, str]) -> set[str]:
    """Those that must prevail over a lifting that this door has missed.

    In touch, it is only a suspension: each one lengthens the history, and programs send every detail nightly.
    """
    limits = {"suspended": person.suspended}
    if actor.controller.out_of_touch:
        limits |= {name: bool(getattr(person, name)) for name in ("expires", "starts", "schedule", "groups")}
        limits |= {name: not getattr(person, name) for name in ("card", "pin", "without_veins")}
        limits["role"] = not person.admin
    named = {name for name in details if limits.get(name)}
    return named | {"expires_at"} if "expires" in named else named


def _seek_clashes(actor: Actor, id: str) -> None:
    """Of that credential or person, if no one has yet, so as to say who still gets in."""
    directory = actor.directory
    fingers = {
        c.id for c in directory.snapshot.credentials.values() if c.same_as is None and id in (c.id, c.person)
    }
    if fingers:
        with suppress(VeinError):  # a model that cannot run must not stop a removal
            directory.seek_clashes([each for each in directory.uncompared() if each in fingers])


def _remove_credential(change: Change, id: str) -> Credential:
    if not (credential := change.after.credentials.get(id)):
        raise NotFound("That finger or hand is no longer enrolled.")
    change.remove(credential)
    change.events.append((Kind.REMOVED, credential.person, ""))
    return credential


def save(actor: Actor, change: Change, old: Person, details: Mapping[str, str]) -> Person:
    """Beside the details it takes "pin", which nothing ever gives back."""
    person = edited(old, {key: text for key, text in details.items() if key != "pin"}, change.after)
    if (pin := details.get("pin")) is not None:
        person = person.but(pin=pin and pins.hashed(pin.strip(), change.after))
    if old.card and not person.card:
        person = person.but(had_card=True)
    if person.tokens and (person.suspended or not person.admin):
        person = person.but(tokens=())  # for good: lifting that must not revive them
    bits = actor.controller.card_bits
    if person.card and person.card != old.card and bits:
        try:
            Card.parse(person.card).encode(bits)
        except CardError as error:
            raise VeinError(str(error)) from None
    if person.password and not person.admin:
        person = person.but(password="")
    known = old.id in change.before.people
    if known and person == old:
        return old
    change.events.append((Kind.CHANGED if known else Kind.ADDED, old.id, difference(old, person)))
    return change.put(person)
