"""All that a door exchanges with its site: documents, frames, records and its report."""

import json
import logging
import time
from contextlib import suppress
from importlib.metadata import version

from edge_vein.directory.controller import Controller
from edge_vein.directory.operations import alarms
from edge_vein.errors import SiteError, VeinError
from edge_vein.site import frames, records, reports
from edge_vein.site.database import Database
from edge_vein.site.documents import DocumentExchange
from edge_vein.site.keys import KeyRing
from edge_vein.site.member import Member
from edge_vein.site.records import Fetched, Sent
from edge_vein.storage.files import hand_over, written_whole

_BOOKMARKS_FILE = "site.json"  # nothing is lost with it, but time
_FRAMES_AT_ONCE = 32
log = logging.getLogger("edge-vein")


class Replica:
    def __init__(self, controller: Controller, member: Member) -> None:
        self.controller, self.member, self.directory = controller, member, member.directory
        self.documents = DocumentExchange(controller, member)
        self.frames_awaited, self._version = 0, version("edge-vein")
        self.lacking: list[str] = []
        self._reported: reports.Report | None = None
        self._next_report = 0.0
        self.in_touch_at, self._sent, self._fetched = 0.0, Sent(), Fetched()
        with suppress(OSError, ValueError, TypeError):
            at, sent, fetched = json.loads((controller.state / _BOOKMARKS_FILE).read_bytes())
            self.in_touch_at, self._sent, self._fetched = float(at), Sent(*sent), Fetched(*fetched)

    def exchange_documents(self, database: Database) -> None:
        self.documents.exchange(database)
        if not self.documents.flaw:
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
        recorder, ring, door = self.controller.recorder, self.member.ring(), self.directory.store.door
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
            flaw_at=self.documents.flaw_at,
        )
        ring, due = KeyRing(membership.keys), time.monotonic() >= self._next_report
        if due or report != self._reported:
            reports.send(database, ring, membership.address.user, report)
            self._reported = report
        if due:
            self._next_report = time.monotonic() + reports.EVERY_SECONDS
            for call in reports.calls_for_help(database, ring):
                if call.flaw_at == report.position.mark != "" and not self.documents.flaw:
                    self.documents.repair(database, only_at=report.position)
                credentials = filter(None, map(self.directory.snapshot.credentials.get, call.lacking))
                frames.send(database, self.member.captures(credentials))

    def save_bookmarks(self) -> None:
        state = self.controller.state
        with suppress(OSError), written_whole(state / _BOOKMARKS_FILE) as draft:
            draft.write_text(json.dumps([self.in_touch_at, self._sent, self._fetched]))
            hand_over(state, draft)
