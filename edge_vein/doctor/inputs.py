"""Has someone work each input. One that closes and never opens again is the usual fault on an Orin."""

import time

from edge_vein.doctor.findings import Caution, ask
from edge_vein.errors import VeinError
from vein_bridge.panel import Input, Panel

_WIRING = "Check its wires and pull resistor and, on a Jetson, the pinmux."
_STUCK = "It closed and did not release. Pull it up to 3.3 V through 1k: an Orin's header defeats 10k."


class Inputs:
    def __init__(self, panel: Panel, seconds: float) -> None:
        self._panel, self._seconds = panel, seconds
        self._unread: list[Input] = []

    def button(self) -> str:
        """The panel reports a press only at its release."""
        ask("Press the enrolment button.")
        if (seen := self._await(Input.PRESS, Input.HOLD)) is not Input.PRESS:
            raise VeinError(_STUCK if seen else f"No press came. {_WIRING}")
        return "pressed and released"

    def exit_button(self, *, configured: bool) -> str:
        """The panel reports only its closing, so the second shows that it released."""
        ask("Press the exit button twice. The door stays locked.")
        if not self._await(Input.EXIT):
            raise VeinError(f"No press came. {_WIRING}") if configured else Caution("No press came.")
        if not self._await(Input.EXIT):
            raise VeinError(_STUCK)
        return "pressed, released and pressed again"

    def door_contact(self) -> str:
        ask("Open the door, and close it.")
        if not self._await(Input.DOOR_OPENED, Input.DOOR_CLOSED):
            raise VeinError(f"It did not change. {_WIRING}")
        if not self._await(Input.DOOR_OPENED, Input.DOOR_CLOSED):
            raise VeinError(f"It changed once, and not back. {_WIRING}")
        return "opened and closed"

    def _await(self, *wanted: Input) -> Input | None:
        deadline = time.monotonic() + self._seconds
        while time.monotonic() < deadline:
            self._unread += (each for each in self._panel.poll() if isinstance(each, Input))
            while self._unread:
                if (seen := self._unread.pop(0)) in wanted:
                    return seen
            time.sleep(0.02)
        return None
