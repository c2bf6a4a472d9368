"""The [camera] section, and the camera that it names."""

from pathlib import Path
from typing import Annotated, Literal

from edge_vein.capture.camera import Camera
from edge_vein.capture.cameras.argus import ArgusConfig, ArgusSource
from edge_vein.capture.cameras.picamera import Picamera2Config, Picamera2Source
from edge_vein.capture.cameras.reopening import ReopeningCamera
from edge_vein.capture.cameras.source import CameraFault, CameraStarting
from edge_vein.capture.cameras.v4l2 import V4l2Config, V4l2Source
from edge_vein.capture.replay import ReplayCamera
from edge_vein.settings import Location, Settings, by_kind

__all__ = ["CameraConfig", "CameraFault", "CameraStarting", "VirtualCameraConfig", "open_camera"]


class VirtualCameraConfig(Settings):
    kind: Literal["virtual"]
    feed: Location


_Kinds = VirtualCameraConfig | V4l2Config | ArgusConfig | Picamera2Config
CameraConfig = Annotated[_Kinds, by_kind(_Kinds)]


def open_camera(config: CameraConfig, home: Path) -> Camera:
    """Returns at once. A real camera opens in the background, and `read` reports how that went."""
    match config:
        case V4l2Config():
            return ReopeningCamera(f"The camera {config.device}", lambda: V4l2Source(config, home))
        case ArgusConfig():
            return ReopeningCamera(f"CSI camera {config.sensor_id}", lambda: ArgusSource(config, home))
        case Picamera2Config():
            return ReopeningCamera(f"Pi camera {config.index}", lambda: Picamera2Source(config))
        case VirtualCameraConfig():
            return ReplayCamera(home / config.feed)
