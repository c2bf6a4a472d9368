"""What the state machine is told, and what it asks for in return."""

from dataclasses import dataclass

import numpy as np

from edge_vein.matching.gallery import Decision
from vein_bridge.panel import Signal


@dataclass(frozen=True)
class Pressed:
    """The enrolment button."""


@dataclass(frozen=True)
class Presented:
    """One presentation: everything between a finger's arrival and its lift."""

    decision: Decision
    by_admin: bool
    frame: np.ndarray


@dataclass(frozen=True)
class EnrolmentEnded:
    stored: bool


@dataclass(frozen=True)
class Tick:
    """Time has passed."""


@dataclass(frozen=True)
class Unlock:
    identity: str


@dataclass(frozen=True)
class Enrol:
    frames: tuple[np.ndarray, ...]


Event = Pressed | Presented | EnrolmentEnded | Tick
Action = Signal | Unlock | Enrol
