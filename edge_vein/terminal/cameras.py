"""The [camera] section, and the camera that it names."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

from edge_vein.capture.camera import Camera
from edge_vein.capture.cameras.argus import ArgusConfig, ArgusSource
from edge_vein.capture.cameras.picamera import Picamera2Config, Picamera2Source
from edge_vein.capture.cameras.reopening import ReopeningCamera
from edge_vein.capture.cameras.source import CameraFault, CameraStarting
from edge_vein.capture.cameras.v4l2 import V4l2Config, V4l2Source
from edge_vein.capture.replay import ReplayCamera
from edge_vein.settings import Settings

__all__ = ["CameraConfig", "CameraFault", "CameraStarting", "VirtualCameraConfig", "open_camera"]


class VirtualCameraConfig(Settings):
    kind: Literal["virtual"]
    feed: Path


class _Kind(BaseModel):
    kind: Literal["virtual", "v4l2", "argus", "picamera2"]


_SECTIONS: dict[str, type[Settings]] = {
    "virtual": VirtualCameraConfig,
    "v4l2": V4l2Config,
    "argus": ArgusConfig,
    "picamera2": Picamera2Config,
}


def _by_kind(section: object) -> object:
    """Left to itself, pydantic would call a wrong key `camera.v4l2.width`, which is not in the file."""
    if not isinstance(section, dict):
        return section
    return _SECTIONS[_Kind.model_validate(section).kind].model_validate(section)


CameraConfig = Annotated[
    VirtualCameraConfig | V4l2Config | ArgusConfig | Picamera2Config,
    Field(discriminator="kind"),
    BeforeValidator(_by_kind),
]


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
