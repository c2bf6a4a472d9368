"""Dates and times of day, as people and spreadsheets write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time
from functools import lru_cache
from typing import Literal

from edge_vein.errors import VeinError

Order = Literal["day", "month", "year", "named"]  # what comes first; a month's name leaves no doubt

_NUMBERS = re.compile(r"([0-9]{1,4})([-./]) ?([0-9]{1,2})\2 ?([0-9]{1,4})")
_TIME = re.compile(r"(.*?)[ T,]+([0-9]{1,2}):([0-5][0-9])(?::[0-5][0-9])? ?([ap]m)?", re.IGNORECASE)
_WITH_A_MONTHS_NAME = [
    f"{day} {year}" for day in ("%d %b", "%d %B", "%b %d", "%B %d") for year in ("%Y", "%y")
]
_FIRST_YEAR, _LAST_SHORT_YEAR = 1970, 68  # 99 may mean long ago, or never


def read_date(text: str) -> date | None:
    if not text:
        return None
    day, at = read_moment(text)
    if at:
        raise VeinError(f"{text[:40]!r} has a time of day. Give only the date, as in 2031-12-31.")
    return day


@lru_cache(maxsize=4096)
def read_moment(text: str, order: Order | None = None) -> tuple[date, time | None]:
    """Midnight counts as no time, since spreadsheets add it to a date. `order` settles a doubt."""
    day, at = _split(text)
    readings = _readings(day)
    if len(days := {readings[order]} if order in readings else set(readings.values())) != 1:
        cause = "could be day first or month first" if readings else "is not a date"
        cause += " (if a spreadsheet made it of one, format that column as dates)" * day.isdigit()
        raise VeinError(f"{text[:40]!r} {cause}. Write year-month-day, as in 2031-12-31.")
    return days.pop(), None if at == time() else at


def read_holiday(text: str) -> date:
    if not (day := read_date(text.strip())):
        raise VeinError("Give the holiday's date, as in 2031-12-25.")
    return day


def spell_moment(day: date | None, at: time | None) -> str:
    return f"{day} {at:%H:%M}" if day and at and at != time() else str(day or "")


def order_of(texts: Iterable[str]) -> Order | None:
    """Whether a file puts the day or the month first, if the dates that can be read only one way agree."""
    days = (_split(text)[0] for text in set(texts))
    settled = {
        order for day in days if "." not in day and len(found := _readings(day)) == 1 for order in found
    }
    settled &= {"day", "month"}
    return settled.pop() if len(settled) == 1 else None


def hour_of_day(hour: int, half: str | None) -> int:
    """`half` is am, pm, or nothing for the 24-hour clock. Raises ValueError."""
    if half and not 1 <= hour <= 12:
        raise ValueError(hour)
    return hour % 12 + 12 * (half.lower() == "pm") if half else hour


def _split(text: str) -> tuple[str, time | None]:
    if found := _TIME.fullmatch(" ".join(text[:60].split())):
        with suppress(ValueError):
            return found[1], time(hour_of_day(int(found[2]), found[4]), int(found[3]))
    return text[:60], None


def _readings(text: str) -> dict[Order, date]:
    readings: dict[Order, date] = {}
    if found := _NUMBERS.fullmatch(text):
        first, mark, middle, last = found.groups()
        orders: dict[Order, tuple[str, str, str]] = {}
        if len(last) < 3 and (len(first) == 4 or mark == "-"):
            orders["year"] = first, middle, last
        if len(first) < 3:
            orders["day"] = last, middle, first
            if mark != ".":  # with dots, the day always comes first
                orders["month"] = last, first, middle
        for order, (year, month, day) in orders.items():
            century = 2000 * (len(year) == 2 and int(year) <= _LAST_SHORT_YEAR)
            with suppress(ValueError):
                readings[order] = date(century + int(year), int(month), int(day))
    else:
        for spelling in _WITH_A_MONTHS_NAME:
            with suppress(ValueError):
                named = datetime.strptime(re.sub(r"[-,./ ]+", " ", text), spelling).date()
                if "%Y" in spelling or named.year >= 2000:
                    readings["named"] = named
    return {order: day for order, day in readings.items() if day.year >= _FIRST_YEAR}
