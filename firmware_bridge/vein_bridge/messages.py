"""What the frames carry. firmware/messages.h is the other end, and docs/panel.md explains both."""

import struct
from enum import Enum
from typing import NamedTuple

from vein_bridge.patterns import MOST_STEPS

VERSION = 3
OLDEST_VERSION = 1  # boards at doors still have it
WIEGAND_VERSION = 2  # the first with SEND_CARD
READER_VERSION = 3  # the first with READ
BAUD = 115_200
TICKET_SECONDS = 0.25
LONGEST_PULSE_MS = 10_000


class Message(Enum):
    """Each is a letter, then little-endian fields in `struct` notation."""

    # To the microcontroller.
    HEARTBEAT = b"H", "IBBBB" + f"{MOST_STEPS}s" * 2  # beat, NIR light, show number, two lengths, once, loop
    ASK = b"A", "I"  # request
    UNLOCK = b"U", "IH"  # ticket, milliseconds
    SEND_CARD = b"W", "IB5s"  # ticket, how many bits, the bits
    GOODBYE = b"B", ""
    # From it.
    GREETING = b"g", "B"  # version
    STATUS = b"s", "IBIBBBBB"
    TICKET = b"t", "II"  # request, ticket
    UNLOCKED = b"u", "I"  # ticket
    CARD_SENT = b"w", "I"  # ticket
    READ = b"r", "IIBBBBBB"  # beat, a fresh number, how many bits, and the five bytes that hold them

    def __init__(self, letter: bytes, fields: str) -> None:
        self._letter, self._fields = letter, struct.Struct("<" + fields)

    def pack(self, *fields: int | bytes) -> bytes:
        return self._letter + self._fields.pack(*fields)

    def unpack(self, message: bytes) -> tuple[int, ...] | None:
        """None if `message` is of another kind."""
        if message[:1] != self._letter or len(message) != 1 + self._fields.size:
            return None
        return self._fields.unpack(message[1:])


class Status(NamedTuple):
    """Inputs are running counts, so a lost frame loses no press."""

    beat: int  # of the last heartbeat heard
    report: int  # counts the statuses since that heartbeat
    session: int  # changes each time that the microcontroller leaves its safe state
    presses: int
    holds: int
    exits: int
    door_moves: int
    door_closed: int
