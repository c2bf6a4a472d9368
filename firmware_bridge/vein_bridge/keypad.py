"""Turns a Wiegand reader's frames into cards and PINs."""

import math

from vein_bridge.cards import Card
from vein_bridge.panel import LONGEST_PIN, Pin

_CLEAR, _ENTER = 10, 11  # the * and # keys
_PATIENCE_SECONDS = 10  # so that digits which someone left behind do not spoil the next person's PIN


class Keypad:
    def __init__(self) -> None:
        self._digits, self._pressed_at = "", -math.inf

    def read(self, data: bytes, bits: int, now: float) -> Card | Pin | None:
        """None until a PIN is whole, and for a frame whose length or parity is wrong."""
        key = data[0] >> 4 if bits == 4 else data[0] & 15
        if bits == 4 or (bits == 8 and data[0] >> 4 == key ^ 15):
            return self._press(key, now)
        if card := Card.decode(data, bits):
            self._digits = ""
        return card

    def _press(self, key: int, now: float) -> Pin | None:
        digits = self._digits if now - self._pressed_at < _PATIENCE_SECONDS else ""
        if key <= _ENTER:
            self._digits = (digits + str(key))[: LONGEST_PIN + 1] if key < _CLEAR else ""
            self._pressed_at = now
        return Pin(digits) if key == _ENTER and digits else None
