"""All that a verdict depends on, apart from what was shown and who is in the directory."""

from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from typing import Literal

from edge_vein.directory.controller import Controller, Factors
from edge_vein.records.record import Kind

Factor = Literal["card", "PIN", "vein"]
Alarms = tuple[tuple[Kind, str | None], ...]  # each with whom it concerns. Nothing at the door differs.
_FIRST: dict[Factors, Factor] = {"card+vein": "card", "pin+vein": "PIN", "two-veins": "vein"}


class Mode(Enum):
    """What the reader is waiting for."""

    READY = auto()
    AUTHORISING_ENROLMENT = auto()
    COLLECTING = auto()
    AUTHORISING_REMOVAL = auto()
    CHOOSING_REMOVAL = auto()
    PAUSED = auto()


@dataclass(frozen=True)
class Claim:
    """A first factor, which the next must bear out."""

    by: Factor
    shown: frozenset[str]  # the card's number, the PIN's hashes, or the credentials that the vein may be
    people: frozenset[str]
    alarms: Alarms = ()  # held back, since the first vein alone may be a stranger's


@dataclass(frozen=True)
class Situation:
    local: datetime | None  # the site's time, or None if the clock is wrong
    mode: Mode = Mode.READY
    door: str = ""  # its name, for groups
    factors: Factors = "vein"
    claim: Claim | None = None
    spent_pins: frozenset[str] = frozenset()  # the marks of those that were tried wrongly too often
    sure_score: float = 0  # at which one vein alone would open the door
    cut_off: bool = False  # from its site, and set to admit only administrators then

    @classmethod
    def at(cls, controller: Controller) -> "Situation":
        """Of someone who walks up now."""
        local, cut_off = controller.clock.now(), controller.cut_off()
        return cls(local, door=controller.door_name, factors=controller.factors, cut_off=cut_off)

    @property
    def first_factor(self) -> Factor | None:
        """What comes before the deciding vein. Nothing does in an enrolment or a removal."""
        return _FIRST.get(self.factors) if self.mode is Mode.READY else None

    @property
    def claim_for_vein(self) -> Claim | None:
        return self.claim if self.claim and self.claim.by == self.first_factor else None
