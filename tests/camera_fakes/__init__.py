"""What the camera tests share. `gi` beside this file stands in for GStreamer in the Argus child."""

import time
from contextlib import closing, suppress
from pathlib import Path

from edge_vein.errors import VeinError
from edge_vein.settings import Settings
from edge_vein.terminal.cameras import CameraConfig, CameraFault, open_camera


class Section(Settings):
    camera: CameraConfig


def opened(home=Path(), **keys):
    return closing(open_camera(Section(camera=keys).camera, home))


def until(attempt, seconds=20):
    """The first result that is neither None, False nor a VeinError."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(VeinError):
            if (result := attempt()) is not None and result is not False:
                return result
        time.sleep(0.002)
    raise AssertionError(f"{attempt} never came about")


def fault(camera, words):
    """The first fault that has these words in it."""

    def attempt():
        try:
            camera.read()
        except CameraFault as error:
            return str(error) if words in str(error) else None

    return until(attempt)
