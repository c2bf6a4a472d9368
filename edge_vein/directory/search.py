"""Finds and orders people as their names are typed and read. Who is the same person is for names.py."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache
from itertools import zip_longest

from edge_vein.directory import names
from edge_vein.directory.documents import Person
from edge_vein.directory.snapshot import Snapshot
from vein_bridge.cards import Card, CardError

_LONGEST = 200
_NEARLY_THE_SAME = 0.87  # one wrong letter in eight
# Letters that Unicode does not take apart, and marks that people leave out.
_PLAIN = str.maketrans(
    {"æ": "ae", "œ": "oe", "þ": "th", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h"}
    | dict.fromkeys("-,.[]", " ")
    | {"'": ""}
)
_DIGITS = re.compile(r"\d+")
_SPELT_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ø": "oe", "ü": "ue", "å": "aa"})


def people(snapshot: Snapshot, text: str = "") -> list[Person]:
    """In reading order. Each word may be any part of the name or external id, in any order."""
    words, card = _plain(text[:_LONGEST]).split(), _card(text)
    number = text.strip().lstrip("0")
    if not words:
        return [person for person, _ in _in_order(snapshot) if text.strip() in person.name]
    return [
        person
        for person, spellings in _in_order(snapshot)
        if all(word in spellings for word in words)
        or (person.card and (person.card == card or person.card.partition(":")[2] == number))
    ]


def nearly_called(name: str, candidates: Iterable[Person]) -> Person | None:
    """Whose name it is but for a slip, accents or the order of its words. Another number is no slip."""
    digits = _DIGITS.findall(name)
    spelt = {
        _in_any_order(person.name): person
        for person in candidates
        if abs(len(person.name) - len(name)) <= 2 and _DIGITS.findall(person.name) == digits
    }
    typed = _in_any_order(name)
    close = get_close_matches(typed, spelt, 1, _NEARLY_THE_SAME)
    close += (
        other for other in spelt if _one_slip_apart(typed, other)
    )  # which counts for more in a short name
    return spelt[close[0]] if close else None


def _one_slip_apart(one: str, other: str) -> bool:
    """A letter is wrong, missing or extra, or two are swapped. Two letters are too few to tell."""
    at = next((at for at, (a, b) in enumerate(zip_longest(one, other)) if a != b), len(one))
    swapped = one[at : at + 2][::-1] + one[at + 2 :]
    rests = (one[at + 1 :], other[at + 1 :]), (one[at:], other[at + 1 :]), (one[at + 1 :], other[at:])
    return max(len(one), len(other)) > 2 and (swapped == other[at:] or any(a == b for a, b in rests))


def _in_any_order(name: str) -> str:
    return " ".join(sorted(_plain(name).split()))


def matches(text: str, name: str) -> bool:
    words = _plain(text[:_LONGEST]).split()
    return bool(words) and all(word in _spellings(name) for word in words)


@lru_cache(maxsize=1)
def _in_order(snapshot: Snapshot) -> list[tuple[Person, str]]:
    ordered = sorted(snapshot.people.values(), key=lambda person: (_place(person.name), person.name))
    return [(person, _spellings(f"{person.name} {person.external_id}")) for person in ordered]


@lru_cache(maxsize=2**15)
def _place(name: str) -> str:
    """With "finger-2" before "finger-10"."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(12), _plain(name).strip())


@lru_cache(maxsize=2**15)
def _spellings(name: str) -> str:
    """Müller is found as Muller, and as Mueller."""
    return f"{_plain(name)} {_plain(names.key(name).translate(_SPELT_OUT))}"


def _plain(text: str) -> str:
    parts = unicodedata.normalize("NFKD", names.key(text))
    return "".join(part for part in parts if not unicodedata.combining(part)).translate(_PLAIN)


def _card(text: str) -> str:
    with suppress(CardError):
        return str(Card.parse(text))
    return ""
