"""The alarms that stand, and those not yet sent. They have their own file, which outlives a bad store."""

import logging
import secrets
import threading
import time
from collections.abc import Collection, Iterable
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from edge_vein.records.record import ALARMS, Kind, Record
from edge_vein.records.wording import FAULTS
from edge_vein.storage.files import written_whole

ALARMS_FILE = "alarms.json"
_UNSENT_AT_MOST = 1000
_FAULT_SETTLES_SECONDS = 10  # a shorter one is shown, but sent to no one
_FOUND_AGAIN_WITHIN_SECONDS = 30
log = logging.getLogger("edge-vein")


class Alarm(BaseModel):
    """It holds no name, and not a fault's cause, which can have one."""

    model_config = ConfigDict(frozen=True)

    subject: str  # a kind of event, or what is at fault
    person: str | None = None
    # A repeat has a new id, so that acknowledging what a page showed cannot clear what came after.
    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    since: float = Field(default_factory=lambda: time.time())
    latest: float = Field(default_factory=lambda: time.time())
    times: int = 1
    acknowledged: bool = False  # only a fault stands after that
    announced: bool = False

    @property
    def fault(self) -> bool:
        return self.subject not in ALARMS


class _Saved(BaseModel):
    standing: list[Alarm] = []
    unsent: dict[str, list[Alarm]] = {}
    paused_until: float = 0
    wrong_pins: dict[str, int] = {}


class Alarms:
    """Any thread may call it, and only `save` waits for the disk."""

    def __init__(self, state: Path) -> None:
        self._path, self._lock, self._started = state / ALARMS_FILE, threading.Lock(), time.monotonic()
        self._saved = saved = _read(self._path)
        self._standing = {(alarm.subject, alarm.person): alarm for alarm in saved.standing}
        self._unsent: dict[str, list[Alarm]] = {}
        self._also_faults: set[str] = set()
        self.paused_until = saved.paused_until  # the reader's pause by the wall clock, or 0
        self.wrong_pins = saved.wrong_pins  # how many in a row, by mark. It is replaced, never changed.
        self._left_unsent = saved.unsent

    def standing(self) -> list[Alarm]:
        """Events before faults, and the gravest first."""
        with self._lock:
            alarms = list(self._standing.values())
        order: list[str] = [*ALARMS, *FAULTS]
        return sorted(alarms, key=lambda a: order.index(a.subject) if a.subject in order else len(order))

    def hear(self, record: Record) -> None:
        if record.kind is Kind.DOOR_CLOSED:
            self.mend(Kind.HELD_OPEN.value)
        elif record.kind in ALARMS:
            alarm = Alarm(subject=record.kind.value, person=record.person, since=record.at, latest=record.at)
            with self._lock:
                if earlier := self._standing.get((alarm.subject, alarm.person)):
                    alarm = alarm.model_copy(update={"since": earlier.since, "times": earlier.times + 1})
                self._announce(alarm)

    def fault_began(self, part: str) -> None:
        with self._lock:
            self._standing.setdefault((part, None), Alarm(subject=part))

    def mend(self, subject: str) -> None:
        with self._lock:
            self._standing.pop((subject, None), None)

    def acknowledge(self, id: str, faults: Collection[str]) -> Alarm | None:
        """None if there is nothing to acknowledge. `faults` are the parts that are still at fault."""
        with self._lock:
            for key, alarm in self._standing.items():
                if alarm.id == id and not alarm.acknowledged:
                    if alarm.subject in faults:
                        self._standing[key] = alarm.model_copy(update={"acknowledged": True})
                    else:
                        del self._standing[key]
                    return alarm
        return None

    def open_channel(self, channel: str, *, faults: bool) -> None:
        """From now on, and across restarts, each alarm waits in `unsent` until it is `sent`."""
        with self._lock:
            self._unsent.setdefault(channel, self._left_unsent.get(channel, []))
            if faults:
                self._also_faults.add(channel)

    def has_channel(self) -> bool:
        return bool(self._unsent)

    def unsent(self, channel: str) -> list[Alarm]:
        return self._unsent[channel]

    def sent(self, channel: str, alarms: Iterable[Alarm]) -> None:
        ids = {alarm.id for alarm in alarms}
        with self._lock:
            self._unsent[channel] = [alarm for alarm in self._unsent[channel] if alarm.id not in ids]

    def review(self, faults: Collection[str], door_open: bool | None) -> None:
        """Announces the faults that have lasted, and drops what was mended while the daemon was down."""
        starting = time.monotonic() - self._started < _FOUND_AGAIN_WITHIN_SECONDS
        if not (starting or door_open):
            self.mend(Kind.HELD_OPEN.value)
        with self._lock:
            for key, alarm in list(self._standing.items()):
                if alarm.subject in faults:
                    if not alarm.announced and abs(time.time() - alarm.since) >= _FAULT_SETTLES_SECONDS:
                        self._announce(alarm)
                elif alarm.fault and not starting:
                    del self._standing[key]

    def save(self) -> None:
        """For one thread."""
        with self._lock:
            standing, unsent = list(self._standing.values()), self._left_unsent | self._unsent
        unsent = {channel: alarms for channel, alarms in unsent.items() if alarms}
        now = _Saved.model_construct(
            standing=standing, unsent=unsent, paused_until=self.paused_until, wrong_pins=self.wrong_pins
        )
        if dict(now) != dict(self._saved):
            with written_whole(self._path) as draft:
                draft.write_text(now.model_dump_json())
            self._saved = now

    def _announce(self, alarm: Alarm) -> None:
        self._standing[alarm.subject, alarm.person] = alarm = alarm.model_copy(update={"announced": True})
        for channel, waiting in self._unsent.items():
            if not alarm.fault or channel in self._also_faults:
                if len(waiting) >= _UNSENT_AT_MOST:  # a flood of one alarm must not push out another
                    waiting = list({(each.subject, each.person): each for each in waiting}.values())
                self._unsent[channel] = [*waiting, alarm]


def _read(path: Path) -> _Saved:
    try:
        return _Saved.model_validate_json(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return _Saved()
    except (OSError, ValueError):
        log.error("%s cannot be read, so earlier alarms are not shown. The records have them.", path)
        return _Saved()
