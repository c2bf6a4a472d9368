"""Where a site's database is, as whom a door logs in, and who vouches for the server."""

import re
from contextlib import suppress
from ipaddress import ip_address
from types import ModuleType

from pydantic import BaseModel, ConfigDict, Field

from edge_vein.errors import SiteError, VeinError
from edge_vein.settings import read_text

_URL_PARTS = {"host", "port", "dbname", "user", "password", "sslmode", "sslrootcert"}
_USER_AND_SERVER = re.compile(r"\w+://([^@/]*@)?[^@?]*(\?[^@]*)?$")
_EXAMPLE = "postgresql://USER:PASSWORD@HOST/DATABASE"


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
        psycopg = driver()
        if "://" in url and not _USER_AND_SERVER.match(url.strip()):  # or part of it would pass for a host
            raise VeinError("In the URL's password, write @ as %40, / as %2F and % as %25.")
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


def driver() -> ModuleType:
    try:
        import psycopg
    except ImportError:
        raise SiteError(
            "A site needs its database driver. Install Edge Vein with the extra `site`."
        ) from None
    return psycopg


def _certificates(file: str) -> str:
    """Without any private key that the file holds, since every door gets a copy."""
    from cryptography.hazmat.primitives.serialization import Encoding
    from cryptography.x509 import load_pem_x509_certificates

    try:
        found = load_pem_x509_certificates(read_text(file).encode())
    except ValueError:
        raise VeinError(f"{file} holds no certificate in PEM format.") from None
    return "".join(each.public_bytes(Encoding.PEM).decode() for each in found)
