"""A directory's membership of a site, and what that means for each change that is made at this door."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from edge_vein.directory import history
from edge_vein.directory.change import Change
from edge_vein.directory.documents import KINDS, Credential, Document, Door, Tombstone
from edge_vein.errors import SiteError, VeinError
from edge_vein.site import frames, ledger
from edge_vein.site.address import Address
from edge_vein.site.database import Database, Unconfirmed
from edge_vein.site.doors import active_doors
from edge_vein.site.keys import KeyRing
from edge_vein.site.ledger import Position, Update
from edge_vein.site.merge import Merged, everything, merge
from edge_vein.site.recheck import check_again, compare_fingers
from edge_vein.storage.store import MEMBERSHIP, Capture

if TYPE_CHECKING:
    from edge_vein.directory.controller import Actor
    from edge_vein.directory.directory import Directory

_PROGRESS = "progress in the site"


class Membership(BaseModel):
    address: Address
    keys: tuple[str, ...] = Field(repr=False)
    private_key: str = Field(repr=False)


class Progress(BaseModel):
    position: Position = Position()
    kinds: list[str] = sorted(KINDS)  # that the release which read so far knew
    # Documents stay until the position has passed them, or a database put back could lose them unseen.
    outbox: set[str] = set()
    frames_to_send: set[str] = set()  # credentials


class Member:
    """Its state is in the store, so it changes with the documents, and other processes see it."""

    def __init__(self, directory: "Directory") -> None:
        self.directory = directory
        self.wake: Callable[[], object] = lambda: None  # tells the daemon that the outbox has something
        self.notices: dict[str, str] = {}  # for the door's status

    def membership(self) -> Membership:
        return Membership.model_validate_json(self._local(MEMBERSHIP))

    def ring(self) -> KeyRing:
        return KeyRing(self.membership().keys)

    def progress(self) -> Progress:
        progress = Progress.model_validate_json(self._local(_PROGRESS))
        if progress.kinds != sorted(KINDS):  # the release before this one passed over those it did not know
            progress.position, progress.kinds = Position(), sorted(KINDS)
        return progress

    def save(self, state: Membership | Progress) -> None:
        name = MEMBERSHIP if isinstance(state, Membership) else _PROGRESS
        with self.directory.lock, self.directory.store.transaction(writing=True):
            self.directory.store.set_local(name, state.model_dump_json().encode())

    def connect(self) -> Database:
        return Database(self.membership().address)

    def time(self) -> float:
        with self.connect() as database:
            return database.value("SELECT extract(epoch FROM now())::float8")

    def captures(self, credentials: Iterable[Credential]) -> list[tuple[Credential, list[Capture]]]:
        with self.directory.lock, self.directory.store.transaction():
            return [(each, list(self.directory.store.captures(each.id))) for each in credentials]

    def catch_up(self) -> None:
        """For a program that has the store open, perhaps with no daemon. It goes on if out of touch."""
        from edge_vein.site.catching_up import catch_up_on_people

        with suppress(VeinError):
            catch_up_on_people(self)

    def share(self, change: Change) -> None:
        """Runs before the store commits. What may widen access must be in the database first."""
        own, progress = change.own(), self.progress()
        if not (own or self.directory.unsaved):
            return
        restrictions = change.restrictions()
        since = progress.position
        if not all(id in restrictions or _is_harmless(change.before.get(id), new) for id, new in own.items()):
            progress.position = self._commit(change, since)
        if progress.position == since:
            progress.outbox |= own.keys()
        progress.outbox |= self.directory.unsaved.keys()
        self.save(progress)
        self.wake()

    def read(self, database: Database, membership: Membership, since: Position) -> tuple[Membership, Update]:
        """Also returns the membership under whose key it was read."""
        update = ledger.read(database, KeyRing(membership.keys), since)
        if update.void and (renewed := self.renewed(database, membership)) != membership:
            return renewed, ledger.read(database, KeyRing(renewed.keys), since)
        return membership, update

    def renewed(self, database: Database, membership: Membership) -> Membership:
        """With the key that the database is under, if that is a new one."""
        ring, (latest, key) = KeyRing(membership.keys), ledger.tip(database)
        if not key or key in ring.ciphers:
            return membership
        handover = database.value("SELECT sealed FROM handovers WHERE role = session_user")
        if (
            successor := ring.successor(handover or b"", membership.private_key)
        ) and key in successor.ciphers:
            return membership.model_copy(update={"keys": successor.keys})
        if latest == self.progress().position:  # it has read that change, so the key's id was altered since
            return membership
        raise SiteError(
            "The site's database is under a key that this door was not given. Run `edge-vein site repair` "
            "at a door that still works, or here if none does."
        )

    def publish(
        self,
        database: Database,
        ring: KeyRing,
        since: Position,
        update: Update,
        merged: Merged,
        ids: Collection[str],
        anew: bool = False,
    ) -> Position:
        """With the counter held. Returns how far this door has then read."""
        if anew := anew or update.void:
            documents = list(everything(merged.after))
            for door in active_doors(merged.after):
                database.rows(
                    """INSERT INTO handovers VALUES (%s, %s)
                    ON CONFLICT (role) DO UPDATE SET sealed = excluded.sealed""",
                    door.role,
                    ring.handover_to(door.public_key),
                )
        else:
            documents = [each for id in {*ids, *merged.to_send} if (each := merged.after.get(id))]
        after = max(since, update.position) if anew else update.position
        position = ledger.write(database, ring, after, documents, anew)
        return position if not merged.taken and (anew or update.position == since) else since

    def _commit(self, change: Change, since: Position) -> Position:
        own, membership, door = change.own(), self.membership(), self.directory.store.door
        new_captures = self.captures(change.after.credentials[id] for id in change.captures)
        try:
            with Database(membership.address) as database, database.transaction():
                ledger.take_counter(database, len(own))
                renewed, update = self.read(database, membership, since)
                ring = KeyRing(renewed.keys)
                if update.flaw:
                    raise SiteError(update.flaw)
                merged = merge(change.after, update, door)
                if update.documents:
                    check_again(change, merge(change.before, update, door).after, merged)
                if change.captures:
                    compare_fingers(self.directory, database, change, merged.after)
                if revoking := any(_revokes(change.before.get(id), new) for id, new in own.items()):
                    database.rows("SELECT withdraw(NULL)")  # an invitation holds the key that is ending
                    ring = ring.extended()
                position = self.publish(database, ring, since, update, merged, own.keys(), anew=revoking)
                frames.send(database, new_captures)
        except Unconfirmed as error:
            raise SiteError(
                f"{error} The change may have reached it. Look again once this door is back in touch."
            ) from None
        except SiteError as error:
            raise SiteError(
                f"{error} Until it is back, this door can only keep people out: suspend, erase, or lock down."
            ) from None
        if ring.keys != membership.keys:
            self.save(membership.model_copy(update={"keys": ring.keys}))
        return since if update.void else position

    def _local(self, name: str) -> bytes:
        with self.directory.lock, self.directory.store.transaction():
            return self.directory.store.local(name) or b"{}"


def member_of(actor: "Actor") -> Member:
    if not isinstance(member := actor.directory.site, Member):
        raise VeinError("This door is in no site. Start one with `site create`, or use `site join`.")
    return member


def _revokes(old: Document | None, new: Document) -> bool:
    return isinstance(old, Door) and isinstance(new, Door) and new.revoked and not old.revoked


def _is_harmless(old: Document | None, new: Document) -> bool:
    """Setting a limit again, forgetting a former name, or noting that a finger is enrolled twice."""
    if old and history.values(old) == history.values(new):
        return True
    if isinstance(old, Credential) and isinstance(new, Credential):
        noted = old.but(same_as=new.same_as, revision=new.revision, history=new.history)
        return noted == new and bool(new.same_as or not old.same_as)
    return isinstance(old, Tombstone) and isinstance(new, Tombstone)
