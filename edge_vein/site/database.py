"""A connection to the site's PostgreSQL, on which nothing waits for long. Only this file uses the driver."""

import os
import socket
import ssl
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from ipaddress import ip_address
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from edge_vein.errors import SiteError, VeinError
from edge_vein.settings import read_text

PATIENCE_SECONDS = 4
_OLDEST_SERVER = 140000
_URL_PARTS = {"host", "port", "dbname", "user", "password", "sslmode", "sslrootcert"}
_EXAMPLE = "postgresql://USER:PASSWORD@HOST/DATABASE"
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


class Address(BaseModel):
    model_config = ConfigDict(frozen=True)

    host: str = ""  # a name, an address or a socket's folder
    port: str = ""
    dbname: str = ""
    user: str = ""
    password: str = Field(default="", repr=False)
    authority: str = ""  # the PEM certificates that vouch for the server. Empty for the system's.

    @classmethod
    def of(cls, url: str) -> "Address":
        psycopg = _driver()
        try:
            parts = psycopg.conninfo.conninfo_to_dict(url.strip())
        except (psycopg.Error, ValueError):  # its message could hold the password
            raise VeinError(f"That is not a database's URL. Write it as in {_EXAMPLE}") from None
        if unknown := parts.keys() - _URL_PARTS:
            raise VeinError(f"The URL cannot set {min(unknown)}. It may set {', '.join(sorted(_URL_PARTS))}.")
        mode, file = parts.pop("sslmode", "verify-full"), parts.pop("sslrootcert", "system")
        address = cls(**parts, authority="" if file == "system" else _certificates(file))
        if not (address.host and address.dbname):
            raise VeinError(f"The URL must name the host and the database, as in {_EXAMPLE}")
        if mode != "verify-full" and not address.is_local:
            raise VeinError(
                "Doors check the server's certificate anywhere but on loopback. Leave sslmode out, and "
                "name the certificate's authority with ?sslrootcert=FILE."
            )
        return address

    @property
    def is_local(self) -> bool:
        with suppress(ValueError):
            return ip_address(self.host).is_loopback
        return self.host == "localhost" or (self.host.startswith("/") and "," not in self.host)

    def as_role(self, user: str, password: str) -> "Address":
        return self.model_copy(update={"user": user, "password": password})


class Database:
    """For one thread. After a SiteError, close it and connect again."""

    def __init__(self, address: Address) -> None:
        self._psycopg = psycopg = _driver()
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

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, *_: object) -> None:
        self._link.close()
        self._socket.close()

    def fileno(self) -> int:
        return self._socket.fileno()

    def rows(self, query: str, *values: object, extra_seconds: float = 0) -> list[Any]:
        """The driver has no timeout for a server that hangs, so a timer ends the connection."""
        timer = threading.Timer(PATIENCE_SECONDS + extra_seconds, self._hang_up)
        timer.daemon = True
        timer.start()
        try:
            with self._explained():
                cursor = self._link.execute(query, values or None, binary=bool(values))
                return cursor.fetchall() if cursor.description else []
        except SiteError:
            if timer.finished.is_set():
                raise SiteError("The site's database does not answer.") from None
            raise
        finally:
            timer.cancel()

    def value(self, query: str, *values: object) -> Any:
        return next((row[0] for row in self.rows(query, *values)), None)

    @contextmanager
    def transaction(self, *, reading: bool = False) -> Iterator[None]:
        """One that only reads sees a single moment."""
        self.rows("BEGIN ISOLATION LEVEL " + ("REPEATABLE READ READ ONLY" if reading else "READ COMMITTED"))
        try:
            if reading:  # it holds up no one
                self.rows("SET LOCAL idle_in_transaction_session_timeout = '60s'")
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

    def _hang_up(self) -> None:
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


def _certificates(file: str) -> str:
    """Without any private key that the file holds, since every door gets a copy."""
    from cryptography.hazmat.primitives.serialization import Encoding
    from cryptography.x509 import load_pem_x509_certificates

    try:
        found = load_pem_x509_certificates(read_text(file).encode())
    except ValueError:
        raise VeinError(f"{file} holds no certificate in PEM format.") from None
    return "".join(each.public_bytes(Encoding.PEM).decode() for each in found)


def _driver() -> ModuleType:
    try:
        import psycopg
    except ImportError:
        raise SiteError(
            "A site needs its database driver. Install Edge Vein with the extra `site`."
        ) from None
    return psycopg
