"""What the terminal needs from the button, the lights and the relay."""

from enum import Enum
from typing import Protocol


class Signal(Enum):
    """Each thing that the lights can tell the person at the door."""

    READY = "ready"
    GRANTED = "granted"
    DENIED = "denied"
    TRY_AGAIN = "try again"
    PAUSED = "paused"
    SHOW_ADMIN = "show an administrator's finger"
    PLACE = "place the new finger"
    ENROLLED = "enrolled"
    ALREADY_ENROLLED = "already enrolled"
    ENROLMENT_FAILED = "enrolment failed"
    CANCELLED = "cancelled"
    TIMED_OUT = "timed out"
    FAULT = "fault"


class Panel(Protocol):
    def button_pressed(self) -> bool:
        """True once for each press. Never waits."""

    def show(self, signal: Signal) -> None: ...

    def pulse_relay(self, milliseconds: int) -> None:
        """The panel ends the pulse itself, so a frozen caller cannot hold the door open."""

    def close(self) -> None: ...
