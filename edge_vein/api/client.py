"""Calls the routes. It imports nothing heavy, so that a command to a running daemon starts at once."""

import io
import json
import os
import socket
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import partial
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import IO, Any, NamedTuple
from urllib.parse import quote, urlencode
from zipfile import ZipFile, ZipInfo

from edge_vein.errors import VeinError

PREFIX = "/api/v1"
SOCKET_FILE = "control.sock"
PASSPHRASE_HEADER = "Passphrase"  # percent-encoded
MAX_REQUEST_BYTES = 500_000_000  # but for a backup
_PATIENCE_SECONDS = 60
# Their time grows with the store.
_UNHURRIED = ("backup", "join", "site", "model", "people.csv", "records.csv", "restore")
_CHUNK_BYTES = 2**18


class Request(NamedTuple):
    method: str
    url: str
    headers: dict[str, str]
    body: IO[bytes]


class Reply(NamedTuple):
    status: int
    headers: Any
    chunks: Iterable[bytes]


class Client:
    """Keyword arguments go in the query. Errors are raised as VeinError."""

    def __init__(self, send: Callable[[Request], AbstractContextManager[Reply]]) -> None:
        self._send = send

    def call(self, method: str, path: str, body: object = b"", **query: object) -> Any:
        """`body` is bytes, a file, or something to send as JSON."""
        self.download(method, path, reply := io.BytesIO(), body, **query)
        return json.loads(reply.getvalue())

    def download(
        self,
        method: str,
        path: str,
        file: IO[bytes],
        body: object = b"",
        passphrase: object = "",
        **query: object,
    ) -> Mapping[str, str]:
        """Returns the reply's headers."""
        given = {
            key: str(value).lower() if isinstance(value, bool) else value for key, value in query.items()
        }
        try:
            url = f"{PREFIX}/{path}?{urlencode(given)}"
            if not isinstance(body, bytes | io.IOBase):
                body = json.dumps(body, ensure_ascii=False).encode()
        except UnicodeEncodeError:
            raise VeinError("Some of that is not UTF-8 text. Check the terminal's encoding.") from None
        source: Any = io.BytesIO(body) if isinstance(body, bytes) else body
        headers = {
            "Content-Length": str(source.seek(0, os.SEEK_END)),
            PASSPHRASE_HEADER: quote(str(passphrase)),
        }
        source.seek(0)
        with self._send(Request(method, url, headers, source)) as reply:
            if reply.status >= 400:
                raise VeinError(_cause(b"".join(reply.chunks)))
            for chunk in reply.chunks:
                file.write(chunk)
            return dict(reply.headers)


def to_daemon(state: Path) -> Client:
    return Client(partial(_over_socket, state))


def is_running(state: Path) -> bool:
    try:
        connect(state).close()
    except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
        return False
    return True


def zipped(files: Iterable[tuple[str, bytes]]) -> IO[bytes]:
    """A name goes in a comment, since it can be any path, and can come twice."""
    with ZipFile(body := io.BytesIO(), "w") as packed:
        for number, (name, data) in enumerate(files):
            if body.tell() + len(data) > MAX_REQUEST_BYTES - 10**6:
                raise VeinError(f"Those files are more than {MAX_REQUEST_BYTES // 10**6} MB. Give fewer.")
            member = ZipInfo(str(number))
            member.comment = name.encode(errors="replace")
            packed.writestr(member, data)
    return body


@contextmanager
def socket_address(state: Path) -> Iterator[str]:
    """Through an open folder, since an address holds only 107 bytes and a path can be longer."""
    folder = os.open(state, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{SOCKET_FILE}"
    finally:
        os.close(folder)


def connect(state: Path) -> socket.socket:
    link = socket.socket(socket.AF_UNIX)
    try:
        with socket_address(state) as address:
            link.connect(address)
    except OSError as error:
        link.close()
        if isinstance(error, PermissionError):
            raise VeinError(f"Only root and the administrators' group may use {state}.") from None
        raise
    return link


@contextmanager
def _over_socket(state: Path, request: Request) -> Iterator[Reply]:
    def chunks(read: Callable[[int], bytes]) -> Iterator[bytes]:
        with _while_answering():
            yield from iter(partial(read, _CHUNK_BYTES), b"")

    with closing(HTTPConnection("localhost", blocksize=_CHUNK_BYTES)) as link:
        link.sock = connect(state)
        unhurried = request.url.partition("?")[0].rpartition("/")[2] in _UNHURRIED
        link.sock.settimeout(None if unhurried else _PATIENCE_SECONDS)
        with _while_answering():
            with suppress(BrokenPipeError):  # it may have refused before it had read everything
                link.request(request.method, request.url, request.body, request.headers)
            reply = link.getresponse()
            whole = None if reply.chunked else reply.read()
        yield Reply(reply.status, reply.headers, chunks(reply.read) if whole is None else [whole])


@contextmanager
def _while_answering() -> Iterator[None]:
    try:
        yield
    except (OSError, HTTPException):
        raise VeinError(
            "The daemon stopped answering. Its log may say why. Check with: edge-vein status"
        ) from None


def _cause(reply: bytes) -> str:
    try:
        return str(json.loads(reply)["error"])
    except (KeyError, TypeError, ValueError):
        return "The daemon could not do that. Its log may say why."
