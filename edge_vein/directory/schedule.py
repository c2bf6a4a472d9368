"""Weekly schedules, written as "Mon-Fri 08:00-18:00; Sat 22:00-06:00". They follow the wall clock."""

import re
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from edge_vein.errors import VeinError

MAX_SCHEDULE_LENGTH = 500
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SETS = {"daily": "mon-sun", "weekdays": "mon-fri", "weekends": "sat-sun"}
_DAY = 24 * 60
_WEEK = 7 * _DAY
_WHOLE_DAY = (0, _DAY)
_HOURS = re.compile(r"([0-9]{1,2})[:.]([0-5][0-9])-([0-9]{1,2})[:.]([0-5][0-9])")


class _Group(NamedTuple):
    days: list[tuple[int, int]]  # first and last, with Monday as 0
    hours: list[tuple[int, int]]  # start and end, in minutes after midnight


def canonical(text: str) -> str:
    """One spelling for each schedule. Empty means always."""
    return "; ".join(_spell(group) for group in _parse(text))


def allows(text: str, local: datetime) -> bool:
    """Hours that pass midnight belong to the day on which they start."""
    return bool(_week(text) >> (local.weekday() * _DAY + local.hour * 60 + local.minute) & 1)


def covers(text: str, other: str) -> bool:
    """Whether it allows every minute that the other does."""
    return not _week(other) & ~_week(text)


@lru_cache(maxsize=256)
def _week(text: str) -> int:
    """One bit for each minute that it allows, from the start of Monday."""
    bits = 0 if text else -1
    for group in _parse(text):
        for first, last in group.days:
            for day in range(first, first + (last - first) % 7 + 1):
                for start, end in group.hours or [_WHOLE_DAY]:
                    bits |= (1 << ((end - start) % _DAY or _DAY)) - 1 << day % 7 * _DAY + start
    return (bits | bits >> _WEEK) & (1 << _WEEK) - 1


@lru_cache(maxsize=256)
def _parse(text: str) -> list[_Group]:
    if len(text) > MAX_SCHEDULE_LENGTH:
        raise VeinError(f"A schedule has at most {MAX_SCHEDULE_LENGTH} characters, and this has {len(text)}.")
    tidy = re.sub(r"\s*(?:[-\u2010-\u2015]|\bto\b)\s*", "-", text.strip().casefold())
    if tidy in ("", "always"):
        return []
    groups: list[_Group] = []
    for part in re.split(r"[;\n]", tidy):
        group = None
        for word in part.replace(",", " ").split():
            if hours := _HOURS.fullmatch(word):
                if group is None:
                    raise _wrong(word, "names no day before it")
                group.hours.append(_minutes(hours))
            else:
                if group is None or group.hours:
                    groups.append(group := _Group([], []))
                group.days.append(_days(word))
    if not groups:
        raise _wrong(text, "names no day")
    return groups


def _days(word: str) -> tuple[int, int]:
    ends = _SETS.get(word, word).split("-")
    found = [n for end in ends for n, day in enumerate(_DAYS) if len(end) > 2 and day.startswith(end)]
    if len(found) != len(ends) or len(ends) > 2:
        raise _wrong(word, "is neither days nor hours")
    return found[0], found[-1]


def _minutes(hours: re.Match[str]) -> tuple[int, int]:
    start, end = (int(hours[n]) * 60 + int(hours[n + 1]) for n in (1, 3))
    if start >= _DAY or end > _DAY or start == end:
        raise _wrong(hours[0], "is no span of hours")
    if end < start < 13 * 60 and len(hours[3]) == 1:  # "9:00-5:00" would open the door all night
        raise _wrong(hours[0], "may mean the afternoon or the night. Use the 24-hour clock, with two digits")
    return start, end


def _spell(group: _Group) -> str:
    days = ("-".join(_DAYS[day][:3].title() for day in dict.fromkeys(ends)) for ends in group.days)
    hours = ("-".join(f"{at // 60:02}:{at % 60:02}" for at in span) for span in group.hours)
    return " ".join([",".join(days), *hours])


def _wrong(word: str, cause: str) -> VeinError:
    return VeinError(f"In the schedule, {word!r} {cause}. An example: Mon-Fri 08:00-18:00; Sat 22:00-06:00")
