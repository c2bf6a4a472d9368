"""The door's state at a glance."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Status:
    running: bool
    time: str
    door: str
    people: int
    fingers: int
    model: str
    faults: dict[str, str]
