"""The [backups] section: a backup each day, read back before it takes an older one's place."""

import os
import re
import time
from datetime import time as TimeOfDay
from datetime import timedelta
from pathlib import Path

from pydantic import Field

from edge_vein.directory.controller import Actor, Controller
from edge_vein.directory.operations import backups
from edge_vein.errors import VeinError, cause_of
from edge_vein.settings import Location, Settings, read_secret
from edge_vein.storage.files import written_whole

_RETRY_SECONDS = 300


class BackupsConfig(Settings):
    folder: Location
    passphrase_file: Location
    at: str = Field(default="03:00", pattern="^([01][0-9]|2[0-3]):[0-5][0-9]$")
    keep: int = Field(default=7, ge=1, le=1000, strict=True)


class ScheduledBackups:
    def __init__(self, controller: Controller, config: BackupsConfig, home: Path) -> None:
        self._controller, self._config, self._home = controller, config, home
        self._retry_at, self._done = 0.0, Path()

    def tick(self) -> None:
        """One that was missed, as while the power was off, is made at once."""
        if time.monotonic() < self._retry_at:
            return
        try:
            self._make_if_due()
        except (VeinError, OSError) as error:
            self._controller.set_fault("backup", f"The scheduled backup failed. {cause_of(error)}")
            self._retry_at = time.monotonic() + _RETRY_SECONDS
        else:
            self._controller.set_fault("backup", None)

    def _make_if_due(self) -> None:
        config, folder = self._config, self._home / self._config.folder
        if not (now := self._controller.clock.now()):
            raise VeinError("The clock is wrong.")
        day = now.date() - timedelta(now.time() < TimeOfDay.fromisoformat(config.at))
        # With the door's id, so that another door, or this one begun afresh, deletes none of these.
        prefix = f"edge-vein-{self._controller.directory.store.door[:8]}-"
        if (path := folder / f"{prefix}{day}.backup") == self._done:
            return
        if not folder.is_dir():  # making it would hide a disk that is not mounted
            raise VeinError(f"There is no folder {folder}.")
        if not path.exists():
            self._write(path, read_secret(self._home / config.passphrase_file))
        own = re.compile(prefix + r"\d{4}-\d\d-\d\d\.backup")
        others = sorted(
            (old for old in folder.iterdir() if own.fullmatch(old.name) and old != path), reverse=True
        )
        for old in others[config.keep - 1 :]:
            old.unlink()
        self._done = path

    def _write(self, path: Path, passphrase: str) -> None:
        actor = Actor(self._controller, "schedule")
        with written_whole(path) as draft, draft.open("r+b") as file:
            file.writelines(backups.backup(actor, passphrase))
            file.flush()
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)  # so that the disk is what is read
            file.seek(0)
            backups.verify(file, passphrase)
