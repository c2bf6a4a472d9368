"""A panel made of two text files, for demos and tests."""

import json
from contextlib import suppress
from pathlib import Path

from vein_bridge.cards import Card, CardError
from vein_bridge.line_feed import LineFeed
from vein_bridge.panel import Happening, Input, Pin, Signal


class VirtualPanel:
    """A line of `inputs` is an Input, "card 12:3456" or "pin 4711". `outputs` gets lines of JSON."""

    def __init__(self, inputs: Path, outputs: Path) -> None:
        self._inputs = LineFeed(inputs)
        self._outputs = outputs.open("a", buffering=1)

    def poll(self) -> list[Happening]:
        line = self._inputs.next_line() or ""
        match line.split(maxsplit=1):
            case ["card", number]:
                with suppress(CardError):
                    return [Card.parse(number)]
            case ["pin", digits]:
                return [Pin(digits)]
        return [known for known in Input if known.value == line]

    def set_light(self, brightness: float) -> None:
        """Replayed images keep the light that they were taken in."""

    def show(self, signal: Signal) -> None:
        self._outputs.write(json.dumps({"signal": signal.value}) + "\n")

    def pulse_relay(self, milliseconds: int) -> None:
        self._outputs.write(json.dumps({"relay_ms": milliseconds}) + "\n")

    def send_card(self, card: Card, bits: int) -> None:
        card.encode(bits)  # refuses what a real panel would
        self._outputs.write(json.dumps({"card": str(card), "bits": bits}) + "\n")

    def check_reader(self) -> None:
        """Its inputs can hold both."""

    def close(self) -> None:
        self._outputs.close()
