"""The daemon's threads that keep a door in its site. They are idle at a door that has none."""

import logging
import math
import os
import select
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from edge_vein.directory.controller import Controller
from edge_vein.errors import VeinError
from edge_vein.site import intake, ledger
from edge_vein.site.config import SiteConfig
from edge_vein.site.member import Member
from edge_vein.site.replica import Replica

_POLL_SECONDS = 1  # a notification only wakes a door sooner
_UPKEEP_SECONDS = 60
_LACKING_RETRY_SECONDS = 2
_STOP_SECONDS = 1
log = logging.getLogger("edge-vein")


class _Stopping(Exception):
    pass


@contextmanager
def following(controller: Controller, config: SiteConfig) -> Iterator[None]:
    follower = _Follower(controller, config)
    follower.attach()  # before the first decision, which may have to know that the door is cut off
    threads = [
        threading.Thread(target=follower.repeat, args=(work,), name="site", daemon=True)
        for work in (follower.follow, follower.take_in, follower.watch)
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        follower.stop()
        for thread in threads:  # one that waits for the database must not delay a restart
            thread.join(_STOP_SECONDS / len(threads))
        if follower.replica:
            follower.replica.save_bookmarks()


class _Follower:
    def __init__(self, controller: Controller, config: SiteConfig) -> None:
        self.replica: Replica | None = None
        self._controller, self._config = controller, config
        self._stopped, self._changed = threading.Event(), threading.Event()
        self._wake = os.fdopen(os.eventfd(0, os.EFD_NONBLOCK), "r+b", 0)
        self._in_touch_at = -math.inf  # on the monotonic clock
        self._trouble: str | None = None  # None until the database has been tried
        self._examined: object = None  # the snapshot in which no frames were awaited

    def attach(self) -> None:
        member = self._controller.opened and self._controller.opened.site
        if isinstance(member, Member) and not (self.replica and self.replica.member is member):
            replica, member.wake = Replica(self._controller, member), self.wake
            ago = time.time() - replica.in_touch_at
            self._in_touch_at = time.monotonic() - ago if ago >= 0 else -math.inf
            self.replica = replica
            if self._config.only_administrators:
                self._controller.cut_off = self._cut_off

    def wake(self) -> None:
        os.eventfd_write(self._wake.fileno(), 1)

    def stop(self) -> None:
        self._stopped.set()
        self._changed.set()
        self.wake()

    def repeat(self, work: Callable[[], None]) -> None:
        while not self._stopped.is_set():
            try:
                work()
            except _Stopping:
                return
            except Exception:
                if not self._stopped.is_set():
                    log.exception("Keeping up with the site failed, and is tried again.")
                    self._stopped.wait(10 * _POLL_SECONDS)
            self._stopped.wait(_POLL_SECONDS / 4)

    def follow(self) -> None:
        if replica := self.replica:
            try:
                self._while_connected(replica)
            except (VeinError, OSError) as error:
                if not self._trouble and not self._stopped.is_set():
                    log.warning("Out of touch with the site. %s", error)
                self._trouble = str(error)
                self._stopped.wait(_POLL_SECONDS / 2)

    def take_in(self) -> None:
        def left(count: int) -> None:
            if self._stopped.is_set():
                raise _Stopping
            assert replica
            replica.frames_awaited = count

        while (replica := self.replica) and not self._stopped.is_set():
            self._changed.wait(_LACKING_RETRY_SECONDS)
            self._changed.clear()
            directory = replica.directory
            if self._trouble or self._examined is (snapshot := directory.snapshot):
                continue
            with suppress(VeinError, OSError):  # the other thread reports the database's trouble
                if wanted := directory.awaiting_frames():
                    left(len(wanted))
                    daemon = self._controller if self._controller.running else None
                    replica.lacking = intake.take_in(replica.member, wanted, daemon, left)
                    if len(replica.lacking) < len(wanted):
                        self.wake()
                else:
                    self._examined, replica.lacking, replica.frames_awaited = snapshot, [], 0

    def watch(self) -> None:
        self.attach()
        if not (replica := self.replica):
            return
        cause, notices = replica.documents.flaw or self._trouble, {}
        if replica.documents.flaw or (cause and self._cut_off()):
            who = "Only administrators" if self._controller.cut_off() else "Those whom it knows"
            self._controller.set_fault("site", f"This door is cut off from its site. {cause} {who} get in.")
        else:
            self._controller.set_fault("site", None)
            if cause:
                notices["link"] = f"This door is out of touch with its site. {cause}"
        if replica.frames_awaited:
            notices["frames"] = (
                f"{replica.frames_awaited:,} enrolments from other doors are still to come in."
            )
        replica.member.notices = notices

    def _while_connected(self, replica: Replica) -> None:
        with replica.member.connect() as database:
            database.rows(f"LISTEN {ledger.CHANNEL}")
            next_records, next_upkeep, seen = 0.0, 0.0, None
            while not self._stopped.is_set() and replica is self.replica:
                database.notified = False
                self._wake.read(8)
                replica.exchange_documents(database)
                if self._trouble:
                    log.info("In touch with the site again.")
                self._trouble = ""
                if not replica.documents.flaw:
                    self._in_touch_at = time.monotonic()
                if replica.directory.snapshot is not seen:
                    seen = replica.directory.snapshot
                    self._changed.set()
                replica.report(database)
                busy = replica.send_frames(database)
                if time.monotonic() >= next_records:
                    moved = replica.exchange_records(database)
                    busy, next_records = busy or moved, time.monotonic() + _POLL_SECONDS * (not moved)
                if time.monotonic() >= next_upkeep:
                    replica.save_bookmarks()
                    replica.documents.shorten_history(database)
                    next_upkeep = time.monotonic() + _UPKEEP_SECONDS
                if not (busy or database.notified):
                    select.select([database.fileno(), self._wake.fileno()], [], [], _POLL_SECONDS)

    def _cut_off(self) -> bool:
        """The loop asks this, so it never waits. Between two polls a door is not cut off."""
        return time.monotonic() - self._in_touch_at > self._config.cut_off_s + _POLL_SECONDS
