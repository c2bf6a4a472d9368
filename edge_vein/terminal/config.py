"""The daemon's configuration file. Its paths are relative to the file."""

from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from edge_vein.capture.sensor import Sensor
from edge_vein.console.config import ConsoleConfig
from edge_vein.directory.controller import Factors
from edge_vein.inference.backends import Backend
from edge_vein.integrations.config import MetricsConfig, MqttConfig, NotificationsConfig
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE
from edge_vein.records.recorder import RecordsConfig
from edge_vein.settings import Location, Settings
from edge_vein.site.config import SiteConfig
from edge_vein.terminal.access_panel import AccessPanelConfig
from edge_vein.terminal.cameras import CameraConfig
from edge_vein.terminal.panels import PanelConfig
from edge_vein.terminal.scheduled_backups import BackupsConfig


class DoorConfig(Settings):
    unlock_ms: int = Field(default=3000, ge=100, le=10_000, strict=True)
    false_accept_rate: float = Field(default=DEFAULT_FALSE_ACCEPT_RATE, gt=0, le=0.01)
    enrolment_timeout_s: float = Field(default=20, ge=1, le=300, strict=True)
    held_open_s: float = Field(default=30, ge=1, le=3600, strict=True)
    factors: Factors = "vein"
    keep_visitors_days: int = Field(default=30, ge=0, le=3650, strict=True)

    @property
    def needs_reader(self) -> bool:
        return self.factors in ("card+vein", "pin+vein")


class Config(Settings):
    state: Location
    key_file: Location | None = None
    model: Location | None = None
    backend: Backend = "auto"
    admin_group: str | None = None
    sensor: Sensor | None = None
    camera: CameraConfig
    panel: PanelConfig
    door: DoorConfig = DoorConfig()
    site: SiteConfig = SiteConfig()
    time_zone: str | None = None
    records: RecordsConfig | None = None
    backups: BackupsConfig | None = None
    console: ConsoleConfig | None = None
    mqtt: MqttConfig | None = None
    notifications: NotificationsConfig | None = None
    metrics: MetricsConfig | None = None
    access_panel: AccessPanelConfig | None = None

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            return ZoneInfo(name).key
        except (LookupError, OSError, ValueError):
            raise ValueError("No such zone is known. Write it as in Europe/Berlin") from None

    @model_validator(mode="after")
    def _wiegand_has_a_microcontroller(self) -> "Config":
        if self.access_panel and self.access_panel.kind == "wiegand" and self.panel.kind == "gpio":
            raise ValueError("Linux cannot time Wiegand pulses. Use the serial panel, or OSDP")
        if self.door.needs_reader and self.panel.kind == "gpio":
            raise ValueError(
                "Linux cannot time a card reader's pulses. For door.factors, use the serial panel"
            )
        return self
