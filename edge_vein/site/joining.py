"""How a door enters a site: as its first, or with an invitation."""

import secrets
from contextlib import suppress
from dataclasses import dataclass

from edge_vein.directory import names
from edge_vein.directory.change import Change
from edge_vein.directory.controller import Actor
from edge_vein.directory.documents import Document, Door, digest_of
from edge_vein.errors import SiteError, VeinError
from edge_vein.records.record import Kind
from edge_vein.site import clashes, ledger
from edge_vein.site.address import Address
from edge_vein.site.catching_up import catch_up
from edge_vein.site.database import Database
from edge_vein.site.doors import active_doors, checked_name, retired
from edge_vein.site.invitation import Invitation
from edge_vein.site.keys import KeyRing, cipher_of, new_secret, public_key_of
from edge_vein.site.ledger import Position
from edge_vein.site.member import Member, Membership, Progress, member_of
from edge_vein.site.merge import merge

_USED = "That invitation has been used, withdrawn or has expired. Ask for a new one."


@dataclass(frozen=True)
class Joined:
    door: str
    people: int
    notes: list[str]


def create(actor: Actor, name: str, url: str, again: bool = False) -> Joined:
    """With `again`, a door whose site has lost its database starts that site in a new one."""
    name, directory = checked_name(name), actor.directory
    with actor.controller.lock:
        if directory.site and not again:
            raise VeinError(
                f"This is already the door {actor.controller.door_name} of a site. "
                "Only if that site's database is lost for good, add --again."
            )
        keys = (*(member_of(actor).membership().keys if directory.site else ()), new_secret())
        owner, invited = Address.of(url), new_secret()
        doors_role = f"edge_vein_{secrets.token_hex(4)}"
        with Database(owner) as database:
            with database.transaction():
                database.create_tables(doors_role)
                role = database.value("SELECT invite('', %s, 1, '')::text", database.verifier(invited))
            try:
                with Database(owner.as_role(role, invited)) as as_door:
                    membership = _accept(as_door, owner.as_role(role, invited), keys)
                with directory.changing() as change:
                    _enter(actor, change, name, membership, Progress(), known=set())
            except BaseException:
                with suppress(SiteError):  # so that the next try finds it empty
                    database.rows("SELECT dismiss(%s)", role)
                    database.rows(f"DROP SCHEMA edge_vein CASCADE; DROP ROLE {doors_role}")
                raise
        directory.notice_site()
    actor.record(Kind.SITE, detail=f"created, with the door {name}")
    catch_up(actor.controller)
    return Joined(name, len(directory.snapshot.people), [])


def join(actor: Actor, invitation: Invitation) -> Joined:
    directory, name = actor.directory, checked_name(invitation.door)
    with actor.controller.lock, _as_invited(invitation) as database:
        before, door = directory.current(), directory.store.door
        with database.transaction(reading=True):
            sealed = database.value("SELECT invitation()")
            if not (sealed and (ring := KeyRing.opened(cipher_of(invitation.secret), sealed))):
                raise VeinError(_USED)
            update = ledger.read(database, ring, Position())
            query = "SELECT bool_or(mark = %s) OR min(revision) > %s FROM changes"
            current = database.value(query, invitation.position.mark, invitation.position.revision)
        if update.flaw or update.void or not current:
            cause = update.flaw or "The site's database is older than the invitation."
            raise SiteError(f"{cause} Run `edge-vein site repair` at one of its doors, and invite again.")
        known = {each.id for each in update.documents}
        if directory.site:
            same_site = door in known or member_of(actor).membership().keys[0] == ring.keys[0]
            if not same_site or names.key(actor.controller.door_name) != names.key(name):
                raise VeinError(
                    f"This is already the door {actor.controller.door_name} of a site. "
                    "To make it another, give it an empty state folder."
                )
        elif door in known:  # its state folder began as a copy of another door's
            with directory.changing() as change:
                door = change.put(Door(name=name)).id
                directory.store.set_local("door", door.encode())
            directory.store.door = door
        membership = _accept(database, invitation.address, ring.keys)
        with directory.changing() as change:
            merged = merge(change.before, update, door)
            for document in merged.taken.values():
                change.take(document)
            progress = Progress(position=update.position, outbox=merged.to_send)
            former_roles = _enter(actor, change, name, membership, progress, known)
        directory.notice_site()
        for role in former_roles:
            database.rows("SELECT dismiss(%s)", role)
    actor.record(Kind.SITE, detail=f"{name} joined")
    own_fingers = {id for id, each in before.credentials.items() if each.sensor and id not in known}
    notes = ["People with no group may enter every door."]
    try:
        catch_up(actor.controller, all_frames=bool(own_fingers))
        notes += clashes.settle_fingers(actor, own_fingers)
        catch_up(actor.controller)
    except SiteError as error:
        notes.append(f"The door has joined, and its daemon will do the rest. {error}")
    notes += clashes.describe(before, directory.snapshot, known, merged)
    if awaited := len(directory.awaiting_frames()):
        notes.append(f"The daemon takes in {awaited:,} enrolments, and lets in those that it has so far.")
    return Joined(name, len(directory.snapshot.people), notes)


def _as_invited(invitation: Invitation) -> Database:
    try:
        return Database(invitation.address)
    except SiteError as error:
        if invitation.address.user in str(error):  # the server answered, and refused that role
            cause = str(error).rpartition("FATAL: ")[2]
            raise VeinError(f"{_USED} The server said: {cause}") from None
        raise


def _accept(database: Database, invited: Address, keys: tuple[str, ...]) -> Membership:
    password = new_secret()
    if not database.value("SELECT accept(%s)", database.verifier(password)):
        raise VeinError(_USED)
    return Membership(address=invited.as_role(invited.user, password), keys=keys, private_key=new_secret())


def _enter(
    actor: Actor, change: Change, name: str, membership: Membership, progress: Progress, known: set[str]
) -> list[str]:
    """`known` is what the site has already. Returns the roles of the doors that this one replaces."""
    directory, former_roles = actor.directory, []
    store = directory.store

    def put(document: Document) -> None:
        change.take(change.put(document))
        progress.outbox.add(document.id)

    for door in active_doors(change.after):
        replaced = door.id == store.door or names.key(door.name) == names.key(name)
        if replaced or door.id not in known:  # one that it does not know came with another site's backup
            former_roles.append(door.role)
            put(retired(door))
    public_key = public_key_of(membership.private_key)
    own = change.after.every(Door)[store.door]
    put(own.but(name=name, role=membership.address.user, public_key=public_key, revoked=False))
    for credential in list(change.after.credentials.values()):
        if credential.sensor and not credential.frames:
            digest = digest_of(capture.frame for capture in store.captures(credential.id))
            put(credential.but(frames=digest))
    progress.frames_to_send |= change.before.credentials.keys() - known
    member = Member(directory)
    member.save(membership)
    member.save(progress)
    return former_roles
