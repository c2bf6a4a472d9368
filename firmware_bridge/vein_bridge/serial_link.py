"""One conversation with the microcontroller, from opening its port to the first fault."""

import math
import secrets
import time
from collections import deque
from pathlib import Path

from vein_bridge.cards import Card
from vein_bridge.keypad import Keypad
from vein_bridge.messages import (
    OLDEST_VERSION,
    READER_VERSION,
    TICKET_SECONDS,
    VERSION,
    WIEGAND_VERSION,
    Message,
    Status,
)
from vein_bridge.panel import PanelFault, Pin
from vein_bridge.patterns import Show
from vein_bridge.serial_port import Port
from vein_bridge.timing import LAPSE_SECONDS

_BOOT_SECONDS = 4.0  # opening the port resets an Arduino, whose bootloader then waits up to 2 s
_BEAT_SECONDS = 0.1
_RESEND_SECONDS = 0.05
_FLASH = "make -C firmware_bridge/firmware flash"


class Link:
    def __init__(self, path: Path) -> None:
        self._path, self.port = path, Port(path)
        self._version = 0  # until it greets
        self._beat = secrets.randbits(32)
        self._beats_sent_at: dict[int, float] = {}
        self._beat_at = self._heard_at = -math.inf
        self._newest = (-math.inf, 0)  # when the newest status's beat was sent, and its report
        self._statuses: list[Status] = []
        self._keypad = Keypad()
        self._reads: list[Card | Pin] = []
        self._read_numbers: deque[int] = deque(maxlen=256)  # more than can come while a beat is recent
        self._checked_at = time.monotonic()
        self._answer_by = self._checked_at + _BOOT_SECONDS

    @property
    def up(self) -> bool:
        return time.monotonic() - self._heard_at <= LAPSE_SECONDS

    def statuses(self) -> list[Status]:
        """The new ones. Raises PanelFault once the microcontroller has been silent for too long."""
        now = time.monotonic()
        if now - self._checked_at > LAPSE_SECONDS:  # our own silence, so not its fault
            self._answer_by = now + LAPSE_SECONDS
            self._statuses.clear()  # read during an unlock or a card, and too old now to press anything
            self._reads.clear()
        self._checked_at = now
        self._receive()
        if now > self._answer_by:
            raise PanelFault(
                f"The panel on {self._path} does not answer. Check its cable and power, "
                f"and that it has the firmware: {_FLASH} PORT={self._path}"
            )
        statuses, self._statuses = self._statuses, []
        return statuses

    def reads(self) -> list[Card | Pin]:
        """The new ones, as of the last call of `statuses`."""
        reads, self._reads = self._reads, []
        return reads

    def check_reader(self) -> None:
        self._need(READER_VERSION, "read cards and PINs")

    def beat_is_due(self) -> bool:
        return time.monotonic() - self._beat_at >= _BEAT_SECONDS

    def beat(self, light: int, show: Show) -> None:
        """Carries all that the panel should be doing, so the next one makes good a lost frame."""
        if not self._version:  # a bootloader would take our bytes for commands
            return
        self._beat, self._beat_at = (self._beat + 1) % 2**32, time.monotonic()
        self._beats_sent_at[self._beat] = self._beat_at
        steps = len(show.once), len(show.loop), show.once, show.loop
        self.port.send(Message.HEARTBEAT.pack(self._beat, light, show.number, *steps))

    def unlock(self, milliseconds: int) -> None:
        self._order("unlock", Message.UNLOCK, Message.UNLOCKED, milliseconds)

    def send_card(self, data: bytes, bits: int) -> None:
        self._need(WIEGAND_VERSION, "send Wiegand")
        self._order("card", Message.SEND_CARD, Message.CARD_SENT, bits, data)

    def _order(self, what: str, order: Message, done: Message, *fields: int | bytes) -> None:
        """A ticket works once and soon expires, so the work starts before this returns, or never."""
        request = secrets.randbits(32)
        if answer := self._exchange(Message.ASK.pack(request), Message.TICKET, request):
            _, ticket = answer
            if self._exchange(order.pack(ticket, *fields), done, ticket):
                return
        raise PanelFault(f"The panel on {self._path} did not confirm the {what}. Check its cable.")

    def _exchange(self, message: bytes, answer: Message, echo: int) -> tuple[int, ...] | None:
        resend_at = time.monotonic()
        deadline = resend_at + TICKET_SECONDS + _RESEND_SECONDS
        while (now := time.monotonic()) < deadline:
            if now >= resend_at:
                self.port.send(message)
                resend_at = now + _RESEND_SECONDS
            for received in self._receive(resend_at - now):
                if (fields := answer.unpack(received)) and fields[0] == echo:
                    return fields
        return None

    def _receive(self, wait_seconds: float = 0) -> list[bytes]:
        messages = self.port.receive(wait_seconds)
        oldest = time.monotonic() - LAPSE_SECONDS
        self._beats_sent_at = {beat: at for beat, at in self._beats_sent_at.items() if at >= oldest}
        for message in messages:
            if fields := Message.GREETING.unpack(message):
                self._greet(*fields)
            elif fields := Message.STATUS.unpack(message):
                self._accept(Status(*fields))
            elif fields := Message.READ.unpack(message):
                self._take_read(*fields)
        return messages

    def _take_read(self, beat: int, number: int, bits: int, *data: int) -> None:
        """Once, and only while it is fresh: a replayed card and PIN must not unlock."""
        if beat in self._beats_sent_at and number not in self._read_numbers:
            self._read_numbers.append(number)
            if read := self._keypad.read(bytes(data), bits, time.monotonic()):
                self._reads.append(read)

    def _need(self, version: int, purpose: str) -> None:
        if 0 < self._version < version:
            raise PanelFault(
                f"The firmware of the panel on {self._path} is too old to {purpose}. "
                f"Stop the daemon and reflash it: {_FLASH} PORT={self._path}"
            )

    def _greet(self, version: int) -> None:
        if not OLDEST_VERSION <= version <= VERSION:
            raise PanelFault(
                f"The panel's firmware speaks link version {version}, and this release knows "
                f"{OLDEST_VERSION} to {VERSION}. Flash it again: {_FLASH} PORT={self._path}"
            )
        self._version = version

    def _accept(self, status: Status) -> None:
        """Only the newest answer to a recent heartbeat counts: a replayed exit press must not unlock."""
        sent_at = self._beats_sent_at.get(status.beat)
        if sent_at is not None and (sent_at, status.report) > self._newest:
            self._newest = sent_at, status.report
            self._heard_at = time.monotonic()
            self._answer_by = self._heard_at + LAPSE_SECONDS
            self._statuses.append(status)
