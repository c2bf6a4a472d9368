"""How `tune` and `collect` reach the sensor: through the daemon if one runs, and else directly."""

import base64
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

from edge_vein.api.client import is_running, to_daemon
from edge_vein.capture.images import decode
from edge_vein.capture.sensor import Sensor
from edge_vein.directory.controller import Actor, Controller
from edge_vein.directory.operations.sensor_loan import Purpose, Sighting
from edge_vein.errors import VeinError
from edge_vein.recognition.pipeline import Pipeline
from edge_vein.records.record import Kind
from edge_vein.storage.state import open_store
from edge_vein.terminal.cameras import open_camera
from edge_vein.terminal.config import Config
from edge_vein.terminal.onlookers import onlooker
from edge_vein.terminal.panels import open_panel
from edge_vein.terminal.rig import Rig

Look = Callable[[], Sighting | None]  # it waits half a second at most


class SensorAccess:
    def __init__(self, config_file: Path) -> None:
        self._config, self._home = Config.load(config_file), config_file.parent
        self._state = self._home / self._config.state
        self._key_file = self._config.key_file and self._home / self._config.key_file
        self.through_daemon = is_running(self._state)
        if self.through_daemon:
            self.sensor = Sensor(**to_daemon(self._state).call("GET", "sensor"))
        else:
            self.sensor = self._config.sensor or self._stores_sensor()

    def borrowed(self, purpose: Purpose, pipeline: Pipeline) -> AbstractContextManager[Look]:
        return self._from_daemon(purpose) if self.through_daemon else self._directly(purpose, pipeline)

    def _stores_sensor(self) -> Sensor:
        with suppress(VeinError), closing(open_store(self._state, self._key_file)) as store:
            return store.setup.sensor
        return Sensor()

    @contextmanager
    def _from_daemon(self, purpose: Purpose) -> Iterator[Look]:
        daemon = to_daemon(self._state)
        loan = f"sensor/loans/{daemon.call('POST', 'sensor/loans', purpose=purpose)['id']}"

        def look() -> Sighting | None:
            png, advice = daemon.call("GET", loan).values()
            return Sighting(decode(base64.b64decode(png), "The frame") if png else None, advice)

        try:
            yield look
        finally:
            with suppress(VeinError):  # it ends by itself too
                daemon.call("DELETE", loan)

    @contextmanager
    def _directly(self, purpose: Purpose, pipeline: Pipeline) -> Iterator[Look]:
        config = self._config
        with closing(Controller(self._state, self._key_file)) as controller:
            Actor(controller, "command line").record(Kind.SENSOR_LENT, detail=purpose)
        watcher = onlooker(purpose, pipeline, live=config.camera.kind != "virtual")
        with (
            closing(open_camera(config.camera, self._home)) as camera,
            closing(open_panel(config.panel, self._home)) as panel,
        ):
            rig = Rig(camera, panel)

            def look() -> Sighting | None:
                sighting = watcher.see(rig.metered(watcher.exposure))
                if sighting and purpose == "collection":
                    panel.show(sighting.signal)
                return sighting

            yield look
