"""The sensor, lent to an administrator to tune it or collect a set. The door reads no one meanwhile."""

import secrets
import threading
import time
from collections import deque
from typing import TYPE_CHECKING, Literal, NamedTuple

from edge_vein.directory.controller import Actor
from edge_vein.errors import NotFound, VeinError
from vein_bridge.panel import Signal

if TYPE_CHECKING:
    import numpy as np

Purpose = Literal["tuning", "collection"]
UNWATCHED_SECONDS = 8  # a page or command that has not asked for this long has gone
UNUSED_MINUTES = {"tuning": 15, "collection": 5}  # in all, and since the last placement
_WAIT_SECONDS = 0.5
_QUEUED_PLACEMENTS = 16


class Sighting(NamedTuple):
    frame: "np.ndarray | None"  # None if the presentation was unusable
    advice: str = ""

    @property
    def signal(self) -> Signal:
        """For a volunteer, whose eyes are on the sensor."""
        return Signal.TRY_AGAIN if self.advice else Signal.PLACE


class Loan:
    """The loop offers what it sees, and whoever asked takes it. Nothing is stored."""

    def __init__(self, actor: Actor, purpose: Purpose, session: str) -> None:
        self.id, self.actor, self.purpose, self.session = secrets.token_hex(8), actor, purpose, session
        self._changed = threading.Condition()
        self._sightings: deque[Sighting] = deque(maxlen=1 if purpose == "tuning" else _QUEUED_PLACEMENTS)
        self._asked_at = self._used_at = time.monotonic()
        self._ended = ""

    @property
    def ended(self) -> str:
        """Why, or nothing while it lasts. A page that is left open must not keep people out for ever."""
        now, minutes = time.monotonic(), UNUSED_MINUTES[self.purpose]
        if now - self._asked_at > UNWATCHED_SECONDS:
            self.end("No one was watching, so the door is back to normal.")
        elif now - self._used_at > 60 * minutes:
            self.end(f"{minutes} minutes have passed, so the door is back to normal.")
        return self._ended

    def end(self, why: str = "That has ended, and the door is back to normal.") -> None:
        with self._changed:
            self._ended = self._ended or why
            self._sightings.clear()
            self._changed.notify_all()

    def offer(self, sighting: Sighting) -> None:
        with self._changed:
            if self.purpose == "collection" and sighting.frame is not None:
                self._used_at = time.monotonic()
            if not self._ended:
                self._sightings.append(sighting)
                self._changed.notify_all()

    def take(self) -> Sighting | None:
        """Waits a little, and keeps the loan alive. Raises VeinError once it has ended."""
        with self._changed:
            if not self.ended:
                self._asked_at = time.monotonic()
                self._changed.wait_for(lambda: self._sightings or self._ended, _WAIT_SECONDS)
            if self._ended:
                raise VeinError(self._ended)
            return self._sightings.popleft() if self._sightings else None


def start(actor: Actor, purpose: Purpose, session: str = "") -> Loan:
    """Returns at once. If the loop finds the sensor busy, the first `take` says so."""
    controller = actor.controller
    if not controller.running:
        raise VeinError("Only a running daemon can lend its sensor.")
    with controller.lock:
        if (earlier := controller.loan) and not earlier.ended:
            if session and earlier.session == session:  # a second tap
                return earlier
            raise VeinError(f"The sensor is busy with {earlier.purpose}. Wait for that to end.")
        loan = controller.loan = Loan(actor, purpose, session)
        controller.requests.put(loan)
    return loan


def find(actor: Actor, id: str, session: str = "") -> Loan:
    loan = actor.controller.loan
    if not loan or (loan.id, loan.session) != (id, session):
        raise NotFound("That has ended, and the door is back to normal.")
    return loan
