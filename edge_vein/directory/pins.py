"""PINs, which are kept only as hashes."""

import hashlib
import secrets
from functools import cache

from edge_vein.directory.documents import Person
from edge_vein.directory.snapshot import Snapshot
from edge_vein.errors import VeinError
from vein_bridge.panel import LONGEST_PIN

SHORTEST_PIN = 4


def hashed(digits: str, snapshot: Snapshot) -> str:
    """Everyone shares a salt, so that one hash finds whose a PIN is while someone waits at the door."""
    if not (digits.isascii() and digits.isdigit() and SHORTEST_PIN <= len(digits) <= LONGEST_PIN):
        raise VeinError(f"A PIN is {SHORTEST_PIN} to {LONGEST_PIN} digits, and nothing else.")
    salts = (_salt(person) for person in snapshot.people.values() if person.pin)
    return _hash(digits, next(salts, None) or secrets.token_hex(16))


def holders(digits: str, snapshot: Snapshot) -> frozenset[str]:
    """Their ids. Two people may have one PIN, since refusing the second would give the first's away."""
    with_salt = cache(lambda salt: _hash(digits, salt))
    return frozenset(p.id for p in snapshot.people.values() if p.pin and p.pin == with_salt(_salt(p)))


def mark(person: Person) -> str:
    """Stands for their present PIN outside the store. It checks no guess without the sealed salt."""
    return hashlib.sha256(f"{person.id} {person.pin}".encode()).hexdigest()[:16]


def _salt(person: Person) -> str:
    return person.pin.partition("$")[0]


def _hash(digits: str, salt: str) -> str:
    key = hashlib.scrypt(digits.encode(errors="replace"), salt=salt.encode(), n=2**12, r=8, p=1, dklen=32)
    return f"{salt}${key.hex()}"
