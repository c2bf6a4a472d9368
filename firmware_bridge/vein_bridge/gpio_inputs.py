"""Turns the edges of GPIO switches into Inputs."""

import time

from vein_bridge.door import Door
from vein_bridge.gpio_lines import Switch
from vein_bridge.panel import HOLD_SECONDS, Input
from vein_bridge.timing import LAPSE_SECONDS


class Button:
    """One that is already down at start-up counts for nothing."""

    def __init__(self, switch: Switch) -> None:
        self._switch = switch
        self._down_at: float | None = None

    def read(self) -> list[Input]:
        inputs = []
        now = time.monotonic()
        for change in self._switch.changes():
            if not change.closed and self._down_at is not None and _is_fresh(change.seconds):
                inputs.append(Input.HOLD if change.seconds - self._down_at >= HOLD_SECONDS else Input.PRESS)
            self._down_at = change.seconds if change.closed else None
        if self._down_at is not None and now - self._down_at >= HOLD_SECONDS:
            self._down_at = None
            inputs.append(Input.HOLD)
        return inputs


class ExitButton:
    def __init__(self, switch: Switch) -> None:
        self._switch = switch

    def read(self) -> list[Input]:
        return [Input.EXIT for each in self._switch.changes() if each.closed and _is_fresh(each.seconds)]


class DoorContact:
    def __init__(self, switch: Switch, door: Door) -> None:
        self._switch, self._door = switch, door
        self._first = [switch.is_closed()]

    def read(self) -> list[Input]:
        levels, self._first = self._first + [change.closed for change in self._switch.changes()], []
        return [seen for closed in levels for seen in self._door.see(closed)]


def _is_fresh(seconds: float) -> bool:
    return time.monotonic() - seconds <= LAPSE_SECONDS
