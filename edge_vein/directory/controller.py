"""One door's state folder, what is known about the door just now, and who is acting on it."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Literal

from edge_vein.capture.sensor import Sensor
from edge_vein.directory.change import Change
from edge_vein.directory.clock import Clock
from edge_vein.directory.directory import Directory
from edge_vein.directory.documents import Door
from edge_vein.directory.snapshot import Snapshot
from edge_vein.errors import StoreError, VeinError
from edge_vein.records.alarms import Alarms
from edge_vein.records.record import ALARMS, Kind, Record
from edge_vein.records.recorder import Recorder, RecordsConfig
from edge_vein.storage.files import KEY_FILE, RECORDS_FILE
from edge_vein.storage.setup import Setup

if TYPE_CHECKING:
    from edge_vein.directory.operations.at_sensor import Enrolment
    from edge_vein.directory.operations.sensor_loan import Loan

Factors = Literal["vein", "card+vein", "pin+vein", "two-veins"]
log = logging.getLogger("edge-vein")


@dataclass(frozen=True)
class RemoteUnlock:
    """Whoever asked cancels it if the loop is slow to take it."""

    until: float  # on the monotonic clock
    refusal: Future[str] = field(default_factory=Future)  # empty once the door is unlocked


class Controller:
    """As it is, it serves a command that runs with no daemon. The daemon's own kind extends it."""

    running = False
    has_sensor = True
    false_accept_rate: float | None = None  # None for the default
    card_bits: int | None = None  # what the access panel reads, if there is one
    opens_by_card = False  # whether the access panel alone unlocks
    factors: Factors = "vein"
    no_open_hours = ""  # why this door cannot be held unlocked, if it cannot
    held_unlocked = False  # by its open hours

    def __init__(
        self,
        state: Path,
        key_file: Path | None = None,
        records: RecordsConfig | None = None,
        zone: tzinfo | None = None,
    ) -> None:
        self.state, self.key_file = state, key_file or state / KEY_FILE
        self.opened: Directory | None = None
        self.clock = Clock(zone, lambda: self.opened.store.changed_at() if self.opened else 0)
        self.recorder = Recorder(state / RECORDS_FILE, records)
        self.alarms = Alarms(state)
        self.last_record = ""  # its id
        self.keeps_records = bool(records) or not self.running
        # The loop calls these, so none may wait.
        self.listeners: list[Callable[[Record], None]] = [self.alarms.hear]
        self.listeners += [self.recorder.note] * self.keeps_records
        # For the loop, which has the devices.
        self.requests: SimpleQueue[Enrolment | Loan | RemoteUnlock] = SimpleQueue()
        self.enrolments: dict[str, Enrolment] = {}  # the latest at the sensor, by id
        self.loan: Loan | None = None  # the latest
        self.door_open: bool | None = None  # None without a door contact
        self.cut_off: Callable[[], bool] = lambda: False  # from its site, so that only administrators enter
        self.sensor_idle = threading.Event()  # long work in the background waits for it
        self.sensor_idle.set()
        self.lock = threading.RLock()  # held by whatever changes or replaces the directory
        self._faults: dict[str, str] = {}

    @property
    def directory(self) -> Directory:
        """Opened on first use. Raises StoreError while the store is lost or damaged."""
        self.opened = self.opened or self.open_directory()
        return self.opened

    @property
    def snapshot(self) -> Snapshot:
        """The last that could be read. It never waits or raises."""
        return self.opened.snapshot if self.opened else Snapshot()

    @property
    def sensor(self) -> Sensor:
        return self.opened.sensor if self.opened else Sensor()

    @property
    def door(self) -> Door | None:
        return self.snapshot.every(Door).get(self.opened.store.door) if self.opened else None

    @property
    def door_name(self) -> str:
        """As groups name it."""
        return door.name if (door := self.door) else ""

    def door_names(self) -> dict[str, str]:
        """By id. This door's own records hold an empty one."""
        return {id: door.name for id, door in self.snapshot.every(Door).items()} | {"": self.door_name}

    @property
    def faults(self) -> dict[str, str]:
        return self._faults.copy()

    @property
    def out_of_touch(self) -> bool:
        """With its site, so that its copy may lack what other doors have done."""
        site = self.opened and self.opened.site
        return bool(site and ("link" in site.notices or "site" in self._faults))

    def open_directory(self) -> Directory:
        return Directory.open(self.state, self.key_file)

    def check_setup(self, setup: Setup) -> None:
        """Raises if this door could not run on such a store."""

    def close(self) -> None:
        if self.opened:
            self.opened.close()
        try:
            self.recorder.write()
        except (VeinError, OSError) as error:
            log.warning("Some records were not written: %s", error)

    def tell(self, record: Record) -> None:
        if record.kind in ALARMS:
            log.warning(
                "%s%s", record.kind, f": {self.snapshot.name(record.person)!r}" if record.person else ""
            )
        self.last_record = record.id
        for listener in self.listeners:
            listener(record)

    def set_fault(self, part: str, cause: str | None) -> bool:
        """Returns whether the fault has just begun or ended. One thread reports each part.

        It is an alarm until it is mended, in the words that records/wording.py has for the part.
        """
        changed = (cause is None) == (part in self._faults)
        if cause is None:
            self._faults.pop(part, None)
            self.alarms.mend(part)
        else:
            self._faults[part] = cause
            self.alarms.fault_began(part)
        if changed and cause:
            log.error("%s fault: %s", part, cause)
        elif changed:
            log.info("%s works again", part)
        if changed:  # the cause may hold a name, so it is left out
            self.tell(Record(Kind.FAULT if cause else Kind.RECOVERED, detail=part))
        return changed


@dataclass(frozen=True)
class Actor:
    """Whoever is asking. Every operation takes one."""

    controller: Controller
    via: str
    id: str | None = None  # the administrator, where the way in tells

    @property
    def directory(self) -> Directory:
        return self.controller.directory

    def record(self, kind: Kind, person: str | None = None, detail: str = "") -> None:
        if kind is not Kind.ADDED:  # an import adds thousands
            log.info(
                "%s: %s%s", self.via, kind, f" {self.controller.snapshot.name(person)!r}" if person else ""
            )
        self.controller.tell(Record(kind, person, detail, self.id, self.via))

    @contextmanager
    def changing(self, force: bool = False) -> Iterator[Change]:
        """The change's events are recorded once it is in force."""
        change = None
        with self.controller.lock:
            try:
                with self.directory.changing() as change:
                    yield change
                    if not force:
                        change.check_administrators()
            except StoreError as error:
                if not (change and (held := self._in_force(change))):
                    raise
                self._record_events(change, held)
                unsaved = " The daemon saves that when it can, and forgets it if it is restarted first."
                raise StoreError(
                    f"{error} Whoever was to be kept out is kept out, and nothing else was changed."
                    + unsaved * bool(self.directory.unsaved)
                ) from None
        self._record_events(change)

    def _in_force(self, change: Change) -> set[str]:
        """Whose restrictions hold, though the change failed. Only a daemon lives on to hold unsaved ones."""
        directory = self.directory
        held = [id for id, document in change.documents.items() if directory.snapshot.get(id) == document]
        if directory.unsaved and not self.controller.running:
            return set()
        return {owned.person if (owned := change.before.credentials.get(id)) else id for id in held}

    def _record_events(self, change: Change, only: set[str] | None = None) -> None:
        for kind, person, detail in change.events:
            if only is None or person in only:
                self.record(kind, person, detail)
