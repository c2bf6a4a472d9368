"""The site's wall clock, which a computer without a battery loses at each power cut."""

import time
from collections.abc import Callable
from datetime import date, datetime, timedelta, timezone, tzinfo

from edge_vein.storage.record_file import EARLIEST

_LATEST = datetime(2100, 1, 1, tzinfo=timezone.utc).timestamp()
_SLACK_SECONDS = 24 * 3600


class _SystemZone(tzinfo):
    """With the system's rules. `astimezone()` gives only one offset, which cannot tell a repeated hour."""

    def fromutc(self, utc: datetime) -> datetime:
        return datetime.fromtimestamp(utc.replace(tzinfo=timezone.utc).timestamp()).replace(tzinfo=self)

    def utcoffset(self, local: datetime | None) -> timedelta | None:
        return timedelta(0, round(_instant(local, timezone.utc) - _instant(local, None))) if local else None

    def tzname(self, local: datetime | None) -> str | None:
        return time.localtime(_instant(local, None)).tm_zone if local else None

    def dst(self, local: datetime | None) -> None:
        return None


def _instant(local: datetime, zone: tzinfo | None) -> float:
    return local.replace(tzinfo=zone).timestamp()


class Clock:
    """Without a zone it uses the system's. `last_change` gives a time that cannot be in the future."""

    def __init__(self, zone: tzinfo | None, last_change: Callable[[], float]) -> None:
        self._zone, self._last_change = zone or _SystemZone(), last_change

    def now(self) -> datetime | None:
        """None if the clock is implausible."""
        return None if self.fault() else self.local(time.time())

    def fault(self) -> str | None:
        now, earliest = time.time(), max(EARLIEST, self._last_change() - _SLACK_SECONDS)
        if earliest <= now < _LATEST:
            return None
        if EARLIEST <= now < earliest:
            cause = "is before the store's last change. Set the clock, or run edge-vein accept-clock"
        else:
            cause = "cannot be right. Set the clock"
        return f"The date, {self.local(now):%Y-%m-%d}, {cause}. People with a schedule or expiry are refused."

    def local(self, at: float) -> datetime:
        return datetime.fromtimestamp(at, self._zone)

    def start_of(self, day: date, minute: int = 0) -> float:
        """Of that minute of the day, as the clock on the wall counts them."""
        return (
            datetime(day.year, day.month, day.day, tzinfo=self._zone) + timedelta(minutes=minute)
        ).timestamp()
