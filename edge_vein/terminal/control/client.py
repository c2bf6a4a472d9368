"""A running daemon, with the methods of a Recognizer."""

import json
import socket
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edge_vein.capture.images import Image, read_grey
from edge_vein.errors import VeinError
from edge_vein.imaging.reasons import Reason
from edge_vein.matching.gallery import Decision
from edge_vein.terminal.control.protocol import MAX_REQUEST_BYTES, Picture, Request, socket_address

_PATIENCE_SECONDS = 30


class Daemon:
    def __init__(self, state: Path) -> None:
        self._state = state

    def is_running(self) -> bool:
        try:
            self._connect().close()
        except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
            return False
        return True

    def enroll(self, name: str, images: Sequence[Image], *, admin: bool = False) -> int:
        return int(self._ask(Request(call="enroll", name=name, admin=admin, pictures=_pictures(*images))))

    def enroll_at_sensor(self, name: str, *, admin: bool = False) -> None:
        """Waits for the person: the daemon's own timeout ends it."""
        self._ask(Request(call="enroll_at_sensor", name=name, admin=admin), patience=None)

    def identify(self, image: Image) -> Decision:
        return _decision(self._ask(Request(call="identify", pictures=_pictures(image))))

    def verify(self, name: str, image: Image) -> Decision:
        return _decision(self._ask(Request(call="verify", name=name, pictures=_pictures(image))))

    def remove(self, name: str) -> None:
        self._ask(Request(call="remove", name=name))

    def identities(self) -> list[str]:
        return list(self._ask(Request(call="identities")))

    def administrators(self) -> list[str]:
        return list(self._ask(Request(call="administrators")))

    def _ask(self, request: Request, patience: float | None = _PATIENCE_SECONDS) -> Any:
        line = json.dumps(request.model_dump()).encode() + b"\n"
        if len(line) > MAX_REQUEST_BYTES:
            raise VeinError("A running daemon takes at most 11 million pixels at once. Use smaller images.")
        with self._connect() as link, link.makefile("rb") as replies:
            link.settimeout(patience)
            try:
                link.sendall(line)
                reply = json.loads(replies.readline())
            except (OSError, ValueError):
                raise VeinError("The daemon stopped answering. Check with: edge-vein users") from None
        if "error" in reply:
            raise VeinError(reply["error"])
        return reply["result"]

    def _connect(self) -> socket.socket:
        link = socket.socket(socket.AF_UNIX)
        try:
            with socket_address(self._state) as address:
                link.connect(address)
        except OSError as error:
            link.close()
            if isinstance(error, PermissionError):
                raise VeinError(f"Only root and the administrators' group may use {self._state}.") from None
            raise
        return link


def _pictures(*images: Image) -> tuple[Picture, ...]:
    return tuple(Picture.of(read_grey(image)) for image in images)


def _decision(fields: dict[str, Any]) -> Decision:
    return Decision(**{**fields, "reason": Reason(fields["reason"])})
