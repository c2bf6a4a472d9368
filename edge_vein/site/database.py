"""A connection to the site's PostgreSQL, on which nothing waits for long."""

import math
import os
import socket
import ssl
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from edge_vein.errors import SiteError, VeinError
from edge_vein.site.address import Address, driver

PATIENCE_SECONDS = 4
_OLDEST_SERVER = 140000
# A door that is cut off while it holds the counter must lose it before the others give up waiting.
HOLD_SECONDS = 5
_SESSION = {
    "search_path": "edge_vein",
    "synchronous_commit": "on",
    "idle_in_transaction_session_timeout": f"{HOLD_SECONDS}s",
    "lock_timeout": f"{HOLD_SECONDS + 2}s",
    "idle_session_timeout": "60s",
    "tcp_user_timeout": f"{HOLD_SECONDS}s",
    "log_parameter_max_length_on_error": "0",
}
# A reader holds up no one, so it may take longer.
_BEGIN_READING = """BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
SET LOCAL idle_in_transaction_session_timeout = '60s'"""


class Database:
    """For one thread. After a SiteError, close it and connect again."""

    def __init__(self, address: Address) -> None:
        self._psycopg = psycopg = driver()
        self.notified = False
        given = address.model_dump(exclude={"authority"}, exclude_defaults=True)
        with ExitStack() as connecting, self._explained():
            self._link = psycopg.connect(
                **given,
                **connecting.enter_context(_tls(address)),
                autocommit=True,
                connect_timeout=PATIENCE_SECONDS - 1,
                gssencmode="disable",
                client_encoding="UTF8",
                application_name="edge-vein",
                options=" ".join(f"-c {name}={value}" for name, value in _SESSION.items()),
            )
        self._socket = socket.socket(fileno=os.dup(self._link.fileno()))
        self._link.add_notify_handler(lambda _: setattr(self, "notified", True))
        self._deadline, self._hung_up, self._closed = math.inf, False, threading.Event()
        threading.Thread(target=self._hang_up_when_overdue, daemon=True).start()

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._link.close()
        self._socket.close()

    def fileno(self) -> int:
        return self._socket.fileno()

    def rows(self, query: str, *values: object, extra_seconds: float = 0) -> list[Any]:
        self._deadline = time.monotonic() + PATIENCE_SECONDS + extra_seconds
        try:
            with self._explained():
                cursor = self._link.execute(query, values or None, binary=bool(values))
                return cursor.fetchall() if cursor.description else []
        except SiteError:
            if self._hung_up:
                raise SiteError("The site's database does not answer.") from None
            raise
        finally:
            self._deadline = math.inf

    def value(self, query: str, *values: object) -> Any:
        return next((row[0] for row in self.rows(query, *values)), None)

    @contextmanager
    def transaction(self, *, reading: bool = False) -> Iterator[None]:
        """One that only reads sees a single moment."""
        self.rows(_BEGIN_READING if reading else "BEGIN ISOLATION LEVEL READ COMMITTED")
        try:
            yield
        except BaseException:
            with suppress(SiteError):
                self.rows("ROLLBACK")
            raise
        try:
            self.rows("COMMIT")
        except SiteError as error:
            raise error if reading else Unconfirmed(str(error)) from None

    def verifier(self, password: str) -> str:
        """What the server keeps of a password. The password itself then reaches none of its logs."""
        return str(self._link.pgconn.encrypt_password(password.encode(), b"", b"scram-sha-256").decode())

    def create_tables(self, doors_role: str) -> None:
        if self._link.info.server_version < _OLDEST_SERVER:
            raise VeinError("A site needs PostgreSQL 14 or later.")
        own = "schemaname NOT IN ('pg_catalog', 'information_schema')"
        if self.rows(f"SELECT 1 FROM pg_tables WHERE {own}") or self.value(
            "SELECT to_regnamespace('edge_vein')"
        ):
            raise VeinError(
                "That database is not empty. To add a door to a site, use `site invite` and `site join`."
            )
        if not self.value("SELECT rolsuper OR rolcreaterole FROM pg_roles WHERE rolname = current_user"):
            raise VeinError("Each door gets a role of its own, so the URL's user needs CREATEROLE.")
        script = Path(__file__).with_name("schema.sql").read_text()
        self.rows(script.format(doors=doors_role, doors_name=f"'{doors_role}'"), extra_seconds=30)

    def _hang_up_when_overdue(self) -> None:
        """The driver has no timeout for a server that hangs."""
        while (left := self._deadline - time.monotonic()) > 0:
            if self._closed.wait(min(left, PATIENCE_SECONDS)):  # no later query is due sooner
                return
        self._hung_up = True
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (self._psycopg.Error, OSError) as error:
            cause = str(error).strip().partition("\n")[0].removeprefix("connection failed: ").rstrip(".")
            raise SiteError(f"The site's database cannot be used: {' '.join(cause.split())}.") from None


class Unconfirmed(SiteError):
    """The link failed during a commit, so it may have happened."""


@contextmanager
def _tls(address: Address) -> Iterator[dict[str, str]]:
    if address.authority:
        with tempfile.NamedTemporaryFile("w") as file:
            print(address.authority, file=file, flush=True)
            yield {"sslmode": "verify-full", "sslrootcert": file.name}
    elif address.is_local:
        yield {"sslmode": "prefer"}
    else:
        paths = ssl.get_default_verify_paths()
        yield {"sslmode": "verify-full", "sslrootcert": paths.cafile or paths.openssl_cafile}
