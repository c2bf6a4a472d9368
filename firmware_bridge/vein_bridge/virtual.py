"""A panel made of two text files, for demos and tests."""

import json
from pathlib import Path

from vein_bridge.line_feed import LineFeed
from vein_bridge.panel import Signal


class VirtualPanel:
    """The line `press` in `button` presses the button. Lights and relay append JSON lines to `outputs`."""

    def __init__(self, button: Path, outputs: Path) -> None:
        self._button = LineFeed(button)
        self._outputs = outputs.open("a", buffering=1)

    def button_pressed(self) -> bool:
        return self._button.next_line() == "press"

    def show(self, signal: Signal) -> None:
        self._outputs.write(json.dumps({"signal": signal.value}) + "\n")

    def pulse_relay(self, milliseconds: int) -> None:
        self._outputs.write(json.dumps({"relay_ms": milliseconds}) + "\n")

    def close(self) -> None:
        self._outputs.close()
