"""The camera and the panel, for a command that has them to itself. It has no way to move the relay."""

import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from edge_vein.capture.camera import Camera
from edge_vein.capture.cameras.source import START_PATIENCE_S, CameraStarting
from edge_vein.errors import VeinError
from edge_vein.terminal.exposure import Exposure
from vein_bridge.panel import Panel, PanelStarting

_FAULT_SECONDS = 3
T = TypeVar("T")


class Rig:
    def __init__(self, camera: Camera, panel: Panel) -> None:
        self._camera, self._panel = camera, panel
        self._set: tuple[float, float] | None = None

    def frame(self, light: float, exposure: float) -> np.ndarray:
        """The next frame. A change of either share takes a few to show."""
        if self._set != (light, exposure):
            self._set = light, exposure
            self._panel.set_light(light)
            self._camera.set_exposure(exposure)
        return patiently(self._read)

    def metered(self, exposure: Exposure) -> np.ndarray:
        return self.frame(exposure.share, exposure.share)

    def _read(self) -> np.ndarray:
        self._panel.poll()  # without a heartbeat the panel turns the light off
        return self._camera.read()


def patiently(attempt: Callable[[], T]) -> T:
    """Waits for a device that is starting, and a little for one that has a fault."""
    began = time.monotonic()
    while True:
        try:
            return attempt()
        except (VeinError, OSError) as error:
            starting = isinstance(error, CameraStarting | PanelStarting)
            if time.monotonic() - began > _FAULT_SECONDS + starting * START_PATIENCE_S:
                raise
        time.sleep(0.05)
