"""Runs the parts around the door on threads of their own. A fault in one is shown, and stops no other."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from edge_vein.api.server import serving_socket
from edge_vein.directory.operations.privacy import VisitorErasure
from edge_vein.directory.operations.records import forget_unrecorded
from edge_vein.errors import VeinError, cause_of
from edge_vein.site.follower import following
from edge_vein.terminal.config import Config
from edge_vein.terminal.controller import DaemonController
from edge_vein.terminal.scheduled_backups import ScheduledBackups

_ALARMS_EVERY_SECONDS = 0.05
_WRITE_EVERY_SECONDS = 0.25
_RETRY_EVERY_SECONDS = 2


@contextmanager
def serving(controller: DaemonController, config: Config, home: Path) -> Iterator[None]:
    """Each library is imported only if its part is configured."""
    parts: dict[str, Callable[[], AbstractContextManager[None]]] = {
        "command line": partial(serving_socket, controller, config.admin_group)
    }
    if config.metrics:
        from edge_vein.integrations import metrics

        parts["metrics"] = partial(metrics.serving, controller, config.metrics)
    if config.mqtt:
        from edge_vein.integrations import mqtt

        parts["mqtt"] = partial(mqtt.serving, controller, config.mqtt, home)
    if config.notifications:
        from edge_vein.integrations import notifications

        parts["notifications"] = partial(notifications.serving, controller, config.notifications, home)
    if config.console:
        from edge_vein.console import server as console

        parts["console"] = partial(console.serving, controller, config.console, home)
    with ExitStack() as running:
        running.callback(_keep_alarms, controller)
        running.enter_context(following(controller, config.site))
        for part, start in parts.items():
            running.enter_context(_kept_up(controller, part, start))
        running.enter_context(_repeating(1, lambda: controller.set_fault("clock", controller.clock.fault())))
        running.enter_context(_repeating(_RETRY_EVERY_SECONDS, controller.look_after_store))
        running.enter_context(_repeating(1, controller.seek_clashes))
        running.enter_context(_repeating(_WRITE_EVERY_SECONDS, partial(_keep_records, controller)))
        running.enter_context(_repeating(_ALARMS_EVERY_SECONDS, partial(_keep_alarms, controller)))
        running.enter_context(_repeating(60, VisitorErasure(controller, config.door.keep_visitors_days).tick))
        if config.backups:
            running.enter_context(_repeating(1, ScheduledBackups(controller, config.backups, home).tick))
        yield


def _keep_alarms(controller: DaemonController) -> None:
    controller.alarms.review(controller.faults, controller.door_open)
    try:
        controller.alarms.save()
    except OSError as error:
        controller.set_fault("alarms", cause_of(error))
    else:
        controller.set_fault("alarms", None)


def _keep_records(controller: DaemonController) -> None:
    try:
        # First, since it frees room on a full disk.
        aged = not controller.clock.fault() and controller.recorder.age()
        controller.recorder.write()
        if aged:
            forget_unrecorded(controller)
    except (VeinError, OSError) as error:
        controller.set_fault("records", str(error))
    else:
        controller.set_fault("records", None)


@contextmanager
def _kept_up(
    controller: DaemonController, part: str, start: Callable[[], AbstractContextManager[None]]
) -> Iterator[None]:
    """A mistake in the settings stops start-up. A busy port or a full disk is a fault, and is tried again."""
    down = False

    def try_again() -> None:
        nonlocal down
        if down:
            with suppress(OSError, VeinError):
                running.enter_context(start())
                down = False
                controller.set_fault(part, None)

    with ExitStack() as running:
        try:
            running.enter_context(start())
        except OSError as error:
            down = controller.set_fault(part, str(error))
        with _repeating(_RETRY_EVERY_SECONDS, try_again):
            yield


@contextmanager
def _repeating(seconds: float, work: Callable[[], object]) -> Iterator[None]:
    def run() -> None:
        while not stop.wait(seconds):
            work()

    stop, thread = threading.Event(), threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
