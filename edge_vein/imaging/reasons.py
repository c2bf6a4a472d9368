"""Why a presentation came out as it did."""

from enum import Enum


class Reason(str, Enum):
    MATCH = "match"
    NO_MATCH = "no match"
    SUSPECTED_FAKE = "suspected fake"
    DIRTY_WINDOW = "clean the window"
    NO_FINGER = "no finger"
    TOO_DARK = "too dark"
    TOO_BRIGHT = "too bright"
    MOVE_TO_CENTRE = "move the finger to the centre"
    MOVE_FURTHER_IN = "move the finger further in"
    NO_HAND = "no hand"
    SPREAD_FINGERS = "spread the fingers"
    COME_CLOSER = "come closer"
    MOVE_HAND_TO_CENTRE = "move the hand to the centre"
    NO_VEINS = "no vein pattern"
    UNREADABLE = "unreadable image"

    @property
    def try_again(self) -> bool:
        """Whether it says nothing about who presented the image."""
        return self not in (Reason.MATCH, Reason.NO_MATCH, Reason.SUSPECTED_FAKE)

    def __str__(self) -> str:
        return str(self.value)


class Unusable(Exception):
    """An image that must not be enrolled or matched."""

    def __init__(self, reason: Reason, *, present: bool = True) -> None:
        super().__init__(str(reason))
        self.reason = reason
        self.present = present  # False when the sensor looks empty
