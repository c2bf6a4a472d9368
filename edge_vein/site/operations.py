"""What an administrator does with a site: make it, add doors, see how they are, and revoke one."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from edge_vein.directory import names
from edge_vein.directory.change import Change
from edge_vein.directory.controller import Actor, Controller
from edge_vein.directory.documents import Document, Door, digest_of
from edge_vein.errors import NotFound, SiteError, VeinError
from edge_vein.records.record import Kind
from edge_vein.site import clashes, intake, ledger, reports
from edge_vein.site.database import Address, Database
from edge_vein.site.invitation import Invitation
from edge_vein.site.keys import KeyRing, cipher_of, new_secret, public_key_of
from edge_vein.site.ledger import Position
from edge_vein.site.member import Member, Membership, Progress, active_doors
from edge_vein.site.merge import merge
from edge_vein.site.replica import Replica
from edge_vein.site.reports import DoorState

DEFAULT_HOURS, _MOST_HOURS = 24, 30 * 24
_CONFIRMATION_SECONDS = 2
_MOST_WITHOUT_DAEMON = 500  # credentials whose frames a command fetches. More are left to the daemon.
_USED = "That invitation has been used, withdrawn or has expired. Ask for a new one."


@dataclass(frozen=True)
class Joined:
    door: str
    people: int
    notes: list[str]


def create(actor: Actor, name: str, url: str, again: bool = False) -> Joined:
    """With `again`, a door whose site has lost its database starts that site in a new one."""
    name, directory = _door_name(name), actor.directory
    with actor.controller.lock:
        if directory.site and not again:
            raise VeinError(
                f"This is already the door {actor.controller.door_name} of a site. "
                "Only if that site's database is lost for good, add --again."
            )
        keys = (*(_member(actor).membership().keys if directory.site else ()), new_secret())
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


def invite(actor: Actor, name: str, hours: float = DEFAULT_HOURS) -> tuple[Invitation, list[str]]:
    """Also returns what the inviter should know."""
    name = _door_name(name)
    if not 0 < hours <= _MOST_HOURS:
        raise VeinError(f"An invitation can last more than 0 and up to {_MOST_HOURS} hours.")
    with _up_to_date(actor) as (replica, database):
        member, notes, password, secret = replica.member, [], new_secret(), new_secret()
        for door in _states(replica, database):
            if names.key(door.name) == names.key(name):
                if door.this_door or door.state == "online":
                    raise VeinError(f"{door.name} is a door that is at work. Give the new door another name.")
                name = door.name
                notes.append(
                    f"Whoever joins with it takes the place of the present {name}. "
                    f"If that was stolen, run `site revoke` first, and then invite again."
                )
        ring, address = replica.ring(), member.membership().address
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


def join(actor: Actor, invitation: Invitation) -> Joined:
    directory, name = actor.directory, _door_name(invitation.door)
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
            same_site = door in known or _member(actor).membership().keys[0] == ring.keys[0]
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


def revoke(actor: Actor, name: str) -> str:
    """Returns what was done."""
    with _up_to_date(actor) as (replica, database):
        key = names.key(name)
        called = [d for d in replica.directory.snapshot.every(Door).values() if names.key(d.name) == key]
        if any(door.id == replica.directory.store.door for door in called):
            raise VeinError("A door cannot revoke itself. Do that at another door.")
        # One that was replaced has no role any more, but still knows the key.
        doors = [door for door in called if (door.role or door.former_roles) and not door.revoked]
        withdrawn = database.value("SELECT withdraw(%s)", replica.ring().blinded(key))
        if not doors and withdrawn:
            actor.record(Kind.SITE, detail=f"the invitation for {names.canonical(name)} was withdrawn")
            return f"Withdrew the invitation for {name}."
        if not doors:
            listed = ", ".join(door.name for door in active_doors(replica.directory.snapshot))
            raise NotFound(f"The site has no door named {name!r}. Its doors are: {listed}.")
        for door in doors:  # first, so that it can neither answer back nor hold the counter
            for role in _retired(door).former_roles:
                database.rows("SELECT dismiss(%s)", role)
    with actor.changing() as change:
        for door in doors:
            change.put(_retired(change.before.every(Door)[door.id]).but(revoked=True))
        change.events.append((Kind.SITE, None, f"{doors[0].name} was revoked"))
    return (
        f"Revoked {doors[0].name}, and changed the site's key. Unused invitations no longer work. "
        "It still holds the people that it had, with the hashes of their passwords and PINs: change those."
    )


def repair(actor: Actor) -> None:
    member = _member(actor)
    with member.connect() as database:
        replica = Replica(actor.controller, member)
        replica.repair(database)
        replica.exchange_documents(database)


def doors(actor: Actor) -> list[DoorState]:
    member = _member(actor)
    with member.connect() as database:
        return _states(Replica(actor.controller, member), database)


def confirmation(actor: Actor) -> str:
    """Names the doors that lack something done here, after a short wait for them. Empty without a site."""
    if not actor.directory.site:
        return ""
    states = reports.unheard(actor.directory.snapshot, actor.directory.store.door)
    sent, member, deadline = False, _member(actor), time.monotonic() + _CONFIRMATION_SECONDS
    if "link" not in member.notices and not actor.controller.faults.get("site"):
        with suppress(SiteError), _up_to_date(actor) as (replica, database):
            target = ledger.tip(database)[0].revision
            while not (member.progress().outbox or actor.directory.unsaved):
                sent, states = True, [door for door in _states(replica, database) if door.revision < target]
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


def catch_up(controller: Controller, all_frames: bool = False) -> None:
    """What the daemon does all the time, done once."""
    directory = controller.directory
    if not isinstance(member := directory.site, Member):
        return
    replica = Replica(controller, member)
    with member.connect() as database:
        replica.exchange_documents(database)
        while replica.send_frames(database):
            pass
        wanted = directory.awaiting_frames()
        if wanted and (all_frames or (len(wanted) <= _MOST_WITHOUT_DAEMON and not controller.running)):
            replica.lacking = intake.take_in(member, wanted, None, lambda _: None)
        if not controller.running:
            with suppress(VeinError, OSError):
                controller.recorder.write()
            while replica.exchange_records(database):
                pass
            replica.frames_awaited = len(directory.awaiting_frames())
            replica.report(database)
        replica.save_bookmarks()
    if replica.flaw:
        raise SiteError(replica.flaw)


def exchange(member: Member) -> None:
    """People alone. A daemon may be running, and must be the one to say how the door is."""
    controller = Controller(member.directory.store.path.parent)
    try:
        with member.connect() as database:
            Replica(controller, member).exchange_documents(database)
    finally:
        controller.close()
    if 0 < len(wanted := member.directory.awaiting_frames()) <= _MOST_WITHOUT_DAEMON:
        intake.take_in(member, wanted, None, lambda _: None)


def _member(actor: Actor) -> Member:
    if not isinstance(member := actor.directory.site, Member):
        raise VeinError("This door is in no site. Start one with `site create`, or use `site join`.")
    return member


@contextmanager
def _up_to_date(actor: Actor) -> Iterator[tuple[Replica, Database]]:
    replica = Replica(actor.controller, _member(actor))
    with replica.member.connect() as database:
        replica.exchange_documents(database)
        if replica.flaw:
            raise SiteError(replica.flaw)
        yield replica, database


def _states(replica: Replica, database: Database) -> list[DoorState]:
    directory = replica.directory
    return reports.door_states(database, replica.ring(), directory.snapshot, directory.store.door)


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
            put(_retired(door))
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


def _retired(door: Door) -> Door:
    former = tuple(filter(None, (*door.former_roles, door.role)))
    return door.but(role="", public_key="", former_roles=former)


def _door_name(text: str) -> str:
    if set(name := names.checked(text)) & set(",;"):
        raise VeinError(
            "A door's name cannot hold a comma or a semicolon, since groups list doors with those."
        )
    return name
