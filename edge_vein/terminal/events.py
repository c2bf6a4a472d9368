"""What the state machine is told, and what it asks for in return."""

from dataclasses import dataclass

from edge_vein.access.verdict import Verdict
from edge_vein.recognition.sample import Sample
from vein_bridge.panel import Signal


@dataclass(frozen=True)
class Pressed:
    """The enrolment button: briefly to enrol, held to remove."""

    held: bool = False


@dataclass(frozen=True)
class ExitRequested:
    """The button on the inside."""


@dataclass(frozen=True)
class UnlockCommanded:
    """From afar, by a way that the settings allow."""


@dataclass(frozen=True)
class Authorised:
    """An administrator at a shell or the console has asked for an enrolment."""


@dataclass(frozen=True)
class Presented:
    """One presentation: everything between a finger's arrival and its lift."""

    verdict: Verdict
    sample: Sample | None


@dataclass(frozen=True)
class Faulted:
    """A device or the store has stopped working."""


@dataclass(frozen=True)
class Recovered:
    """Everything works."""


@dataclass(frozen=True)
class Tick:
    """Time has passed."""


@dataclass(frozen=True)
class Unlock:
    person: str | None  # None for the exit button or a command


@dataclass(frozen=True)
class Enrol:
    samples: tuple[Sample, ...]


@dataclass(frozen=True)
class Remove:
    credential: str


Event = Pressed | ExitRequested | UnlockCommanded | Authorised | Presented | Faulted | Recovered | Tick
Action = Signal | Unlock | Enrol | Remove
