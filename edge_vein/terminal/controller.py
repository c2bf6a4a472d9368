"""The controller as the daemon's settings describe it."""

import logging
from contextlib import ExitStack, closing, suppress
from copy import copy
from pathlib import Path
from zoneinfo import ZoneInfo

from edge_vein.capture.sensor import Sensor
from edge_vein.directory.controller import Controller
from edge_vein.directory.directory import Directory
from edge_vein.directory.operations.model import check_calibration
from edge_vein.directory.operations.sensor import save_entries
from edge_vein.errors import StoreError, VeinError, WrongSetup
from edge_vein.storage.setup import Setup, load_model, same_model
from edge_vein.storage.state import has_been_used, keep_reserve, open_store
from edge_vein.terminal.config import Config
from edge_vein.terminal.panels import has_door_contact

_COMPARED_AT_ONCE = 30
log = logging.getLogger("edge-vein")


class DaemonController(Controller):
    running = True

    def __init__(self, config: Config, home: Path) -> None:
        key_file = config.key_file and home / config.key_file
        zone = ZoneInfo(config.time_zone) if config.time_zone else None
        super().__init__(home / config.state, key_file, config.records, zone)
        self._config, self._model = config, config.model and home / config.model
        self.false_accept_rate = config.door.false_accept_rate
        self.card_bits = config.access_panel.bits if config.access_panel else None
        self.factors = config.door.factors
        self.opens_by_card = bool(config.access_panel and not config.access_panel.relay)
        if self.opens_by_card:
            self.no_open_hours = "The access panel unlocks this door. Set the hours there."
        elif self.has_sensor and config.panel.kind == "gpio":
            self.no_open_hours = "The GPIO panel cannot hold the door unlocked. Use the serial panel."
        self.door_open = False if self.has_sensor and has_door_contact(config.panel) else None
        self._unopened = StoreError("The store has not been opened yet.")

    @property
    def directory(self) -> Directory:
        if not self.opened:
            raise copy(self._unopened)
        return self.opened

    def start(self) -> None:
        """A mistake in the settings stops start-up. A store that is lost or damaged is only a fault."""
        try:
            self.opened = self.open_directory()
        except StoreError as error:
            if isinstance(error, WrongSetup) or not has_been_used(self.state, self.key_file):
                raise
            self._unopened = error

    def look_after_store(self) -> None:
        """Opens one that has been put back, and saves what a full disk refused."""
        if not self.opened:
            return self._open_if_back()
        with self.lock:
            with suppress(StoreError):
                self.opened.save_unsaved()
            save_entries(self.opened)
        unsaved = "A restriction is in force, but a restart would undo it. Make room on the disk."
        self.set_fault("saving", unsaved if self.opened.unsaved else None)

    def seek_clashes(self) -> None:
        """A few at a time, after a migration or the restore of an old backup."""
        with suppress(StoreError):  # the store's faults are reported elsewhere
            self.directory.seek_clashes(self.directory.uncompared()[:_COMPARED_AT_ONCE])

    def open_directory(self) -> Directory:
        config, model = self._config, self._model
        if model and self._model_changed():
            log.warning("The store's model has been changed, so the setting `model` no longer applies.")
            model = None
        if model:  # before a new state folder keeps it
            check_calibration(Setup(config.sensor or Sensor(), load_model(model)))
        with ExitStack() as on_failure:
            directory = Directory.open(
                self.state, self.key_file, config.sensor, model, create=True, backend=config.backend
            )
            on_failure.enter_context(closing(directory)).matcher.pipeline.warm_up()
            on_failure.pop_all()
        keep_reserve(self.state)
        return directory

    def check_setup(self, setup: Setup) -> None:
        check_calibration(setup)
        if self._config.sensor not in (None, setup.sensor):
            raise VeinError(
                f"That needs a sensor with {setup.sensor}. Change [sensor] in the settings first."
            )
        if self._model and setup.previous is None and not same_model(load_model(self._model), setup.model):
            raise VeinError(
                "That has another bundle than the setting `model` names. Remove the setting first."
            )

    def _open_if_back(self) -> None:
        """Not under the lock: opening waits for a restore, which needs the lock to end."""
        try:
            directory = self.open_directory()
        except (VeinError, OSError) as error:
            self._unopened = StoreError(str(error))
            return
        with self.lock:
            if self.opened:  # by that restore
                directory.close()
            else:
                self.opened = directory

    def _model_changed(self) -> bool:
        if not has_been_used(self.state, self.key_file):
            return False
        with closing(open_store(self.state, self.key_file)) as store:
            return store.setup.previous is not None
