"""The site as the daemon's settings describe it."""

import logging
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from zoneinfo import ZoneInfo

from edge_vein.capture.images import read_grey
from edge_vein.capture.sensor import Sensor
from edge_vein.errors import VeinError
from edge_vein.imaging.reasons import Unusable
from edge_vein.imaging.region import cut_tissue
from edge_vein.inference.bundle import Bundle
from edge_vein.matching.template import load_loops
from edge_vein.office.site import Site, check_calibration
from edge_vein.recognizer import Recognizer
from edge_vein.storage.state import STORE_FILE, existing_store
from edge_vein.synthesis.people import captures
from edge_vein.terminal.config import Config
from edge_vein.terminal.panels import has_door_contact

log = logging.getLogger("edge-vein")


class DoorSite(Site):
    running = True

    def __init__(self, config: Config, home: Path) -> None:
        key_file = config.key_file and home / config.key_file
        zone = ZoneInfo(config.time_zone) if config.time_zone else None
        super().__init__(home / config.state, key_file, config.records, zone)
        self._config, self._model = config, config.model and home / config.model
        self.card_bits = config.access_panel.bits if config.access_panel else None
        self.door_open = False if has_door_contact(config.panel) else None

    def open_recognizer(self) -> Recognizer:
        config, model = self._config, self._model
        if model and self._model_changed():
            log.warning("The store's model has been changed, so the setting `model` no longer applies.")
            model = None
        if model:  # before a new state folder keeps it
            modality = (config.sensor or Sensor()).modality
            check_calibration(Bundle.load(model).manifest.calibration_for(modality))
        rate = config.door.false_accept_rate
        with ExitStack() as on_failure:
            recognizer = Recognizer.open(
                self.state, config.sensor, model, rate, self.key_file, config.backend
            )
            check_calibration(on_failure.enter_context(recognizer).calibration)
            warm_up(recognizer)
            on_failure.pop_all()
        return recognizer

    def check_setup(self, sensor: Sensor, bundle: Bundle, model_changed: bool) -> None:
        check_calibration(bundle.manifest.calibration_for(sensor.modality))
        if self._config.sensor not in (None, sensor):
            raise VeinError(f"That needs a sensor with {sensor}. Change [sensor] in the settings first.")
        if self._model and not model_changed and Bundle.load(self._model).manifest != bundle.manifest:
            raise VeinError(
                "That has another bundle than the setting `model` names. Remove the setting first."
            )

    def _model_changed(self) -> bool:
        if not (self.state / STORE_FILE).exists():
            return False
        with closing(existing_store(self.state, self.key_file)) as store:
            return store.model_changed


def warm_up(recognizer: Recognizer) -> None:
    """Compiles or loads every loop now, not while someone waits."""
    with suppress(Unusable):
        grey = read_grey(captures(recognizer.sensor, 0, 0, 1)[0])
        load_loops(recognizer.describe(recognizer.probe_region(cut_tissue(grey, recognizer.sensor), grey)))
