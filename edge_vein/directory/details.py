"""A person's details as text, which is how the console, the command line and a spreadsheet give them."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime, time
from typing import Any

from edge_vein.directory import names, schedule
from edge_vein.directory.dates import read_date, read_moment, spell_moment
from edge_vein.directory.documents import Group, Person
from edge_vein.directory.snapshot import Snapshot
from edge_vein.errors import VeinError
from vein_bridge.cards import Card, CardError

# In place of the groups of someone whose only ones were removed. With none at all, they could enter anywhere.
REMOVED_GROUP = "(removed)"
_ROLES = {"": "member", "admin": "administrator"} | {r: r for r in ("member", "administrator", "visitor")}
_YES_OR_NO = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(
    ("no", "n", "false", "0", ""), False
)
_IDENTIFYING = ("name", "card", "external_id", "groups", "consent_to")


def edited(person: Person, details: Mapping[str, str], snapshot: Snapshot) -> Person:
    """Details that are left out, or given as they are, stay. An empty one is cleared."""
    if unknown := details.keys() - DETAILS.keys():
        raise VeinError(f"{min(unknown)!r} is not a detail of a person. They are: {', '.join(DETAILS)}.")
    before = as_text(person, snapshot)
    fields = {key: DETAILS[key](text.strip()) for key, text in details.items() if text.strip() != before[key]}
    if "expires" in fields:
        fields["expires"], fields["expires_at"] = fields["expires"]
    if "groups" in fields:
        ids = sorted({_group_id(name, snapshot) for name in fields["groups"]})
        fields["groups"] = tuple(ids)
    person = person.but(**fields)
    if person.role == "visitor" and not person.expires:
        raise VeinError("A visitor needs an end. Set expires, as in 2031-12-31 17:00.")
    if person.starts and person.expired(person.starts):
        raise VeinError(f"{person.name} would expire before they start. Check both dates.")
    return person


def as_text(person: Person, snapshot: Snapshot) -> dict[str, str]:
    """What `edited` reads back."""
    groups = ",".join(sorted(group.name for group in snapshot.groups_of(person)))
    return _texts(person) | {"groups": groups or REMOVED_GROUP * bool(person.groups)}


def difference(old: Person, new: Person) -> str:
    """For a record. Names and numbers identify people, so it says only that they changed."""
    before = _texts(old)
    changed = ((key, text) for key, text in _texts(new).items() if text != before[key])
    told = [key if key in _IDENTIFYING else f"{key}: {text or 'none'}" for key, text in changed]
    return ", ".join(told + ["PIN"] * (old.pin != new.pin))


def listed(text: str) -> list[str]:
    """The names in "A, B"."""
    return [name for part in re.split("[,;]", text) if (name := part.strip())]


def _texts(person: Person) -> dict[str, str]:
    starts = person.starts
    return {
        "name": person.name,
        "role": person.role,
        "card": person.card,
        "schedule": person.schedule,
        "expires": spell_moment(person.expires, person.expires_at),
        "suspended": "yes" if person.suspended else "no",
        "external_id": person.external_id,
        "groups": ",".join(person.groups),
        "starts": spell_moment(starts.date(), starts.time()) if starts else "",
        "without_veins": "yes" if person.without_veins else "no",
        "consent_on": str(person.consent_on or ""),
        "consent_to": person.consent_to,
    }


def _group_names(text: str) -> list[str]:
    if text and not listed(text):
        raise VeinError(f"{text[:40]!r} names no group. For none, leave it empty.")
    return listed(text)


def _group_id(name: str, snapshot: Snapshot) -> str:
    if name == REMOVED_GROUP:
        return name
    if not (group := snapshot.group_called(name)):
        known = ", ".join(sorted(group.name for group in snapshot.every(Group).values())) or "none"
        raise VeinError(f"There is no group {name[:40]!r}. Make it first. The groups are: {known}.")
    return group.id


def _start(text: str) -> datetime | None:
    if not text:
        return None
    day, at = read_moment(text)
    return datetime.combine(day, at or time())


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
    "role": _one_of("role", _ROLES, "member, administrator or visitor"),
    "card": _card,
    "schedule": schedule.canonical,
    "expires": lambda text: read_moment(text) if text else (None, None),
    "suspended": _one_of("suspended", _YES_OR_NO, "yes or no"),
    "external_id": _external_id,
    "groups": _group_names,
    "starts": _start,
    "without_veins": _one_of("without_veins", _YES_OR_NO, "yes or no"),
    "consent_on": read_date,
    "consent_to": lambda text: text and names.checked(text),
}
