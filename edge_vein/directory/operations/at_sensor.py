"""An enrolment at the sensor, as whoever asked for it sees it. The loop collects the placements."""

import math
import secrets
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field

import numpy as np

from edge_vein.directory.controller import Actor
from edge_vein.directory.enrolment import NewFinger
from edge_vein.errors import NotFound, VeinError

PLACEMENTS = 3
UNWATCHED_SECONDS = 8  # a page or command that has not asked for this long has gone
_KEPT = 8


@dataclass
class Enrolment:
    """It must not outlive whoever asked for it, or someone else at the door could take it up."""

    actor: Actor
    wanted: NewFinger
    session: str = ""  # a new start from the same one takes its place
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    wanted_until: float = field(default_factory=lambda: time.monotonic() + UNWATCHED_SECONDS)
    # Set when its watcher has asked after the last placement. Until then nothing is stored.
    seen_complete: threading.Event = field(default_factory=threading.Event)
    done: Future[None] = field(default_factory=Future)
    views: int = 0  # how often a page of it has been opened
    begun: bool = False
    placed: int = 0
    advice: str = ""
    frame: np.ndarray | None = None

    @property
    def abandoned(self) -> bool:
        return time.monotonic() > self.wanted_until

    def abandon(self) -> None:
        self.wanted_until = -math.inf

    def keep_alive(self) -> bool:
        """Returns whether it still is."""
        if alive := not self.abandoned:
            self.wanted_until = time.monotonic() + UNWATCHED_SECONDS
        return alive

    def watch(self) -> dict[str, object]:
        """Gives its progress, and keeps it alive."""
        fields = {"placed": self.placed, "needed": PLACEMENTS * self.begun, "advice": self.advice}
        if self.done.done():
            return fields | {"ended": True, "problem": str(self.done.exception() or "")}
        if self.keep_alive() and self.placed == PLACEMENTS:
            self.seen_complete.set()
        return fields


def start(actor: Actor, wanted: NewFinger, session: str = "") -> Enrolment:
    """Returns at once."""
    controller = actor.controller
    if not controller.running:
        raise VeinError(f"Name some images, or start the daemon on {controller.state} to use its sensor.")
    enrolment = Enrolment(actor, wanted.checked(actor.directory.current(), actor.directory.sensor), session)
    with controller.lock:
        recent = list(controller.enrolments.values())
        for earlier in recent:
            if session and earlier.session == session:
                earlier.abandon()
        kept = [each for each in recent[:-_KEPT] if not each.done.done()] + recent[-_KEPT:]
        controller.enrolments = {each.id: each for each in (*kept, enrolment)}
        controller.requests.put(enrolment)
    return enrolment


def find(actor: Actor, id: str, session: str = "") -> Enrolment:
    enrolment = actor.controller.enrolments.get(id)
    if not enrolment or enrolment.session != session:
        raise NotFound("That enrolment is over.")
    return enrolment
