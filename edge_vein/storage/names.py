"""What an identity may be called."""

import unicodedata

from edge_vein.errors import EnrollmentError

MAX_NAME_LENGTH = 200


def canonical(name: str) -> str:
    """An accent typed as one character or as two is the same name."""
    return unicodedata.normalize("NFC", name).strip()


def checked(name: str) -> str:
    name = canonical(name)
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise EnrollmentError(f"A name needs 1 to {MAX_NAME_LENGTH} characters, and this has {len(name)}.")
    if any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in name):
        raise EnrollmentError(
            f"The name {name!r} has a line break or another control character. Leave it out."
        )
    return name
