"""A running daemon, with the methods of Operations."""

import inspect
import json
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from edge_vein.capture.images import Image, read_grey
from edge_vein.errors import VeinError
from edge_vein.office.operations import Operations
from edge_vein.terminal.control.link import PATIENCE_SECONDS, exchange
from edge_vein.terminal.control.protocol import MAX_REQUEST_BYTES, Picture, pack_bundle

# These wait for a person, or take time in step with the store.
_UNHURRIED = ("backup", "change_model", "export_records", "import_people", "restore", "start_enrolment")
_TOO_LARGE = "A running daemon takes at most 11 million pixels at once. Use smaller images."


class Daemon:
    def __init__(self, state: Path) -> None:
        self._state = state

    def enroll_at_sensor(self, name: str, admin: bool, label: str, duress: bool) -> None:
        """Waits for the person: the daemon's own timeout ends it."""
        self._ask("start_enrolment", {"name": name, "admin": admin, "label": label, "duress": duress})

    def __getattr__(self, call: str) -> Callable[..., Any]:
        signature = inspect.signature(getattr(Operations, call))

        def remote(*given: object, **named: object) -> Any:
            _, *arguments = signature.bind(None, *given, **named).arguments.items()
            return TypeAdapter(signature.return_annotation).validate_python(self._ask(call, dict(arguments)))

        return remote

    def _ask(self, call: str, arguments: dict[str, Any]) -> Any:
        """The daemon may not be able to read the caller's files, so it gets no paths."""
        pictures = _pictures(arguments.pop("images", ()))
        file, bundle = arguments.pop("file", None), arguments.pop("bundle", None)
        line = json.dumps({"call": call, "arguments": arguments, "pictures": pictures}).encode()
        if len(line) >= MAX_REQUEST_BYTES:
            raise VeinError(_TOO_LARGE)
        patience = None if call in _UNHURRIED else PATIENCE_SECONDS
        if bundle is None:
            return exchange(self._state, line, file, patience)
        with tempfile.TemporaryFile() as packed:
            pack_bundle(bundle, packed)
            return exchange(self._state, line, packed, patience)


def _pictures(images: Iterable[Image]) -> list[dict[str, Any]]:
    """Stops at the limit, since a thousand large images would not fit in memory."""
    pictures, size = [], 0
    for image in images:
        grey = read_grey(image)
        if (size := size + grey.nbytes) > MAX_REQUEST_BYTES:
            raise VeinError(_TOO_LARGE)
        pictures.append(Picture.of(grey).model_dump())
    return pictures
