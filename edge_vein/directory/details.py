"""A person's details as text, which is how the console, the command line and a spreadsheet give them."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime
from typing import Any

from edge_vein.directory import names, schedule
from edge_vein.directory.documents import Person
from edge_vein.errors import VeinError
from vein_bridge.cards import Card, CardError

_ROLES = {"": "member", "member": "member", "admin": "administrator", "administrator": "administrator"}
_YES_OR_NO = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(
    ("no", "n", "false", "0", ""), False
)
_IDENTIFYING = ("name", "card", "external_id")
# Spreadsheets add midnight to a date.
_DATE = re.compile(r"([0-9]{1,4})([-./])([0-9]{1,2})\2([0-9]{1,4})(?:[ T]0?0:00(?::00)?)?")
_WITH_A_MONTHS_NAME = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")


def edited(person: Person, details: Mapping[str, str]) -> Person:
    """Details that are left out stay as they are. An empty one is cleared."""
    if unknown := details.keys() - DETAILS.keys():
        raise VeinError(f"{min(unknown)!r} is not a detail of a person. They are: {', '.join(DETAILS)}.")
    return person.but(**{key: DETAILS[key](text.strip()) for key, text in details.items()})


def as_text(person: Person) -> dict[str, str]:
    """What `edited` reads back."""
    return {
        "name": person.name,
        "role": person.role,
        "card": person.card,
        "schedule": person.schedule,
        "expires": str(person.expires or ""),
        "suspended": "yes" if person.suspended else "no",
        "external_id": person.external_id,
    }


def difference(old: Person, new: Person) -> str:
    """For a record. Names and numbers identify people, so it says only that they changed."""
    before = as_text(old)
    changed = ((key, text) for key, text in as_text(new).items() if text != before[key])
    return ", ".join(key if key in _IDENTIFYING else f"{key}: {text or 'none'}" for key, text in changed)


def widenings(old: Person, new: Person) -> list[str]:
    """The ways in which `new` may enter, or act, where `old` may not."""
    ways = {
        "no longer suspended": old.suspended and not new.suspended,
        "a later last day, or none": bool(old.expires)
        and (new.expires or date.max) > (old.expires or date.max),
        "longer or other hours": not schedule.covers(old.schedule, new.schedule),
        "an administrator": new.admin and not old.admin,
        "another card": new.card not in ("", old.card),
    }
    return [way for way, applies in ways.items() if applies]


def read_date(text: str) -> date | None:
    if not text:
        return None
    readings = set()
    if match := _DATE.fullmatch(text):
        first, middle, last = int(match[1]), int(match[3]), int(match[4])
        orders = [(first, middle, last)] if len(match[1]) == 4 else [(last, middle, first)]
        if len(match[1]) < 4 and match[2] != ".":  # with dots, the day always comes first
            orders.append((last, first, middle))
        for year, month, day in orders:
            with suppress(ValueError):
                readings.add(date(year, month, day))
    for spelling in _WITH_A_MONTHS_NAME:
        with suppress(ValueError):
            readings.add(datetime.strptime(re.sub(r"[-,. ]+", " ", text), spelling).date())
    readings = {day for day in readings if day.year >= 1970}
    if len(readings) != 1:
        cause = "could be day first or month first" if readings else "is not a date"
        raise VeinError(f"{text[:40]!r} {cause}. Write year-month-day, as in 2031-12-31.")
    return readings.pop()


def _card(text: str) -> str:
    try:
        return text and str(Card.parse(text))
    except CardError as error:
        raise VeinError(str(error)) from None


def _external_id(text: str) -> str:
    if len(text) > 64 or not text.isprintable() or set(text) & set("[]"):
        raise VeinError("An external id has at most 64 characters, all visible, and no square brackets.")
    return names.canonical(text)


def _one_of(detail: str, spellings: Mapping[str, object], choices: str) -> Callable[[str], object]:
    def read(text: str) -> object:
        if text.casefold() not in spellings:
            raise VeinError(f"{detail} is {text[:40]!r}. Write {choices}.")
        return spellings[text.casefold()]

    return read


DETAILS: dict[str, Callable[[str], Any]] = {
    "name": names.checked,
    "role": _one_of("role", _ROLES, "member or administrator"),
    "card": _card,
    "schedule": schedule.canonical,
    "expires": read_date,
    "suspended": _one_of("suspended", _YES_OR_NO, "yes or no"),
    "external_id": _external_id,
}
