"""A computer with no camera or panel, which runs only the console and the API of a site."""

import signal
import threading
from contextlib import closing, suppress
from pathlib import Path
from queue import Empty
from typing import Literal

import tomli

from edge_vein.console.config import ConsoleConfig
from edge_vein.directory.operations.at_sensor import Enrolment
from edge_vein.directory.operations.sensor_loan import Loan
from edge_vein.errors import EnrollmentError, StoreError, StoreReplaced
from edge_vein.notify import notify
from edge_vein.records.record import Kind, Record
from edge_vein.settings import read_text
from edge_vein.terminal.config import Config
from edge_vein.terminal.controller import DaemonController
from edge_vein.terminal.daemon import only_daemon
from edge_vein.terminal.services import serving

_TURN_SECONDS = 0.25
_NO_SENSOR = "This computer has no sensor. Use the console of a door."


class ConsoleOnlyConfig(Config):
    console_only: Literal[True]
    console: ConsoleConfig
    camera: None = None  # type: ignore[assignment]
    panel: None = None  # type: ignore[assignment]
    access_panel: None = None


class _Controller(DaemonController):
    has_sensor = False


def is_console_only(config_file: Path | str) -> bool:
    """It takes a setting of its own, since a door whose settings lack a device must not start."""
    with suppress(tomli.TOMLDecodeError):
        return "console_only" in tomli.loads(read_text(config_file))
    return False


def run_console_only(config_file: Path) -> None:
    """Runs until SIGTERM or SIGINT."""
    config, home, stop = ConsoleOnlyConfig.load(config_file), config_file.parent, threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    with closing(_Controller(config, home)) as controller:
        controller.start()
        with only_daemon(controller.state), serving(controller, config, home):
            controller.tell(Record(Kind.STARTED))
            notify("READY=1")
            while not stop.is_set():
                _look_at_store(controller)
                _refuse_request(controller)
                notify("WATCHDOG=1")


def _look_at_store(controller: DaemonController) -> None:
    try:
        controller.directory.refresh()
    except StoreReplaced:
        raise  # a restart opens the new one
    except StoreError as error:
        controller.set_fault("store", str(error))
    else:
        controller.set_fault("store", None)


def _refuse_request(controller: DaemonController) -> None:
    with suppress(Empty):
        request = controller.requests.get(timeout=_TURN_SECONDS)
        if isinstance(request, Enrolment):
            request.done.set_exception(EnrollmentError(_NO_SENSOR))
        elif isinstance(request, Loan):
            request.end(_NO_SENSOR)
        elif request.refusal.set_running_or_notify_cancel():
            request.refusal.set_result("this computer has no lock")
