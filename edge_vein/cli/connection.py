"""How a command calls the routes: through the daemon if one runs on the state folder, else in process."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager

from edge_vein.api.client import Client, is_running, to_daemon
from edge_vein.errors import VeinError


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
            yield to_controller(controller)
        except (VeinError, OSError):
            if (
                new and not controller.directory.current().people
            ):  # so that the next try can name another sensor
                discard_store(state)
            raise
