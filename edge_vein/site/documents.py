"""Keeps a door's documents and the database's alike. No step holds the door's lock while it waits."""

from contextlib import suppress
from dataclasses import replace

from edge_vein.directory.controller import Controller
from edge_vein.directory.documents import Door
from edge_vein.errors import SiteError, StoreError
from edge_vein.records.record import Kind, Record
from edge_vein.site import ledger
from edge_vein.site.database import Database
from edge_vein.site.keys import KeyRing
from edge_vein.site.ledger import Position, Update
from edge_vein.site.member import Member, Membership
from edge_vein.site.merge import Merged, everything, merge

_VIA = "site"


class DocumentExchange:
    def __init__(self, controller: Controller, member: Member) -> None:
        self.controller, self.member, self.directory = controller, member, member.directory
        self.flaw = ""  # why the database could not be followed to its latest change
        self.flaw_at = ""  # that change's mark, if another door can mend it

    def exchange(self, database: Database) -> None:
        self._pull(database)
        if self.member.progress().outbox and not self.flaw:
            self._push(database)
            self._pull(database)

    def repair(self, database: Database, only_at: Position | None = None) -> None:
        """Each other door then adds what this one's copy lacks."""
        if self._write_anew(database, only_at):
            self._record(Kind.SITE, "its database was written anew from this door")

    def shorten_history(self, database: Database) -> None:
        """Each change vouches for the one before, so only one that holds everything can take their place."""
        if ledger.has_long_history(database, sum(1 for _ in everything(self.directory.snapshot))):
            self._write_anew(database, only_at=self.member.progress().position)

    def _write_anew(self, database: Database, only_at: Position | None) -> bool:
        """From this door's copy. With `only_at`, it does nothing unless that is the latest change."""
        with self.directory.lock:
            snapshot = self.directory.current()
            membership, since = self.member.membership(), self.member.progress().position
        with database.transaction():
            ledger.take_counter(database, len(snapshot.people) + len(snapshot.credentials))
            with suppress(SiteError):
                membership = self.member.renewed(database, membership)
            update = ledger.read(database, ring := KeyRing(membership.keys), since)
            if update.flaw == ledger.LATER_RELEASE:
                raise SiteError(update.flaw)
            if due := only_at in (None, update.position):
                merged = merge(snapshot, update, self.directory.store.door)
                self.member.publish(database, ring, since, update, merged, (), anew=True)
        return due

    def _pull(self, database: Database) -> None:
        membership, since = self.member.membership(), self.member.progress().position
        if ledger.tip(database) == (since, KeyRing(membership.keys).id):
            self.flaw = self.flaw_at = ""
            return
        with database.transaction(reading=True):
            renewed, update = self.member.read(database, membership, since)
        if update.put_back:  # the server's roles may have come back with it
            for door in self.directory.snapshot.every(Door).values():
                for role in door.former_roles:
                    database.rows("SELECT dismiss(%s)", role)
        try:
            self._take(update, since, membership, renewed)
        except StoreError as error:  # on a full disk, a change that only keeps people out still takes effect
            with self.directory.changing() as change:
                limits = merge(change.before, replace(update, flaw=str(error)), self.directory.store.door)
                for document in limits.taken.values():
                    change.take(document)
            raise

    def _take(self, update: Update, since: Position, membership: Membership, renewed: Membership) -> None:
        with self.directory.changing() as change:
            progress = self.member.progress()
            if progress.position != since or self.member.membership() != membership:
                self.member.wake()  # this door made a change meanwhile, so this may be older than its copy
                return
            merged = merge(change.before, update, self.directory.store.door)
            for document in merged.taken.values():
                change.take(document)
            if not update.flaw:
                progress.outbox = progress.outbox - {each.id for each in update.documents} | merged.to_send
                progress.frames_to_send |= merged.to_send & merged.after.credentials.keys()
                progress.position = since if update.void else update.position
                self.member.save(progress)
            if renewed != membership:
                self.member.save(renewed)
        self._note(update, merged)

    def _push(self, database: Database) -> None:
        with self.directory.lock:
            snapshot, progress = self.directory.current(), self.member.progress()
            membership, since, ids = self.member.membership(), progress.position, progress.outbox
        with database.transaction():
            ledger.take_counter(database, len(ids))
            renewed, update = self.member.read(database, membership, since)
            if update.flaw:
                return
            merged = merge(snapshot, update, self.directory.store.door)
            position, there = since, {each.id for each in update.documents}  # another thread may be quicker
            if unsent := merged.to_send | (ids - there):
                position = self.member.publish(database, KeyRing(renewed.keys), since, update, merged, unsent)
        with self.directory.lock, self.directory.store.transaction(writing=True):
            now, progress = self.directory.current(), self.member.progress()
            if progress.position == since != position:
                progress.outbox -= {id for id in ids if now.get(id) == snapshot.get(id)}
                progress.position = position
                self.member.save(progress)
        self._note_suspensions(merged)

    def _note(self, update: Update, merged: Merged) -> None:
        if update.flaw == ledger.ALTERED and not self.flaw:
            self._record(Kind.SITE_DATABASE, "it was altered")
        elif update.put_back and not update.flaw:
            self._record(Kind.SITE_DATABASE, "it was put back to an earlier state")
        self.flaw, self.flaw_at = update.flaw, update.position.mark * (update.flaw == ledger.ALTERED)
        self._note_suspensions(merged)

    def _note_suspensions(self, merged: Merged) -> None:
        for id in set(merged.suspended) & merged.taken.keys():
            self._record(Kind.CHANGED, "suspended: yes, since two doors set limits that conflict", id)
        for id in merged.closed.keys() & merged.taken.keys():
            self._record(Kind.GROUP, merged.closed[id])

    def _record(self, kind: Kind, detail: str, person: str | None = None) -> None:
        self.controller.tell(Record(kind, person, detail, via=_VIA))
