"""Keeps the door unlocked in its open hours, by a chain of pulses that ends when the daemon does."""

import math
from datetime import date

from edge_vein.access.limits import outside
from edge_vein.access.situation import Situation
from edge_vein.directory.documents import Door, Person
from edge_vein.directory.snapshot import Snapshot

PULSE_MS = 3000
_RENEW_SECONDS = 0.5  # which leaves the loop as long to stall as the panel's heartbeat does


class OpenHours:
    def __init__(self) -> None:
        self.open = False
        self._attended_on: date | None = None  # forgotten at a restart, which must never unlock
        self._renew_at = -math.inf

    def came_in(self, person: Person, situation: Situation) -> None:
        if situation.local and person.role != "visitor":
            self._attended_on = situation.local.date()

    def pulse_due(self, door: Door | None, snapshot: Snapshot, situation: Situation, now: float) -> bool:
        """`door` is None while it cannot be held open. `now` is in monotonic seconds."""
        local = situation.local
        if snapshot.lockdown or situation.cut_off or not local:
            self.open, self._attended_on = False, None
        elif not (door and door.open_hours) or outside(door.open_hours, snapshot, local):
            self.open = False
        else:
            # Hours that pass midnight run on. Unbroken ones need someone again by noon.
            days = (local.date() - self._attended_on).days if self._attended_on else -1
            self.open = door.open_unattended or days == 0 or (days == 1 and self.open and local.hour < 12)
        if due := self.open and now >= self._renew_at:
            self._renew_at = now + _RENEW_SECONDS
        return due
