"""The daemon's configuration file. Its paths are relative to the file."""

from pathlib import Path

from pydantic import Field

from edge_vein.capture.sensor import Sensor
from edge_vein.inference.backends import Backend
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE
from edge_vein.settings import Settings
from edge_vein.terminal.cameras import CameraConfig
from edge_vein.terminal.panels import PanelConfig


class DoorConfig(Settings):
    unlock_ms: int = Field(default=3000, ge=100, le=10_000, strict=True)
    false_accept_rate: float = Field(default=DEFAULT_FALSE_ACCEPT_RATE, gt=0, le=0.01)
    enrolment_timeout_s: float = Field(default=20, ge=1, le=300, strict=True)


class Config(Settings):
    state: Path
    key_file: Path | None = None
    model: Path | None = None
    backend: Backend = "auto"
    admin_group: str | None = None
    sensor: Sensor | None = None
    camera: CameraConfig
    panel: PanelConfig
    door: DoorConfig = DoorConfig()
