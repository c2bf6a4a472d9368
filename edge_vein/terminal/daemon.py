"""Starts the terminal from its configuration, and keeps it turning."""

import logging
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from edge_vein.errors import VeinError
from edge_vein.imaging.reasons import Unusable
from edge_vein.inference.bundle import Bundle, Calibration
from edge_vein.matching.template import Probe, Stack
from edge_vein.recognizer import Recognizer
from edge_vein.storage.files import locked
from edge_vein.synthesis.people import captures
from edge_vein.terminal.cameras import open_camera
from edge_vein.terminal.config import Config
from edge_vein.terminal.control.client import Daemon
from edge_vein.terminal.control.server import serving
from edge_vein.terminal.loop import Terminal
from edge_vein.terminal.notify import notify
from edge_vein.terminal.panels import open_panel

FEWEST_CALIBRATION_IDENTITIES = 100  # about 10,000 pairs of strangers, to see a rate of 1 in 10,000
_IDLE_PAUSE_SECONDS = 0.025
_WATCHDOG_EVERY_SECONDS = 1
log = logging.getLogger("edge-vein")


def run_daemon(config_file: Path) -> None:
    """Runs until SIGTERM or SIGINT."""
    config, home = Config.load(config_file), config_file.parent
    if Daemon(home / config.state).is_running():
        raise _already_running(home / config.state)  # before opening a port resets its panel
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    with ExitStack() as parts:
        # The devices first: they come up in the background while the store loads.
        camera = parts.enter_context(closing(open_camera(config.camera, home)))
        panel = parts.enter_context(closing(open_panel(config.panel, home)))
        recognizer = parts.enter_context(open_recognizer(config, home))
        parts.enter_context(_only_daemon(home / config.state))
        if not recognizer.administrators():
            log.warning("The button cannot enrol anyone yet. First run: edge-vein enroll NAME --admin")
        _warm_up(recognizer)
        terminal = Terminal(recognizer, camera, panel, config.door)
        parts.enter_context(serving(home / config.state, config.admin_group, recognizer, terminal.orders.put))
        notify("READY=1")
        _turn(terminal, stop)


def open_recognizer(config: Config, home: Path) -> Recognizer:
    model, key_file = (path and home / path for path in (config.model, config.key_file))
    if model:
        check_calibration(Bundle.load(model).manifest.calibration)  # before a new state folder keeps it
    rate = config.door.false_accept_rate
    with ExitStack() as on_failure:
        recognizer = Recognizer.open(
            home / config.state, config.sensor, model, rate, key_file, config.backend
        )
        check_calibration(on_failure.enter_context(recognizer).calibration)
        on_failure.pop_all()
    return recognizer


@contextmanager
def _only_daemon(state: Path) -> Iterator[None]:
    (state / "daemon.lock").touch(0o600)
    with ExitStack() as held:
        try:
            held.enter_context(locked(state / "daemon.lock", wait=False))
        except BlockingIOError:
            raise _already_running(state) from None
        yield


def _already_running(state: Path) -> VeinError:
    return VeinError(f"A daemon already runs on {state}. Stop it first.")


def _turn(terminal: Terminal, stop: threading.Event) -> None:
    """The watchdog is fed here, so a loop that is stuck anywhere starves it."""
    terminal.start()
    next_feed = 0.0
    while not stop.is_set():
        terminal.step()
        if time.monotonic() >= next_feed:
            notify("WATCHDOG=1")
            next_feed = time.monotonic() + _WATCHDOG_EVERY_SECONDS
        if terminal.idle:
            time.sleep(_IDLE_PAUSE_SECONDS)


def _warm_up(recognizer: Recognizer) -> None:
    """Compiles or loads the matching loops now, not while someone waits."""
    with suppress(Unusable):
        template = recognizer.encode(captures(recognizer.sensor, 0, 0, 1)[0])
        Probe(template).strengths(Stack([template]))


def check_calibration(calibration: Calibration) -> None:
    if calibration.identities < FEWEST_CALIBRATION_IDENTITIES:
        raise VeinError(
            f"The bundle was calibrated on {calibration.identities} identities, and a door needs "
            f"{FEWEST_CALIBRATION_IDENTITIES}. Export it again with --calibrate-on and a larger set."
        )
