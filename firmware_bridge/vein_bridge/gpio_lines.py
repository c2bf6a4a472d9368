"""Finds and claims GPIO lines by name, because chip numbers change between kernels."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import gpiod
from gpiod.line import Bias, Direction, Edge, Value

from vein_bridge.panel import PanelFault

DEVICES = Path("/dev")
_DEBOUNCE = timedelta(milliseconds=20)


@dataclass(frozen=True)
class Change:
    seconds: float  # on the time.monotonic() clock
    closed: bool


class Output:
    """Active high, and claimed low."""

    def __init__(self, name: str, chip: Path | None) -> None:
        settings = gpiod.LineSettings(direction=Direction.OUTPUT, output_value=Value.INACTIVE)
        self._request, self._offset = _claim(name, chip, settings)

    def set(self, on: bool) -> None:
        self._request.set_value(self._offset, Value.ACTIVE if on else Value.INACTIVE)

    def close(self) -> None:
        try:
            self.set(False)  # a released line may keep its level
        finally:
            self._request.release()


class Switch:
    """A contact to ground. The kernel debounces and times its edges, so none is lost between polls."""

    def __init__(self, name: str, chip: Path | None) -> None:
        settings = gpiod.LineSettings(
            direction=Direction.INPUT,
            active_low=True,
            bias=Bias.PULL_UP,
            edge_detection=Edge.BOTH,
            debounce_period=_DEBOUNCE,
        )
        self._request, self._offset = _claim(name, chip, settings)

    def is_closed(self) -> bool:
        return self._request.get_value(self._offset) is Value.ACTIVE

    def changes(self) -> list[Change]:
        if not self._request.wait_edge_events(0):
            return []
        return [
            Change(edge.timestamp_ns / 1e9, edge.event_type is gpiod.EdgeEvent.Type.RISING_EDGE)
            for edge in self._request.read_edge_events()
        ]

    def close(self) -> None:
        self._request.release()


def _claim(name: str, chip: Path | None, settings: gpiod.LineSettings) -> tuple[gpiod.LineRequest, int]:
    path, offset = _find(name, chip)
    try:
        return gpiod.request_lines(str(path), {offset: settings}, consumer="edge-vein"), offset
    except OSError as error:
        raise PanelFault(
            f"Cannot claim the GPIO line {name!r} on {path}: {error.strerror}. `gpioinfo` shows who uses it."
        ) from None


def _find(name: str, only_chip: Path | None) -> tuple[Path, int]:
    found: list[tuple[Path, int]] = []
    unreadable = ""
    # Resolved, because a Pi 5 links its header's old chip number to the new one.
    for path in [only_chip] if only_chip else sorted({each.resolve() for each in DEVICES.glob("gpiochip*")}):
        try:
            with gpiod.Chip(str(path)) as chip:
                offsets = range(chip.get_info().num_lines)
                found += [(path, offset) for offset in offsets if chip.get_line_info(offset).name == name]
        except OSError as error:
            unreadable = f" Cannot open {path}: {error.strerror}. Check the path and the gpio group."
    if not found:
        raise PanelFault(f"No GPIO line is named {name!r}. `gpioinfo` lists the names.{unreadable}")
    if len(found) > 1:
        places = ", ".join(f"{path} line {offset}" for path, offset in found)
        raise PanelFault(f"Several GPIO lines are named {name!r}: {places}. Set panel.chip to choose.")
    return found[0]
