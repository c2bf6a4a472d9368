"""The caller's end of the socket: one JSON request and one JSON reply for each connection, each on a line."""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from edge_vein.errors import VeinError

SOCKET_FILE = "control.sock"
PATIENCE_SECONDS = 60


def is_running(state: Path) -> bool:
    try:
        _connect(state).close()
    except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
        return False
    return True


def exchange(
    state: Path, request: bytes, file: IO[bytes] | None = None, patience: float | None = PATIENCE_SECONDS
) -> Any:
    descriptors = [file.fileno()] if file else []
    with _connect(state) as link, link.makefile("rb") as replies:
        link.settimeout(patience)
        try:
            socket.send_fds(link, [request[:1]], descriptors)
            link.sendall(request[1:] + b"\n")
            reply = json.loads(replies.readline())
        except (OSError, ValueError):
            raise VeinError("The daemon stopped answering. Check with: edge-vein users") from None
    if "error" in reply:
        raise VeinError(reply["error"])
    return reply["result"]


@contextmanager
def socket_address(state: Path) -> Iterator[str]:
    """Through an open folder, since an address holds only 107 bytes and a path can be longer."""
    folder = os.open(state, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{SOCKET_FILE}"
    finally:
        os.close(folder)


def _connect(state: Path) -> socket.socket:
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
