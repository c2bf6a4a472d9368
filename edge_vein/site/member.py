"""A directory's membership of a site, and what that means for each change that is made at this door."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from edge_vein.directory import history
from edge_vein.directory.change import Change
from edge_vein.directory.documents import KINDS, Credential, Document, Door, Person, Tombstone
from edge_vein.directory.snapshot import Snapshot
from edge_vein.errors import EnrollmentError, SiteError, VeinError
from edge_vein.site import frames, ledger
from edge_vein.site.database import Address, Database, Unconfirmed
from edge_vein.site.keys import KeyRing
from edge_vein.site.ledger import Position, Update
from edge_vein.site.merge import Merged, everything, merge
from edge_vein.storage.store import MEMBERSHIP, Capture

if TYPE_CHECKING:
    from edge_vein.directory.directory import Directory

_PROGRESS = "progress in the site"
_MOST_UNCOMPARED = 32  # fingers that an enrolment fetches from the database, to compare itself with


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

    def captures(self, credentials: Iterable[Credential]) -> list[tuple[Credential, list[Capture]]]:
        with self.directory.lock, self.directory.store.transaction():
            return [(each, list(self.directory.store.captures(each.id))) for each in credentials]

    def catch_up(self) -> None:
        """For a program that has the store open, perhaps with no daemon. It goes on if out of touch."""
        from edge_vein.site.operations import exchange

        with suppress(VeinError):
            exchange(self)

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
                ring = KeyRing(self.renewed(database, membership).keys)
                update = ledger.read(database, ring, since)
                if update.flaw:
                    raise SiteError(update.flaw)
                merged = merge(change.after, update, door)
                if update.documents:
                    _check_again(change, merge(change.before, update, door).after, merged)
                if change.captures:
                    self._compare_fingers(database, change, merged.after)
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

    def _compare_fingers(self, database: Database, change: Change, site: Snapshot) -> None:
        """With those that other doors have enrolled, and this one has not yet encoded."""
        matcher = self.directory.matcher
        known = {*matcher.gallery.block_of, *matcher.unusable, *change.captures}
        others = [each for id, each in site.credentials.items() if id not in known and matcher.reads(each)]
        if len(others) > _MOST_UNCOMPARED:
            raise EnrollmentError(
                f"This door has {len(others):,} enrolments still to take in. Try again after that."
            )
        if others:
            from edge_vein.site.encoding import same_among

            fetched = frames.fetch(database, others)
            candidates = [(each, fetched[each.id]) for each in others if each.id in fetched]
            for id in same_among(matcher, self.directory.store, change, candidates):
                part = site.credentials[id].kind
                raise EnrollmentError(f"That {part} is already enrolled, as {site.name(id)}.")

    def _local(self, name: str) -> bytes:
        with self.directory.lock, self.directory.store.transaction():
            return self.directory.store.local(name) or b"{}"


def active_doors(snapshot: Snapshot) -> list[Door]:
    return sorted((door for door in snapshot.every(Door).values() if door.role), key=lambda door: door.name)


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


def _check_again(change: Change, site: Snapshot, merged: Merged) -> None:
    """The change was made on a copy that lacked the latest from other doors."""
    rebased = Change(site)
    for id, own in change.own().items():
        new = merged.after.get(id) or own
        taken = not isinstance(new, Person | Credential | Tombstone | Door) and any(
            other.id in merged.taken and other.id != id
            for key in new.index_keys()
            for other in site.having(type(new), *key)
        )
        if taken or id in merged.conflicts or type(new) is not type(own):
            raise VeinError(
                "Another door changed the same thing a moment ago, so nothing was changed here. Look again."
            )
        rebased.put(new)
    rebased.check()
