"""What the terminal needs from the buttons, the lights and the relay."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Protocol

from vein_bridge.cards import Card


class Signal(Enum):
    """Each thing that the lights can tell the person at the door."""

    READY = "ready"
    GRANTED = "granted"
    DENIED = "denied"
    TRY_AGAIN = "try again"
    PAUSED = "paused"
    SHOW_VEIN = "show your finger"
    ENTER_PIN = "enter your PIN"
    SHOW_ADMIN = "show an administrator's finger"
    PLACE = "place the new finger"
    ENROLLED = "enrolled"
    ALREADY_ENROLLED = "already enrolled"
    ENROLMENT_FAILED = "enrolment failed"
    CHOOSE_REMOVAL = "show the finger to remove"
    REMOVED = "removed"
    REMOVAL_FAILED = "removal failed"
    CANCELLED = "cancelled"
    TIMED_OUT = "timed out"
    FAULT = "fault"


class Input(Enum):
    PRESS = "press"  # the enrolment button, released before HOLD_SECONDS
    HOLD = "hold"  # the same button, once it has been down for HOLD_SECONDS
    EXIT = "exit"
    DOOR_OPENED = "door opened"
    DOOR_CLOSED = "door closed"


@dataclass(frozen=True)
class Pin:
    digits: str = field(repr=False)


Happening = Input | Card | Pin
HOLD_SECONDS = 3
LONGEST_PIN = 12


class PanelFault(OSError):
    """The panel is missing or silent. A later `poll` tries again by itself."""


class PanelStarting(PanelFault):
    """The panel was just opened and has not answered yet. That is normal for a few seconds."""


class Panel(Protocol):
    def poll(self) -> list[Happening]:
        """What happened since the last call. Never waits. It is also the heartbeat: call it every 0.5 s."""

    def set_light(self, brightness: float) -> None:
        """The near-infrared light, from 0 (off) to 1."""

    def show(self, signal: Signal) -> None: ...

    def pulse_relay(self, milliseconds: int) -> None:
        """The panel ends the pulse itself, so a frozen caller cannot hold the door open."""

    def send_card(self, card: Card, bits: int) -> None:
        """By Wiegand, in 26 or 34 bits: now or never. Raises CardError if it does not fit, or PanelFault."""

    def check_reader(self) -> None:
        """Raises PanelFault if it cannot read cards and PINs."""

    def close(self) -> None: ...
