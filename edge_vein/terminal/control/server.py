"""Answers the command line on threads of its own, so that a slow caller never delays the door."""

import json
import logging
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from select import select
from socketserver import StreamRequestHandler, ThreadingUnixStreamServer

from edge_vein.errors import EnrollmentError, VeinError
from edge_vein.recognizer import Recognizer
from edge_vein.storage import names
from edge_vein.terminal.control.protocol import MAX_REQUEST_BYTES, SOCKET_FILE, Request, socket_address
from edge_vein.terminal.enrolment import Order
from edge_vein.terminal.machine import PLACEMENTS

log = logging.getLogger("edge-vein")


@contextmanager
def serving(
    state: Path, group: str | None, recognizer: Recognizer, place_order: Callable[[Order], None]
) -> Iterator[None]:
    class Handler(StreamRequestHandler):
        timeout = 10

        def handle(self) -> None:
            with suppress(OSError):  # the caller has gone
                reply = _reply(self.rfile.readline(MAX_REQUEST_BYTES), recognizer, self.carry_out)
                self.wfile.write(json.dumps(reply).encode() + b"\n")

        def carry_out(self, order: Order) -> None:
            """An order must not outlive its caller, or whoever is at the door could take it up."""
            place_order(order)
            while not order.done.done():
                if select([self.connection], [], [], 0.05)[0] and order.done.cancel():
                    raise ConnectionAbortedError
            order.done.result()

    path = state / SOCKET_FILE
    path.unlink(missing_ok=True)
    with socket_address(state) as address, ThreadingUnixStreamServer(address, Handler, False) as server:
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


def _reply(line: bytes, recognizer: Recognizer, carry_out: Callable[[Order], None]) -> dict[str, object]:
    try:
        return {"result": _call(Request.model_validate_json(line), recognizer, carry_out)}
    except VeinError as error:
        return {"error": str(error)}
    except ValueError:
        return {"error": "The daemon cannot read that request."}


def _call(request: Request, recognizer: Recognizer, carry_out: Callable[[Order], None]) -> object:
    images = [picture.grey() for picture in request.pictures]
    if request.call in ("enroll", "enroll_at_sensor", "remove"):
        log.info("command line: %s %r", request.call, request.name[: names.MAX_NAME_LENGTH])
    match request.call, images:
        case "enroll", _:
            return recognizer.enroll(request.name, images, admin=request.admin)
        case "enroll_at_sensor", []:
            order = Order(names.checked(request.name), request.admin)
            if order.name in recognizer.identities():
                raise EnrollmentError(f"{order.name} is already enrolled. Choose another name.")
            carry_out(order)
            return PLACEMENTS
        case "identify", [image]:
            return asdict(recognizer.identify(image))
        case "verify", [image]:
            return asdict(recognizer.verify(request.name, image))
        case "remove", []:
            recognizer.remove(request.name)
            return None
        case "identities", []:
            return recognizer.identities()
        case "administrators", []:
            return recognizer.administrators()
    raise VeinError(f"{request.call} cannot take {len(images)} images.")
