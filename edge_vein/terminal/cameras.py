"""The [camera] section, and the camera that it names."""

from pathlib import Path
from typing import Literal

from edge_vein.capture.camera import Camera
from edge_vein.capture.replay import ReplayCamera
from edge_vein.settings import Settings


class CameraConfig(Settings):
    kind: Literal["virtual"]
    feed: Path


def open_camera(config: CameraConfig, home: Path) -> Camera:
    return ReplayCamera(home / config.feed)
