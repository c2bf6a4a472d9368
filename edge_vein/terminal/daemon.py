"""The daemon: feeds the state machine from the devices, and carries out what it asks."""

import logging
import signal
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path

from edge_vein.capture.camera import Camera
from edge_vein.errors import VeinError
from edge_vein.inference.bundle import Bundle, Calibration
from edge_vein.recognizer import Recognizer
from edge_vein.terminal.cameras import open_camera
from edge_vein.terminal.config import Config, DoorConfig
from edge_vein.terminal.enrolment import enrol_placements
from edge_vein.terminal.events import Enrol, EnrolmentEnded, Event, Pressed, Tick, Unlock
from edge_vein.terminal.machine import Machine
from edge_vein.terminal.panels import open_panel
from edge_vein.terminal.reader import Reader
from vein_bridge.panel import Input, Panel, Signal

FEWEST_CALIBRATION_IDENTITIES = 100  # about 10,000 pairs of strangers, to see a rate of 1 in 10,000
_RETRY_SECONDS = 0.2
log = logging.getLogger("edge-vein")


class Terminal:
    def __init__(self, recognizer: Recognizer, camera: Camera, panel: Panel, door: DoorConfig) -> None:
        self._recognizer, self._camera, self._panel, self._door = recognizer, camera, panel, door
        self._reader = Reader(recognizer)
        self._machine = Machine(door.enrolment_timeout_s)

    def run(self, stop: threading.Event) -> None:
        self._show(Signal.READY)
        faulty = False
        while not stop.is_set():
            try:
                self._step()
            except (VeinError, OSError) as error:
                self._machine.abandon_enrolment()
                if not faulty:
                    log.error("%s", error)
                    self._show(Signal.FAULT)
                faulty = True
                stop.wait(_RETRY_SECONDS)
            else:
                if faulty:
                    self._show(Signal.READY)
                faulty = False

    def _step(self) -> None:
        self._handle(Pressed() if Input.PRESS in self._panel.poll() else Tick())
        self._recognizer.identities()  # an unreadable store is a fault now, not at the next finger
        if presented := self._reader.see(self._camera.read()):
            log.info("%s, score %.1f", presented.decision.reason, presented.decision.score)
            self._handle(presented)

    def _handle(self, event: Event) -> None:
        for action in self._machine.handle(event, time.monotonic()):
            match action:
                case Unlock(identity):
                    self._panel.pulse_relay(self._door.unlock_ms)
                    log.info("unlocked for %r", identity)
                case Enrol():
                    self._handle(EnrolmentEnded(self._enrol(action)))
                case Signal():
                    self._show(action)

    def _enrol(self, request: Enrol) -> bool:
        try:
            log.info("stored as %r", enrol_placements(self._recognizer, request.frames))
        except VeinError as error:
            log.error("%s", error)
            return False
        return True

    def _show(self, shown: Signal) -> None:
        self._panel.show(shown)
        log.info("light: %s", shown.value)


def run_daemon(config_file: Path) -> None:
    """Runs until SIGTERM or SIGINT."""
    config, home = Config.load(config_file), config_file.parent
    model, key_file = (path and home / path for path in (config.model, config.key_file))
    if model:
        _check_calibration(Bundle.load(model).manifest.calibration)  # before a new state folder keeps it
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    with ExitStack() as devices:
        recognizer = devices.enter_context(
            Recognizer.open(
                home / config.state, config.sensor, model, config.door.false_accept_rate, key_file
            )
        )
        _check_calibration(recognizer.calibration)
        if not recognizer.administrators():
            log.warning(
                "The button cannot enrol anyone yet. First run: edge-vein enroll NAME IMAGE... --admin"
            )
        camera = devices.enter_context(closing(open_camera(config.camera, home)))
        panel = devices.enter_context(closing(open_panel(config.panel, home)))
        Terminal(recognizer, camera, panel, config.door).run(stop)


def _check_calibration(calibration: Calibration) -> None:
    if calibration.identities < FEWEST_CALIBRATION_IDENTITIES:
        raise VeinError(
            f"The bundle was calibrated on {calibration.identities} identities, and a door needs "
            f"{FEWEST_CALIBRATION_IDENTITIES}. Export it again with --calibrate-on and a larger set."
        )
