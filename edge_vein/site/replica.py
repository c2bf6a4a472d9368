"""Keeps one door's copy of the site and the database alike. No step holds the door's lock while it waits."""

import json
import logging
import time
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version

from edge_vein.directory.controller import Controller
from edge_vein.directory.documents import Door
from edge_vein.directory.operations import alarms
from edge_vein.errors import SiteError, StoreError, VeinError
from edge_vein.records.record import Kind, Record
from edge_vein.site import frames, ledger, records, reports
from edge_vein.site.database import Database
from edge_vein.site.keys import KeyRing
from edge_vein.site.ledger import Position, Update
from edge_vein.site.member import Member, Membership
from edge_vein.site.merge import Merged, everything, merge
from edge_vein.site.records import Fetched, Sent
from edge_vein.storage.files import hand_over, written_whole

VIA = "site"
_BOOKMARKS_FILE = "site.json"  # nothing is lost with it, but time
_FRAMES_AT_ONCE = 32
log = logging.getLogger("edge-vein")


class Replica:
    def __init__(self, controller: Controller, member: Member) -> None:
        self.controller, self.member, self.directory = controller, member, member.directory
        self.flaw, self._flaw_at = "", ""
        self.frames_awaited, self._version = 0, version("edge-vein")
        self.lacking: list[str] = []
        self._reported: reports.Report | None = None
        self._next_report = 0.0
        self.in_touch_at, self._sent, self._fetched = 0.0, Sent(), Fetched()
        with suppress(OSError, ValueError, TypeError):
            at, sent, fetched = json.loads((controller.state / _BOOKMARKS_FILE).read_bytes())
            self.in_touch_at, self._sent, self._fetched = float(at), Sent(*sent), Fetched(*fetched)

    def exchange_documents(self, database: Database) -> None:
        self._pull(database)
        if self.member.progress().outbox and not self.flaw:
            self._push(database)
            self._pull(database)
        if not self.flaw:
            self.in_touch_at = time.time()

    def send_frames(self, database: Database) -> bool:
        """Returns whether more are waiting."""
        progress = self.member.progress()
        if not (ids := sorted(progress.frames_to_send - progress.outbox)[:_FRAMES_AT_ONCE]):
            return False
        frames.send(
            database, self.member.captures(filter(None, map(self.directory.snapshot.credentials.get, ids)))
        )
        with self.directory.lock, self.directory.store.transaction(writing=True):
            progress = self.member.progress()
            progress.frames_to_send -= set(ids)
            self.member.save(progress)
        return bool(progress.frames_to_send)

    def exchange_records(self, database: Database) -> bool:
        """Returns whether any moved, so that more may be waiting."""
        recorder, ring, door = self.controller.recorder, self.ring(), self.directory.store.door
        if not recorder.has_file:
            return False
        before = self._sent, self._fetched
        try:
            with recorder.reading() as file:
                self._sent = records.send(database, file, ring, door, self._sent)
                self._fetched = records.fetch(database, file, ring, door, self._fetched)
        except SiteError:
            raise
        except (VeinError, OSError) as error:  # a fault of the records must not stop a suspension
            log.debug("The records cannot be exchanged: %s", error)
        return before != (self._sent, self._fetched)

    def report(self, database: Database) -> None:
        """When something has changed, and every few seconds. It then also helps any door that asks."""
        controller, membership = self.controller, self.member.membership()
        report = reports.Report(
            position=self.member.progress().position,
            version=self._version,
            running=controller.running,
            modality=controller.sensor.modality if controller.has_sensor else "",
            door={None: "unknown", True: "open", False: "closed"}[controller.door_open],
            alarms=[alarm.what for alarm in alarms.standing(controller)],
            frames_awaited=self.frames_awaited,
            lacking=self.lacking[:_FRAMES_AT_ONCE],
            flaw_at=self._flaw_at,
        )
        ring, due = KeyRing(membership.keys), time.monotonic() >= self._next_report
        if due or report != self._reported:
            reports.send(database, ring, membership.address.user, report)
            self._reported = report
        if due:
            self._next_report = time.monotonic() + reports.EVERY_SECONDS
            for call in reports.calls_for_help(database, ring):
                if call.flaw_at == report.position.mark != "" and not self.flaw:
                    self.repair(database, only_at=report.position)
                credentials = filter(None, map(self.directory.snapshot.credentials.get, call.lacking))
                frames.send(database, self.member.captures(credentials))

    def repair(self, database: Database, only_at: Position | None = None) -> None:
        """Each other door then adds what this one's copy lacks."""
        if self._write_anew(database, only_at):
            self._record(Kind.SITE, "its database was written anew from this door")

    def shorten_history(self, database: Database) -> None:
        """Each change vouches for the one before, so only one that holds everything can take their place."""
        if ledger.has_long_history(database, sum(1 for _ in everything(self.directory.snapshot))):
            self._write_anew(database, only_at=self.member.progress().position)

    def ring(self) -> KeyRing:
        return KeyRing(self.member.membership().keys)

    def save_bookmarks(self) -> None:
        state = self.controller.state
        with suppress(OSError), written_whole(state / _BOOKMARKS_FILE) as draft:
            draft.write_text(json.dumps([self.in_touch_at, self._sent, self._fetched]))
            hand_over(state, draft)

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
            self.flaw = self._flaw_at = ""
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
        self.flaw, self._flaw_at = update.flaw, update.position.mark * (update.flaw == ledger.ALTERED)
        self._note_suspensions(merged)

    def _note_suspensions(self, merged: Merged) -> None:
        for id in set(merged.suspended) & merged.taken.keys():
            self._record(Kind.CHANGED, "suspended: yes, since two doors set limits that conflict", id)
        for id in merged.closed.keys() & merged.taken.keys():
            self._record(Kind.GROUP, merged.closed[id])

    def _record(self, kind: Kind, detail: str, person: str | None = None) -> None:
        self.controller.tell(Record(kind, person, detail, via=VIA))
