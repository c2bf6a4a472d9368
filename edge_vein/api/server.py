"""Serves HTTP with Cheroot, on threads of its own, so that a slow caller never delays the door."""

import logging
import shutil
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cheroot import wsgi

from edge_vein.api.app import create_app
from edge_vein.api.client import SOCKET_FILE, socket_address
from edge_vein.directory.controller import Controller
from edge_vein.errors import VeinError

_STOP_SECONDS = 2
log = logging.getLogger("edge-vein")


class Server(wsgi.Server):
    def error_log(self, msg: str = "", level: int = logging.INFO, traceback: bool = False) -> None:
        log.debug("http: %s", msg)  # the default writes to stderr, for each dropped connection

    @contextmanager
    def running(self) -> Iterator[None]:
        # Its threads are daemons only if their starter is, and a slow caller must not delay a restart.
        listening: Future[None] = Future()
        threading.Thread(target=self._run, args=(listening,), name="http", daemon=True).start()
        listening.result()
        try:
            yield
        finally:
            stopping = threading.Thread(target=self.stop, daemon=True)
            stopping.start()
            stopping.join(_STOP_SECONDS)

    def _run(self, listening: Future[None]) -> None:
        try:
            self.prepare()
        except Exception as error:
            listening.set_exception(error)
        else:
            listening.set_result(None)
            self.serve()


class _SocketServer(Server):
    bound: socket.socket

    def bind_unix_socket(self, bind_addr: object) -> socket.socket:
        """Cheroot's own would open the socket to every user."""
        self.socket = self.bound
        return self.bound


@contextmanager
def serving_socket(controller: Controller, group: str | None) -> Iterator[None]:
    path = controller.state / SOCKET_FILE
    path.unlink(missing_ok=True)
    server = _SocketServer(
        str(path), create_app(controller), 8, request_queue_size=64, timeout=30, shutdown_timeout=1
    )
    with ExitStack() as serving, socket.socket(socket.AF_UNIX) as server.bound:
        with socket_address(controller.state) as address:
            server.bound.bind(address)
        try:
            _restrict(path, group)  # before anyone can connect
            serving.enter_context(server.running())
            yield
        finally:
            path.unlink(missing_ok=True)
            serving.close()


def _restrict(path: Path, group: str | None) -> None:
    path.chmod(0o600)
    if group:
        try:
            shutil.chown(path, group=group)
        except (LookupError, PermissionError):
            raise VeinError(f"admin_group is {group!r}. Create that group and add this user to it.") from None
        path.chmod(0o660)
