"""Starts the terminal from its configuration, and keeps it turning."""

import logging
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from edge_vein.api.client import is_running
from edge_vein.directory.operations.door import warnings
from edge_vein.errors import VeinError
from edge_vein.notify import notify
from edge_vein.records.record import Kind, Record
from edge_vein.storage.files import LOCK_FILE, locked
from edge_vein.terminal.access_panel import AccessPanel
from edge_vein.terminal.cameras import open_camera
from edge_vein.terminal.config import Config
from edge_vein.terminal.controller import DaemonController
from edge_vein.terminal.loop import Terminal
from edge_vein.terminal.panels import open_panel
from edge_vein.terminal.services import serving

_IDLE_PAUSE_SECONDS = 0.01
_WATCHDOG_EVERY_SECONDS = 1
# A decision gives up the interpreter hundreds of times. By default a busy thread keeps it for 5 ms each time.
_SWITCH_SECONDS = 0.0002
log = logging.getLogger("edge-vein")


def run_daemon(config_file: Path) -> None:
    """Runs until SIGTERM or SIGINT."""
    config, home = Config.load(config_file), config_file.parent
    if is_running(home / config.state):
        raise _already_running(home / config.state)  # before opening a port resets its panel
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    with ExitStack() as parts:
        # The devices first: they come up in the background while the store loads.
        camera = parts.enter_context(closing(open_camera(config.camera, home)))
        panel = parts.enter_context(closing(open_panel(config.panel, home)))
        access = None
        if config.access_panel:
            access = parts.enter_context(closing(AccessPanel(config.access_panel, home, panel)))
        controller = parts.enter_context(closing(DaemonController(config, home)))
        controller.start()
        _advise(controller)
        parts.enter_context(only_daemon(controller.state))
        parts.enter_context(serving(controller, config, home))
        terminal = parts.enter_context(closing(Terminal(controller, camera, panel, config.door, access)))
        controller.tell(Record(Kind.STARTED))
        sys.setswitchinterval(_SWITCH_SECONDS)
        notify("READY=1")
        _turn(terminal, stop)


def _advise(controller: DaemonController) -> None:
    if directory := controller.opened:
        for warning in warnings(directory):
            log.warning("%s", warning)
        if not any(map(directory.snapshot.fingers, directory.snapshot.administrators())):
            hint = "The button cannot enrol anyone yet. First run: edge-vein enroll NAME --admin --state %s"
            log.warning(hint, controller.state)


@contextmanager
def only_daemon(state: Path) -> Iterator[None]:
    with ExitStack() as held:
        try:
            if not (state / LOCK_FILE).exists():
                (state / LOCK_FILE).touch(0o600)
            held.enter_context(locked(state / LOCK_FILE, wait=False))
        except BlockingIOError:
            raise _already_running(state) from None
        except OSError as error:  # a full or read-only disk must not keep people out
            log.warning("Cannot make sure that no other daemon runs: %s", error)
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
