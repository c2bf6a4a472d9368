"""What a person may be called, and the one rule for when two spellings are the same name."""

import unicodedata
from functools import lru_cache

from edge_vein.errors import EnrollmentError

MAX_NAME_LENGTH = 200
_INVISIBLE = ("Cc", "Cf", "Cs", "Zl", "Zp")
_JOINERS = {"\u200c", "\u200d"}  # Persian and Indic spelling needs them
# What keyboards, phones and word processors put for one another. Unicode's forms keep these apart.
_ALIKE = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201b\u02b9\u02bb\u02bc\u2032\u00b4`\uff40", "'")
    | dict.fromkeys("\u201c\u201d\u201e", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-")
    | dict.fromkeys("\u0130\u0131", "i")  # Turkish, whose capital of the dotless one is a plain I
    | dict.fromkeys([*_JOINERS, "\u00ad", "\u200b", "\ufe0f"], "")
)


@lru_cache(maxsize=2**15)
def key(name: str) -> str:
    """Equal for spellings that differ only in case, spaces, Unicode form, apostrophes or hyphens."""
    plain = unicodedata.normalize("NFKC", canonical(name).translate(_ALIKE))
    folded = unicodedata.normalize("NFKC", plain.casefold()).replace("i\u0307", "i")
    return " ".join(folded.translate(_ALIKE).split())


def canonical(name: str) -> str:
    """As it is stored."""
    return unicodedata.normalize("NFC", name).strip()


def checked(name: str) -> str:
    name = canonical(name)
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise EnrollmentError(f"A name needs 1 to {MAX_NAME_LENGTH} characters, and this has {len(name)}.")
    if not key(name) or any(
        unicodedata.category(character) in _INVISIBLE for character in set(name) - _JOINERS
    ):
        raise EnrollmentError(f"The name {name!r} has an invisible or control character. Leave it out.")
    return name
