"""Takes records from any thread without making it wait, and writes them to their file later."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from pydantic import Field

from edge_vein.errors import VeinError
from edge_vein.records.record import Record
from edge_vein.settings import Settings
from edge_vein.storage.record_file import RecordFile

_BACKLOG = 50_000  # held in memory while the disk is full; more than the largest import
_AGEING_EVERY_SECONDS = 3600
_LEAP_SECONDS = 3600


class RecordsConfig(Settings):
    max_records: int = Field(default=1_000_000, ge=100, le=10_000_000, strict=True)
    max_days: int = Field(default=365, ge=1, le=36_500, strict=True)


class Recorder:
    """Without `limits`, as for a command with no daemon, it only adds to a file that exists."""

    def __init__(self, path: Path, limits: RecordsConfig | None) -> None:
        self.lock = threading.RLock()
        self._path, self._limits = path, limits
        self._noted: deque[Record] = deque(maxlen=_BACKLOG)
        self._unwritten: deque[Record] = deque(maxlen=_BACKLOG)  # only under the lock
        self._next_ageing = 0.0
        self._steady_since = time.time()  # when the wall clock last leapt, as far as is known
        self._clock_offset = self._steady_since - time.monotonic()

    @property
    def has_file(self) -> bool:
        return self._path.exists()

    @property
    def in_use(self) -> bool:
        return bool(self._limits) or self.has_file

    def note(self, record: Record) -> None:
        self._noted.append(record)

    def write(self) -> None:
        """After a failure, the records wait for the next call."""
        with self.lock:
            if self._gather() and self.in_use:
                if not self.has_file:
                    RecordFile.create(self._path)
                with self.reading() as file:
                    file.add([[record.row() for record in self._unwritten]])
                    self._unwritten.clear()
                    if self._limits:
                        file.keep_latest(self._limits.max_records)
            self._unwritten.clear()

    def write_if_able(self) -> None:
        """Before reading. A full disk must not hide the records that are there."""
        with suppress(VeinError, OSError):
            self.write()

    def age(self) -> bool:
        """Returns whether that was due."""
        due = self.has_file and time.monotonic() >= self._next_ageing
        if self._limits and due:
            now = time.time()
            if abs(now - time.monotonic() - self._clock_offset) > _LEAP_SECONDS:
                self._steady_since = now
            self._clock_offset = now - time.monotonic()
            with self.lock, self.reading() as file:
                file.keep_days(self._limits.max_days, self._steady_since, now)
            self._next_ageing = time.monotonic() + _AGEING_EVERY_SECONDS
        return bool(self._limits) and due

    @contextmanager
    def reading(self) -> Iterator[RecordFile]:
        """A connection for each use, so that threads share none, and a restored file is seen at once."""
        if not self.has_file:
            raise VeinError("No records are kept. Add a [records] section to the daemon's settings.")
        with closing(RecordFile(self._path)) as file:
            yield file

    def _gather(self) -> deque[Record]:
        while self._noted:
            self._unwritten.append(self._noted.popleft())
        return self._unwritten
