"""Whose an image is, as a program or a command is told it. It never opens the door."""

from dataclasses import dataclass

from edge_vein.imaging.reasons import Reason


@dataclass(frozen=True)
class Decision:
    accepted: bool
    identity: str | None
    score: float
    reason: Reason

    def __bool__(self) -> bool:
        return self.accepted

    @property
    def try_again(self) -> bool:
        """The image was unusable, which says nothing about who presented it."""
        return self.reason.try_again
