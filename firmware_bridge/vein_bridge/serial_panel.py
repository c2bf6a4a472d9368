"""A panel run by a microcontroller on a serial port."""

import math
import time
from contextlib import suppress
from copy import copy
from pathlib import Path

from vein_bridge.cards import Card
from vein_bridge.door import Door
from vein_bridge.messages import LONGEST_PULSE_MS, Message, Status
from vein_bridge.panel import Happening, PanelFault, PanelStarting, Signal
from vein_bridge.patterns import Show
from vein_bridge.serial_inputs import inputs_between
from vein_bridge.serial_link import Link
from vein_bridge.timing import LAPSE_SECONDS, RETRY_SECONDS


class SerialPanel:
    """`poll` raises PanelStarting until the first answer, and after a fault PanelFault until the next."""

    def __init__(self, port: Path, *, door_contact: bool = False) -> None:
        self._path = port
        self._door = Door() if door_contact else None
        self._show, self._light = Show(), 0
        self._link: Link | None = None
        self._status: Status | None = None
        self._fault: PanelFault | None = PanelStarting(f"The panel on {port} has not answered yet.")
        self._retry_at = -math.inf
        self._polled_at = time.monotonic()
        self._open()

    @property
    def connected(self) -> bool:
        """Whether the microcontroller has answered a recent heartbeat."""
        return self._link is not None and self._link.up

    def poll(self) -> list[Happening]:
        now = time.monotonic()
        if now - self._polled_at > LAPSE_SECONDS:
            self._status = None  # drops what was pressed while the daemon was frozen
        self._polled_at = now
        if self._link is None and now >= self._retry_at:
            self._open()
        inputs = self._read(self._link) if self._link else []
        if self._link and self._link.beat_is_due():
            self._beat()
        if self._fault:
            raise copy(self._fault)  # raising one object again and again would grow its traceback
        return inputs

    def set_light(self, brightness: float) -> None:
        light = math.ceil(255 * min(brightness, 1)) if brightness > 0 else 0
        if light != self._light:
            self._light = light
            self._beat()

    def show(self, signal: Signal) -> None:
        self._show = self._show.then(signal)
        self._beat()

    def pulse_relay(self, milliseconds: int) -> None:
        self._link_to("unlock").unlock(max(0, min(milliseconds, LONGEST_PULSE_MS)))

    def send_card(self, card: Card, bits: int) -> None:
        data = card.encode(bits)
        self._link_to("send the card").send_card(data, bits)

    def check_reader(self) -> None:
        if self._link:
            self._link.check_reader()

    def close(self) -> None:
        if self._link and self._link.up:
            with suppress(PanelFault):
                self._link.port.send(Message.GOODBYE.pack())
                self._link.port.close()
                self._link = None
        self._fail(PanelFault("The panel is closed."))

    def _link_to(self, purpose: str) -> Link:
        if self._link is None or not self._link.up:
            raise PanelFault(f"Cannot {purpose}: the link to the panel on {self._path} is down.")
        return self._link

    def _open(self) -> None:
        try:
            self._link = Link(self._path)
        except PanelFault as fault:
            self._fail(fault)

    def _read(self, link: Link) -> list[Happening]:
        inputs: list[Happening] = []
        try:
            for status in link.statuses():
                inputs += inputs_between(self._status, status, self._door)
                self._status, self._fault = status, None
            inputs += link.reads()
        except PanelFault as fault:
            self._fail(fault)
        return inputs

    def _beat(self) -> None:
        # Only a polled panel beats, so that nothing but a working loop keeps the microcontroller awake.
        if self._link and time.monotonic() - self._polled_at <= LAPSE_SECONDS:
            try:
                self._link.beat(self._light, self._show)
            except PanelFault as fault:
                self._fail(fault)

    def _fail(self, fault: PanelFault) -> None:
        if self._link:
            self._link.port.abandon()
        self._link = self._status = None
        self._fault, self._retry_at = fault, time.monotonic() + RETRY_SECONDS
