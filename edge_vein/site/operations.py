"""What an administrator does in a site: invite a door, see how each is, revoke one, and repair it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from edge_vein.directory import names
from edge_vein.directory.controller import Actor
from edge_vein.directory.documents import Door
from edge_vein.errors import NotFound, SiteError, VeinError
from edge_vein.records.record import Kind
from edge_vein.site import ledger, reports
from edge_vein.site.database import Database
from edge_vein.site.documents import DocumentExchange
from edge_vein.site.doors import active_doors, checked_name, retired
from edge_vein.site.invitation import Invitation
from edge_vein.site.keys import cipher_of, new_secret
from edge_vein.site.member import Member, member_of
from edge_vein.site.reports import DoorState

DEFAULT_HOURS, _MOST_HOURS = 24, 30 * 24
_CONFIRMATION_SECONDS = 2


def invite(actor: Actor, name: str, hours: float = DEFAULT_HOURS) -> tuple[Invitation, list[str]]:
    """Also returns what the inviter should know."""
    name = checked_name(name)
    if not 0 < hours <= _MOST_HOURS:
        raise VeinError(f"An invitation can last more than 0 and up to {_MOST_HOURS} hours.")
    with _up_to_date(actor) as (member, database):
        notes, password, secret = [], new_secret(), new_secret()
        for door in _states(member, database):
            if names.key(door.name) == names.key(name):
                if door.this_door or door.state == "online":
                    raise VeinError(f"{door.name} is a door that is at work. Give the new door another name.")
                name = door.name
                notes.append(
                    f"Whoever joins with it takes the place of the present {name}. "
                    f"If that was stolen, run `site revoke` first, and then invite again."
                )
        ring, address = member.ring(), member.membership().address
        role = database.value(
            "SELECT invite(%s, %s, %s, %s)::text",
            ring.blinded(names.key(name)),
            database.verifier(password),
            float(hours),
            ring.sealed(cipher_of(secret)),
        )
        position = member.progress().position
    if address.is_local:
        notes.append(f"The database is at {address.host}, so only a door on this computer can use it.")
    actor.record(Kind.SITE, detail=f"{name} was invited")
    invitation = Invitation(
        door=name, address=address.as_role(role, password), secret=secret, position=position
    )
    return invitation, notes


def revoke(actor: Actor, name: str) -> str:
    """Returns what was done."""
    with _up_to_date(actor) as (member, database):
        key = names.key(name)
        called = [d for d in member.directory.snapshot.every(Door).values() if names.key(d.name) == key]
        if any(door.id == member.directory.store.door for door in called):
            raise VeinError("A door cannot revoke itself. Do that at another door.")
        # One that was replaced has no role any more, but still knows the key.
        doors = [door for door in called if (door.role or door.former_roles) and not door.revoked]
        withdrawn = database.value("SELECT withdraw(%s)", member.ring().blinded(key))
        if not doors and withdrawn:
            actor.record(Kind.SITE, detail=f"the invitation for {names.canonical(name)} was withdrawn")
            return f"Withdrew the invitation for {name}."
        if not doors:
            listed = ", ".join(door.name for door in active_doors(member.directory.snapshot))
            raise NotFound(f"The site has no door named {name!r}. Its doors are: {listed}.")
        # First, so that it can neither answer back nor hold the counter.
        _dismiss_all_but(database, [d for d in active_doors(member.directory.snapshot) if d not in doors])
    with actor.changing() as change:
        for door in doors:
            change.put(retired(change.before.every(Door)[door.id]).but(revoked=True))
        change.events.append((Kind.SITE, None, f"{doors[0].name} was revoked"))
    return (
        f"Revoked {doors[0].name}, and changed the site's key. Unused invitations no longer work. "
        "It still holds the people that it had, with the hashes of their passwords and PINs: change those."
    )


def repair(actor: Actor) -> None:
    member = member_of(actor)
    with member.connect() as database:
        documents = DocumentExchange(actor.controller, member)
        documents.repair(database)
        documents.exchange(database)


def doors(actor: Actor) -> list[DoorState]:
    member = member_of(actor)
    with member.connect() as database:
        return _states(member, database)


def confirmation(actor: Actor) -> str:
    """Names the doors that lack something done here, after a short wait for them. Empty without a site."""
    if not actor.directory.site:
        return ""
    states = reports.unheard(actor.directory.snapshot, actor.directory.store.door)
    sent, deadline = False, time.monotonic() + _CONFIRMATION_SECONDS
    if not actor.controller.out_of_touch:
        with suppress(SiteError), _up_to_date(actor) as (member, database):
            target = ledger.tip(database)[0].revision
            while not (member.progress().outbox or actor.directory.unsaved):
                sent, states = True, [door for door in _states(member, database) if door.revision < target]
                if time.monotonic() > deadline or not any(
                    d.state == "online" and not d.this_door for d in states
                ):
                    break
                time.sleep(0.03)
    if waiting := [door.name for door in states if not door.this_door]:
        return f"It is in force here. These doors have not yet confirmed it: {', '.join(waiting)}."
    return (
        "Every door has confirmed it." if sent else "It is in force here, and the site has yet to hear of it."
    )


@contextmanager
def _up_to_date(actor: Actor) -> Iterator[tuple[Member, Database]]:
    member = member_of(actor)
    with member.connect() as database:
        (documents := DocumentExchange(actor.controller, member)).exchange(database)
        if documents.flaw:
            raise SiteError(documents.flaw)
        yield member, database


def _states(member: Member, database: Database) -> list[DoorState]:
    directory = member.directory
    return reports.door_states(database, member.ring(), directory.snapshot, directory.store.door)


def _dismiss_all_but(database: Database, doors: list[Door]) -> None:
    """A stolen door can have invited itself under further roles, which no list of doors would show."""
    query = """SELECT dismiss(rolname) FROM pg_roles WHERE rolcanlogin AND rolname != ALL(%s::name[])
    AND starts_with(rolname, substring(session_user FROM '.*_'))"""
    while database.rows(query, [door.role for door in doors]):
        pass
