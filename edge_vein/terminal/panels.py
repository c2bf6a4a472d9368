"""The [panel] section, and the panel that it names."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, model_validator

from edge_vein.errors import VeinError
from edge_vein.settings import Location, Settings, by_kind
from vein_bridge.panel import Panel
from vein_bridge.virtual import VirtualPanel

LineName = Annotated[str, Field(min_length=1, max_length=31)]  # the kernel's limit
_PACKAGES = {"serial": "pyserial", "gpio": "gpiod 2"}


class VirtualPanelConfig(Settings):
    kind: Literal["virtual"]
    inputs: Location
    outputs: Location


class SerialPanelConfig(Settings):
    kind: Literal["serial"]
    port: Location
    door_contact: bool = Field(default=False, strict=True)  # an unwired contact reads as an open door


class GpioPanelConfig(Settings):
    kind: Literal["gpio"]
    relay_trigger: LineName
    trigger_ms: int = Field(default=50, ge=1, le=500, strict=True)
    button: LineName | None = None
    exit_button: LineName | None = None
    door_contact: LineName | None = None
    red: LineName | None = None
    green: LineName | None = None
    blue: LineName | None = None
    buzzer: LineName | None = None
    nir_light: LineName | None = None
    chip: Location | None = None

    def lines(self) -> dict[str, str]:
        return self.model_dump(exclude={"kind", "trigger_ms", "chip"}, exclude_none=True)

    @model_validator(mode="after")
    def _each_line_has_one_job(self) -> "GpioPanelConfig":
        jobs: dict[str, str] = {}
        for job, line in self.lines().items():
            if jobs.setdefault(line, job) != job:
                raise ValueError(f"{jobs[line]} and {job} both name {line!r}. Give each its own line")
        return self


_Kinds = VirtualPanelConfig | SerialPanelConfig | GpioPanelConfig
PanelConfig = Annotated[_Kinds, by_kind(_Kinds)]


def has_door_contact(config: PanelConfig) -> bool:
    return isinstance(config, VirtualPanelConfig) or bool(config.door_contact)


def open_panel(config: PanelConfig, home: Path) -> Panel:
    """Missing hardware is no error here: `poll` raises PanelFault until it appears."""
    try:
        match config:
            case VirtualPanelConfig():
                return VirtualPanel(home / config.inputs, home / config.outputs)
            case SerialPanelConfig():
                from vein_bridge.serial_panel import SerialPanel

                return SerialPanel(home / config.port, door_contact=config.door_contact)
            case GpioPanelConfig():
                from vein_bridge.gpio_panel import GpioPanel, Pins

                chip = config.chip and home / config.chip
                return GpioPanel(Pins(chip=chip, **config.lines()), config.trigger_ms)
    except ImportError as error:
        raise VeinError(
            f"panel.kind is {config.kind!r}, which needs {_PACKAGES[config.kind]} ({error}). "
            f"Install it: pip install 'edge-vein[{config.kind}]'"
        ) from None
