"""What the routes read from a request."""

import io
import zlib
from collections.abc import Iterator
from typing import cast
from zipfile import BadZipFile, ZipFile

from flask import abort, g, request
from pydantic import TypeAdapter

from edge_vein.api.client import MAX_REQUEST_BYTES
from edge_vein.directory.controller import Actor
from edge_vein.errors import VeinError

NETWORK = "API"  # as the records name that way in
_TEXTS = TypeAdapter(dict[str, str])


def actor() -> Actor:
    return cast(Actor, g.actor)


def on_network() -> bool:
    return actor().via == NETWORK


def forced() -> bool:
    """Only a shell on the device may leave it without an administrator."""
    return not on_network() and flag("force")


def texts() -> dict[str, str]:
    """The body, which is a JSON object of strings."""
    return _TEXTS.validate_python(request.get_json(force=True))


def flag(name: str) -> bool:
    if (text := request.args.get(name, "false")) not in ("true", "false"):
        abort(400, f"{name} must be true or false.")
    return text == "true"


def files() -> Iterator[tuple[str, bytes]]:
    """The body is a zip file, and not paths, since the daemon may be unable to read the caller's files."""
    try:
        with ZipFile(io.BytesIO(request.get_data(cache=False))) as packed:
            if sum(member.file_size for member in packed.infolist()) > MAX_REQUEST_BYTES:
                abort(413)
            for member in packed.infolist():
                yield member.comment.decode() or member.filename, packed.read(member)
    except (BadZipFile, EOFError, NotImplementedError, RuntimeError, ValueError, zlib.error):
        raise VeinError("The files were damaged on their way to the daemon. Try again.") from None
