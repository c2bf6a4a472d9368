"""A panel wired straight to the computer's GPIO header."""

import math
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from vein_bridge.cards import Card
from vein_bridge.door import Door
from vein_bridge.gpio_inputs import Button, DoorContact, ExitButton
from vein_bridge.gpio_lines import Output, Switch
from vein_bridge.panel import Happening, PanelFault, Signal
from vein_bridge.patterns import BLUE, BUZZER, GREEN, RED, Show
from vein_bridge.player import Player
from vein_bridge.timing import RETRY_SECONDS


@dataclass(frozen=True)
class Pins:
    """Line names, as `gpioinfo` prints them. None means not wired."""

    relay_trigger: str
    button: str | None = None
    exit_button: str | None = None
    door_contact: str | None = None
    red: str | None = None
    green: str | None = None
    blue: str | None = None
    buzzer: str | None = None
    nir_light: str | None = None
    chip: Path | None = None  # None searches them all


class _Claimed:
    """Every wired line, held until `stack` closes."""

    def __init__(self, stack: ExitStack, pins: Pins, show: Show, door: Door) -> None:
        def output(name: str) -> Output:
            return stack.enter_context(closing(Output(name, pins.chip)))

        def switch(name: str) -> Switch:
            return stack.enter_context(closing(Switch(name, pins.chip)))

        self.trigger = output(pins.relay_trigger)
        self.nir_light = output(pins.nir_light) if pins.nir_light else None
        self.inputs: list[Button | ExitButton | DoorContact] = []
        if pins.button:
            self.inputs.append(Button(switch(pins.button)))
        if pins.exit_button:
            self.inputs.append(ExitButton(switch(pins.exit_button)))
        if pins.door_contact:
            self.inputs.append(DoorContact(switch(pins.door_contact), door))
        names = {RED: pins.red, GREEN: pins.green, BLUE: pins.blue, BUZZER: pins.buzzer}
        self._indicators = {bit: output(name) for bit, name in names.items() if name}
        self.player = stack.enter_context(closing(Player(show, self._write_step)))

    def _write_step(self, step: int) -> None:
        for bit, indicator in self._indicators.items():
            indicator.set(bool(step & bit))


class GpioPanel:
    """A frozen process cannot drop a line, so the relay pin only triggers hardware that times the pulse."""

    def __init__(self, pins: Pins, trigger_ms: int) -> None:
        self._pins, self._trigger_ms = pins, trigger_ms
        self._show, self._lit, self._door = Show(), False, Door()
        self._stack = ExitStack()
        self._lines: _Claimed | None = None
        self._fault, self._retry_at = "", -math.inf
        self._claim()

    def poll(self) -> list[Happening]:
        if self._lines is None and time.monotonic() >= self._retry_at:
            self._claim()
        lines = self._claimed()
        try:
            if lines.player.error:
                raise lines.player.error
            return [each for source in lines.inputs for each in source.read()]
        except OSError as error:
            raise self._fail(error) from None

    def set_light(self, brightness: float) -> None:
        """On or off: a line toggled from Python would flicker in the picture."""
        self._lit = brightness > 0
        if self._lines and self._lines.nir_light:
            try:
                self._lines.nir_light.set(self._lit)
            except OSError as error:
                self._fail(error)

    def show(self, signal: Signal) -> None:
        self._show = self._show.then(signal)
        if self._lines:
            self._lines.player.play(self._show)

    def pulse_relay(self, milliseconds: int) -> None:
        """The one-shot or the door controller sets the time, so `milliseconds` is not used."""
        trigger = self._claimed().trigger
        try:
            try:
                trigger.set(True)
                time.sleep(self._trigger_ms / 1000)
            finally:
                trigger.set(False)
        except OSError as error:
            raise self._fail(error) from None

    def send_card(self, card: Card, bits: int) -> None:
        raise PanelFault(
            "The GPIO panel cannot send Wiegand: Linux cannot time its pulses. Use the serial panel, or OSDP."
        )

    def check_reader(self) -> None:
        raise PanelFault("The GPIO panel cannot time a card reader's pulses. Use the serial panel.")

    def close(self) -> None:
        self._lines, self._fault = None, "The panel is closed."
        with suppress(OSError):  # the chip has gone
            self._stack.close()

    def _claim(self) -> None:
        self._show = self._show.without_once()
        try:
            self._lines = _Claimed(self._stack, self._pins, self._show, self._door)
        except OSError as error:
            self._fail(error)
        self.set_light(self._lit)

    def _claimed(self) -> _Claimed:
        if self._lines is None:
            raise PanelFault(self._fault)
        return self._lines

    def _fail(self, error: OSError) -> PanelFault:
        self.close()
        self._fault = (
            str(error) if isinstance(error, PanelFault) else f"A GPIO line stopped working: {error}."
        )
        self._retry_at = time.monotonic() + RETRY_SECONDS
        return PanelFault(self._fault)
