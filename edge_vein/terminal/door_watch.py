"""Tells an ordinary opening from a door that is forced or held open. Times are monotonic seconds."""

import math

from edge_vein.records.record import Kind

_GRACE_SECONDS = 2  # a hand that pulls as the lock lets go, or a contact that reports late


class DoorWatch:
    def __init__(self, held_open_s: float, sees_every_unlock: bool) -> None:
        self._held_open_s = held_open_s
        self._expected_until = -math.inf if sees_every_unlock else math.inf
        self._alarm_at, self._open = math.inf, False

    def expect(self, now: float, seconds: float = 0) -> None:
        self._expected_until = max(self._expected_until, now + seconds + _GRACE_SECONDS)

    def allow_open(self, now: float) -> None:
        """An open door counts as held only from the last call."""
        if self._open:
            self._alarm_at = now + self._held_open_s

    def moved(self, opened: bool, now: float) -> list[Kind]:
        self._open = opened
        self._alarm_at = now + self._held_open_s if opened else math.inf
        if not opened:
            return [Kind.DOOR_CLOSED]
        return [Kind.DOOR_OPENED] if now <= self._expected_until else [Kind.DOOR_OPENED, Kind.FORCED]

    def tick(self, now: float) -> list[Kind]:
        if now < self._alarm_at:
            return []
        self._alarm_at = math.inf
        return [Kind.HELD_OPEN]
