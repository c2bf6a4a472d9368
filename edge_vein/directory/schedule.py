"""Weekly schedules on the wall clock, as in "Mon-Fri 08:00-18:00; Sat,holidays 22:00-06:00"."""

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from edge_vein.directory.dates import hour_of_day
from edge_vein.errors import VeinError

MAX_SCHEDULE_LENGTH = 500
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_HOLIDAY = len(_DAYS)  # an eighth day, which takes the place of the one that it falls on
_SETS = {"daily": "mon-sun", "weekdays": "mon-fri", "weekends": "sat-sun"}
_DAY = 24 * 60
_WHOLE_DAY = (1 << _DAY) - 1
_ONE_AM, _NOON, _ONE_PM = 60, 12 * 60, 13 * 60
_HOURS = re.compile(r"([0-9]{1,2})[:.]([0-5][0-9])([ap]m)?-([0-9]{1,2})[:.]([0-5][0-9])([ap]m)?(\+1)?")


class _Span(NamedTuple):
    start: int  # in minutes after midnight
    end: int
    typed: re.Match[str]


class _Part(NamedTuple):
    days: list[tuple[int, int]]  # first and last, with Monday as 0
    hours: list[_Span]

    def names(self, day: int) -> bool:
        if day == _HOLIDAY:
            return (day, day) in self.days
        return any((day - first) % 7 <= (last - first) % 7 for first, last in self.days if first != _HOLIDAY)


@lru_cache(maxsize=256)
def canonical(text: str) -> str:
    """One spelling for each schedule. Empty means always. Hours that may be off by twelve are refused."""
    parts = _parse(text)
    for part in parts:
        for before, span in zip([None, *part.hours], part.hours, strict=False):
            _check_plain(span, before)
    spelt = "; ".join(map(_spell, parts))
    _parse(spelt)  # which can be longer than what was typed, and is what the door must read
    return spelt


def allows(text: str, local: datetime, is_holiday: Callable[[date], bool] = lambda _: False) -> bool:
    """Hours that pass midnight belong to the day on which they start, and stop when a holiday begins."""
    days = local.date() - timedelta(1), local.date()
    yesterday, today = (_HOLIDAY if is_holiday(day) else day.weekday() for day in days)
    return bool(_minutes_of(text, yesterday, today) >> (local.hour * 60 + local.minute) & 1)


@lru_cache(maxsize=256)
def covers(text: str, other: str) -> bool:
    """Whether it allows every minute that the other does, wherever holidays fall."""
    pairs = (pair for day in range(7) for pair in product((day, _HOLIDAY), ((day + 1) % 7, _HOLIDAY)))
    return not any(_minutes_of(other, *pair) & ~_minutes_of(text, *pair) for pair in pairs)


def names_holidays(text: str) -> bool:
    return any(part.names(_HOLIDAY) for part in _parse(text))


@lru_cache(maxsize=4096)
def _minutes_of(text: str, yesterday: int, today: int) -> int:
    """One bit for each minute of today that it allows."""
    bits = 0 if text else _WHOLE_DAY
    for part in _parse(text):
        spans = [(1 << ((end - start) % _DAY or _DAY)) - 1 << start for start, end, _ in part.hours]
        for span in spans or [_WHOLE_DAY]:
            if part.names(today):
                bits |= span & _WHOLE_DAY
            if part.names(yesterday) and (today != _HOLIDAY or part.names(today)):
                bits |= span >> _DAY
    return bits


@lru_cache(maxsize=256)
def _parse(text: str) -> list[_Part]:
    if len(text) > MAX_SCHEDULE_LENGTH:
        raise VeinError(f"A schedule has at most {MAX_SCHEDULE_LENGTH} characters, and this has {len(text)}.")
    tidy = re.sub(r"\s*(?:[-\u2010-\u2015]|\bto\b)\s*", "-", text.strip().casefold())
    tidy = re.sub(r"\b([0-9]+)([:.][0-9]+)?\s*([ap]m)\b", lambda at: at[1] + (at[2] or ":00") + at[3], tidy)
    if tidy in ("", "always"):
        return []
    parts: list[_Part] = []
    for line in re.split(r"[;\n]", tidy):
        part = None
        for word in line.replace(",", " ").split():
            if hours := _HOURS.fullmatch(word):
                if part is None:
                    raise _wrong(word, "names no day before it")
                part.hours.append(_span(hours))
            else:
                if part is None or part.hours:
                    parts.append(part := _Part([], []))
                part.days.append(_days(word))
    if not parts:
        raise _wrong(text, "names no day")
    return parts


def _days(word: str) -> tuple[int, int]:
    if word in ("holiday", "holidays"):
        return _HOLIDAY, _HOLIDAY
    ends = _SETS.get(word, word).split("-")
    found = [n for end in ends for n, day in enumerate(_DAYS) if len(end) > 2 and day.startswith(end)]
    if len(found) != len(ends) or len(ends) > 2:
        raise _wrong(word, "is neither days nor hours")
    return found[0], found[-1]


def _span(hours: re.Match[str]) -> _Span:
    try:
        start, end = (hour_of_day(int(hours[n]), hours[n + 2]) * 60 + int(hours[n + 1]) for n in (1, 4))
    except ValueError:
        start = end = 0
    half_said = bool(hours[3]) != bool(hours[6])
    if start >= _DAY or end > _DAY or start == end or half_said or (hours[7] and end > start):
        raise _wrong(hours[0], "is no span of hours")
    return _Span(start, end, hours)


def _check_plain(span: _Span, before: _Span | None) -> None:
    """Read by the 24-hour clock, "9:00-5:00" or an afternoon's "1:00-5:00" would open the door at night."""
    start, end, typed = span
    if typed[3] or typed[7]:
        return
    doubt = "may mean the afternoon or the night. Use the 24-hour clock"
    if _may_end_by_day(span):
        raise _wrong(typed[0], f"{doubt}, and for a shift that ends the next day write {_spell_span(span)}")
    if len(typed[1]) == 1 and _ONE_AM <= start < 7 * 60 and end < _NOON:
        raise _wrong(typed[0], f"{doubt}, with two digits")
    if len(typed[4]) == 1 and _ONE_PM <= start < min(end + _NOON, 16 * 60):  # as in 13:00-5:00
        raise _wrong(typed[0], f"{doubt}, with two digits")
    if before and _ONE_AM <= start < before.start < _ONE_PM:
        raise _wrong(typed[0], f"{doubt}, with each day's hours in order")


def _may_end_by_day(span: _Span) -> bool:
    return _ONE_AM <= span.end < span.start < _ONE_PM


def _spell(part: _Part) -> str:
    names = [*(day[:3].title() for day in _DAYS), "holidays"]
    days = ("-".join(names[day] for day in dict.fromkeys(ends)) for ends in part.days)
    return " ".join([",".join(days), *map(_spell_span, sorted(part.hours, key=lambda span: span.start))])


def _spell_span(span: _Span) -> str:
    return "-".join(f"{at // 60:02}:{at % 60:02}" for at in span[:2]) + "+1" * _may_end_by_day(span)


def _wrong(word: str, cause: str) -> VeinError:
    return VeinError(f"In the schedule, {word!r} {cause}. An example: Mon-Fri 08:00-18:00; Sat 22:00-06:00")
