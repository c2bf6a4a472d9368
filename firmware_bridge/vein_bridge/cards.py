"""Card numbers, and the bits that stand for them on a Wiegand or OSDP line."""

import re
import unicodedata
from dataclasses import dataclass

FORMATS = (26, 34)  # bits: two of parity, 16 of number, and the rest of facility
_NUMBER_BITS = 16
_LARGEST = 2**_NUMBER_BITS - 1
_WRITTEN = re.compile(r"(?:([0-9]{1,20})(?: *[-:/,] *| +))?([0-9]{1,20})")
# A space or a comma also groups digits, or marks a decimal. As printed on cards, "12 3456" is neither.
_ONE_OR_TWO = re.compile(r"(0|[1-9][0-9]*)[, ]+[0-9]{1,3}|[1-9][0-9]{3,} +[0-9]+")


class CardError(ValueError):
    """The text is no card number, or the number does not fit the format."""


@dataclass(frozen=True)
class Card:
    """`str` gives "facility:number", which `parse` reads back."""

    facility: int
    number: int

    def __post_init__(self) -> None:
        for part, value in (("facility", self.facility), ("number", self.number)):
            if not 0 <= value <= _LARGEST:
                raise CardError(f"The {part} of card {self} must be from 0 to {_LARGEST}.")

    def __str__(self) -> str:
        return f"{self.facility}:{self.number}"

    @classmethod
    def parse(cls, written: str | int) -> "Card":
        """Facility and number, as in "12:3456", or both as one integer: facility * 65536 + number."""
        text = unicodedata.normalize("NFKC", str(written)).strip()
        if not (match := _WRITTEN.fullmatch(text)):
            raise CardError(
                f"{text[:40]!r} is not a card number. Write facility:number, as in 12:3456, or one integer."
            )
        if _ONE_OR_TWO.fullmatch(text):  # a wrong guess would be someone else's card
            raise CardError(
                f"Card {text!r} could be one integer or two. Write facility:number, or only digits."
            )
        if match[1]:
            return cls(int(match[1]), int(match[2]))
        if int(text) >> 2 * _NUMBER_BITS:
            raise CardError(f"Card {text} is above {2 ** (2 * _NUMBER_BITS) - 1}, the most in 34 bits.")
        return cls(*divmod(int(text), 2**_NUMBER_BITS))

    @classmethod
    def decode(cls, data: bytes, bits: int) -> "Card | None":
        """None for another length, or wrong parity."""
        if bits not in FORMATS:
            return None
        data = data[: (bits + 7) // 8]
        number = int.from_bytes(data, "big") >> -bits % 8 + 1 & 2 ** (bits - 2) - 1
        card = cls(*divmod(number, 2**_NUMBER_BITS))
        return card if card.encode(bits) == data else None

    def encode(self, bits: int) -> bytes:
        """Even parity, facility, number, odd parity. The first bit is the first byte's highest."""
        if bits not in FORMATS:
            raise CardError(f"There is no {bits}-bit card format here. Use 26 or 34.")
        width = bits - 2
        data = self.facility << _NUMBER_BITS | self.number
        if data >> width:
            raise CardError(
                f"Card {self} does not fit {bits} bits, where the facility is at most "
                f"{2 ** (width - _NUMBER_BITS) - 1}. Use the 34-bit format or another card."
            )
        first_half, second_half = divmod(data, 2 ** (width // 2))
        even, odd = first_half.bit_count() % 2, 1 - second_half.bit_count() % 2
        frame = even << bits - 1 | data << 1 | odd
        return (frame << -bits % 8).to_bytes((bits + 7) // 8, "big")
