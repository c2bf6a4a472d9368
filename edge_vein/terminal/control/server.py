"""Answers the command line on threads of its own, so that a slow caller never delays the door."""

import inspect
import json
import os
import shutil
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from select import select
from socketserver import StreamRequestHandler, ThreadingUnixStreamServer
from typing import IO

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from edge_vein.errors import VeinError, cause_of
from edge_vein.office.operations import Operations
from edge_vein.office.requests import Enrolment
from edge_vein.office.site import Site
from edge_vein.terminal.control.link import SOCKET_FILE, socket_address
from edge_vein.terminal.control.protocol import MAX_REQUEST_BYTES, Request, unpack_bundle

VIA = "command line"
_READS_ITS_FILE = ("change_model", "import_people", "restore")
_NOT_JSON = {"images", "file", "bundle"}


@contextmanager
def serving(site: Site, group: str | None) -> Iterator[None]:
    class Handler(StreamRequestHandler):
        timeout = 10

        def handle(self) -> None:
            with suppress(OSError), ExitStack() as received:  # the caller has gone
                start, descriptors, _, _ = socket.recv_fds(self.connection, 1, 1)
                for descriptor in descriptors:
                    received.callback(os.close, descriptor)
                line = start + self.rfile.readline(MAX_REQUEST_BYTES)
                reply = _reply(Operations(site, VIA), line, descriptors, self.connection)
                self.wfile.write(json.dumps(reply).encode() + b"\n")

    path = site.state / SOCKET_FILE
    path.unlink(missing_ok=True)
    with socket_address(site.state) as address, ThreadingUnixStreamServer(address, Handler, False) as server:
        server.daemon_threads = True
        server.server_bind()
        _restrict(path, group)  # before anyone can connect
        server.server_activate()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            path.unlink(missing_ok=True)
            server.shutdown()


def _restrict(path: Path, group: str | None) -> None:
    path.chmod(0o600)
    if group:
        try:
            shutil.chown(path, group=group)
        except (LookupError, PermissionError):
            raise VeinError(f"admin_group is {group!r}. Create that group and add this user to it.") from None
        path.chmod(0o660)


def _reply(operations: Operations, line: bytes, descriptors: list[int], caller: socket.socket) -> object:
    try:
        request = Request.model_validate_json(line)
        mode = "rb" if request.call in _READS_ITS_FILE else "wb"
        with ExitStack() as opened:
            file = (
                opened.enter_context(os.fdopen(descriptors[0], mode, closefd=False)) if descriptors else None
            )
            result = _call(operations, request, file)
        if isinstance(result, Enrolment):
            _await(result, caller)
            result = None
        return {"result": to_jsonable_python(result)}
    except (VeinError, OSError) as error:
        return {"error": cause_of(error)}
    except (KeyError, TypeError, ValueError):
        return {"error": "The daemon cannot read that request."}


def _call(operations: Operations, request: Request, file: IO[bytes] | None) -> object:
    operation = getattr(operations, request.call)
    types = {name: each.annotation for name, each in inspect.signature(operation).parameters.items()}
    if request.arguments.keys() & _NOT_JSON:
        raise ValueError
    arguments = {
        key: TypeAdapter(types[key]).validate_python(value) for key, value in request.arguments.items()
    }
    if "images" in types:
        arguments["images"] = [picture.grey() for picture in request.pictures]
    if "bundle" in types:
        arguments["bundle"] = file and unpack_bundle(file)
    elif file:
        arguments["file"] = file
    return operation(**arguments)


def _await(enrolment: Enrolment, caller: socket.socket) -> None:
    while not enrolment.done.done():
        if select([caller], [], [], 0.05)[0]:  # it has hung up
            enrolment.abandon()
            return
    enrolment.done.result()
