"""Makes, checks and revokes the tokens with which other programs call the API."""

import hashlib
import secrets
from dataclasses import dataclass

from edge_vein.directory import names
from edge_vein.directory.controller import Actor, Controller
from edge_vein.directory.documents import Person, Token
from edge_vein.errors import NotFound, VeinError
from edge_vein.records.record import Kind

MAX_TOKENS = 100  # for each administrator


@dataclass(frozen=True)
class Listed:
    id: str
    person_id: str
    name: str
    label: str
    access: str
    made: str


def listing(controller: Controller) -> list[Listed]:
    snapshot, local = controller.snapshot, controller.clock.local
    return [
        Listed(
            t.id,
            p.id,
            snapshot.name(p.id),
            t.label,
            "read" if t.read_only else "read and write",
            f"{local(t.made):%Y-%m-%d %H:%M}",
        )
        for p in sorted(snapshot.administrators(), key=lambda p: p.name)
        for t in p.tokens
    ]


def make(actor: Actor, id: str, label: str = "", read_only: bool = False) -> str:
    """Returns the secret, which is kept nowhere."""
    secret = f"ev_{secrets.token_hex(32)}"
    token = Token(digest=_digest(secret), label=label.strip() and names.checked(label), read_only=read_only)
    with actor.changing() as change:
        person = change.before.person(id)
        if not person.admin or person.suspended:
            raise VeinError(f"Only an administrator who is not suspended has tokens. {person.name} is none.")
        if len(person.tokens) >= MAX_TOKENS:
            raise VeinError(f"{person.name} has {MAX_TOKENS} tokens, the most. Revoke one first.")
        change.put(person.but(tokens=(*person.tokens, token)))
        change.events.append((Kind.TOKEN, id, f"{token.id} made"))
    return secret


def revoke(actor: Actor, id: str, which: str | None = None) -> int:
    """By a token's id or label, or else all of that person's. Returns how many."""
    with actor.changing() as change:
        person = change.before.person(id)
        gone = [
            t
            for t in person.tokens
            if which is None or names.key(which) in (t.id, names.key(t.label or t.id))
        ]
        if not gone:
            raise NotFound(f"{person.name} has no such token. To list them: edge-vein tokens")
        change.put(person.but(tokens=tuple(token for token in person.tokens if token not in gone)))
        change.events += [(Kind.TOKEN, id, f"{token.id} revoked") for token in gone]
    return len(gone)


def bearer(controller: Controller, secret: str) -> tuple[Person, Token] | None:
    """None unless it is a token of someone who may administer now."""
    digest = _digest(secret)
    for person in controller.snapshot.having(Person, "token", digest):
        if person.may_administer(controller.clock.now()):
            return person, next(token for token in person.tokens if token.digest == digest)
    return None


def _digest(secret: str) -> str:
    """A quick hash is enough, since the secret is 256 random bits."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
