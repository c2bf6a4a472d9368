"""How a command calls the routes: through the daemon if one runs on the state folder, else in process."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

from edge_vein.api.client import Client, is_running, to_daemon
from edge_vein.errors import VeinError

if TYPE_CHECKING:
    from edge_vein.directory.controller import Controller


@contextmanager
def connected(arguments: Namespace, *, create: bool = False) -> Iterator[Client]:
    """With `create` it may make the state folder, for the command's `sensor` and `model` if it has them."""
    sensor_file, model = getattr(arguments, "sensor", None), getattr(arguments, "model", None)
    if is_running(arguments.state):
        if sensor_file or model:
            raise VeinError(
                "The running daemon has its own sensor and bundle. Leave out --sensor and --model."
            )
        yield to_daemon(arguments.state)
        return
    from edge_vein.api.in_process import to_controller
    from edge_vein.capture.sensor import Sensor
    from edge_vein.directory.controller import Controller
    from edge_vein.directory.directory import Directory
    from edge_vein.storage.state import discard_store, has_been_used

    with closing(Controller(arguments.state, arguments.key_file)) as controller:
        state, key_file = controller.state, controller.key_file
        new = create and not has_been_used(state, key_file)
        if create:
            controller.opened = Directory.open(
                state, key_file, sensor_file and Sensor.load(sensor_file), model, create=True
            )
        try:
            with _in_step_with_site(controller):
                yield to_controller(controller)
        except (VeinError, OSError):
            if (
                new and not controller.directory.current().people and not controller.directory.site
            ):  # so that the next try can name another sensor
                discard_store(state)
            raise


@contextmanager
def _in_step_with_site(controller: "Controller") -> Iterator[None]:
    """With no daemon to do it, a command takes in the site's changes first, and hands on its own after."""

    def caught_up() -> bool:
        if not (site := controller.opened and controller.opened.site):
            return False
        from edge_vein.site.catching_up import catch_up

        try:
            catch_up(controller)
        except VeinError as error:
            site.notices["link"] = f"This door is out of touch with its site. {error}"
            print(site.notices["link"], file=sys.stderr)
        return "link" not in site.notices

    with suppress(VeinError, OSError):  # the command says what is wrong with the store, or mends it
        controller.opened = controller.directory
    in_touch = caught_up()
    try:
        yield
    finally:
        if in_touch:
            caught_up()
