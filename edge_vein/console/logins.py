"""Who is logged in, and how long a guesser has to wait."""

import math
import secrets
import threading
import time
import unicodedata
from dataclasses import dataclass

from werkzeug.security import check_password_hash, generate_password_hash

from edge_vein.directory import names
from edge_vein.directory.controller import Actor, Controller
from edge_vein.directory.documents import Person
from edge_vein.errors import VeinError
from edge_vein.records.record import Kind

VIA = "console"
IDLE_SECONDS = 30 * 60
FREE_GUESSES = 3
# A name's wait is short, so that a guesser cannot shut its owner out for long.
_LONGEST_WAIT_SECONDS = {"address": 300, "name": 10}
_REMEMBERED = 10_000


class TooSoon(VeinError):
    def __init__(self, seconds: float) -> None:
        self.seconds = math.ceil(seconds)
        super().__init__(f"Too many wrong passwords. Try again in {self.seconds} s.")


@dataclass
class _Session:
    person: str
    password: str  # the hash: a new password ends every session
    revision: int  # of the person, when they were last seen to be allowed in
    seen_at: float


class Logins:
    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._sessions: dict[str, _Session] = {}
        self._failures: dict[tuple[str, str], tuple[int, float]] = {}  # how many, and when the wait ends
        self._one_at_a_time = threading.Lock()  # or parallel guesses would all come before the first wait

    def log_in(self, name: str, password: str, address: str) -> str:
        """Returns the session's token."""
        person, now = self.check(name, password, address), time.monotonic()
        token = secrets.token_urlsafe()
        live = {old: kept for old, kept in self._sessions.copy().items() if now - kept.seen_at < IDLE_SECONDS}
        self._sessions = live | {token: _Session(person.id, person.password, person.revision, now)}
        Actor(self._controller, VIA, person.id).record(Kind.LOGIN, detail=f"from {address}")
        return token

    def check(self, name_or_id: str, password: str, address: str) -> Person:
        """Returns whose password it is. It tells apart two administrators who share a name."""
        name = names.key(name_or_id[: 2 * names.MAX_NAME_LENGTH])
        with self._one_at_a_time:
            now, password = self._controller.clock.now(), unicodedata.normalize("NFC", password)
            meant = [
                person for person in self._controller.snapshot.people_called(name) if person.may_log_in(now)
            ]
            keys = [("address", address), ("name", names.key(meant[0].name) if meant else name)]
            if (wait := max(self._failures.get(key, (0, 0))[1] for key in keys) - time.monotonic()) > 0:
                raise TooSoon(wait)
            if not meant:
                generate_password_hash(password)  # as slow as a real check, so the time gives no name away
            for person in meant:
                if check_password_hash(person.password, password):
                    for key in keys:
                        self._failures.pop(key, None)
                    return person
            for key in keys:
                self._count_failure(key)
        known = meant[0].id if len(meant) == 1 else None
        Actor(self._controller, VIA).record(Kind.LOGIN_REFUSED, known, f"from {address}")
        raise VeinError("The name or the password is wrong.")

    def administrator(self, token: str, active: bool = True) -> str | None:
        """The id of whoever is logged in with that token. Being `active` puts off the end of the login."""
        session, now = self._sessions.get(token), time.monotonic()
        if session and now - session.seen_at < IDLE_SECONDS:
            person = self._controller.snapshot.people.get(session.person)
            if (
                person
                and person.password == session.password
                and person.revision <= session.revision + 1  # two changes can hide a suspension
                and person.may_log_in(self._controller.clock.now())
            ):
                session.seen_at = now if active else session.seen_at
                session.revision = person.revision
                return person.id
        self.log_out(token)
        return None

    def log_out(self, token: str) -> None:
        self._sessions.pop(token, None)

    def _count_failure(self, key: tuple[str, str]) -> None:
        count = self._failures.pop(key, (0, 0))[0] + 1
        wait = min(2 ** (count - FREE_GUESSES), _LONGEST_WAIT_SECONDS[key[0]]) if count > FREE_GUESSES else 0
        self._failures[key] = count, time.monotonic() + wait
        if len(self._failures) > _REMEMBERED:
            del self._failures[next(iter(self._failures))]
