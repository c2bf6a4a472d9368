"""Serves the console with Cheroot, on threads of its own."""

import logging
import socket
import ssl
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cheroot.server import HTTPConnection
from cheroot.ssl.builtin import BuiltinSSLAdapter

from edge_vein.api import network
from edge_vein.api.client import PREFIX
from edge_vein.api.server import Server
from edge_vein.console.app import create_app
from edge_vein.console.certificate import fingerprint, make_certificate
from edge_vein.console.config import ConsoleConfig
from edge_vein.directory.controller import Controller
from edge_vein.errors import VeinError

CERTIFICATE_FILE = "console.pem"
log = logging.getLogger("edge-vein")


class _Tls(BuiltinSSLAdapter):
    def wrap(self, sock: socket.socket) -> tuple[ssl.SSLSocket, dict[str, str]]:
        """Cheroot shakes hands on the thread that accepts, where one silent browser would stop all others."""
        wrapped = self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)
        return wrapped, {"wsgi.url_scheme": "https", "HTTPS": "on"}


class _Connection(HTTPConnection):
    def communicate(self) -> bool:
        """Runs on a worker. Returns whether to keep the connection."""
        if isinstance(self.socket, ssl.SSLSocket) and self.socket.version() is None:
            try:
                self.socket.do_handshake()
            except OSError:  # plain HTTP, or a browser that doubts the certificate
                return False
        return bool(super().communicate())


class _Server(Server):
    ConnectionClass = _Connection
    keep_alive_conn_limit = 64  # every open page asks for news
    max_request_header_size = 32_000


@contextmanager
def serving(controller: Controller, config: ConsoleConfig, home: Path) -> Iterator[None]:
    pages, api = create_app(controller, config), network.create_app(controller)

    def app(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        return (api if environ["PATH_INFO"].startswith(f"{PREFIX}/") else pages)(environ, start_response)

    # The queue is bounded, so that a flood of connections cannot use up the door's file descriptors.
    server = _Server(
        (str(config.listen), config.port),
        app,
        16,
        request_queue_size=32,
        shutdown_timeout=1,
        accepted_queue_size=64,
    )
    if config.tls:
        server.ssl_adapter = _tls(controller, config, home)
    with server.running():
        log.info(
            "The console is on port %d of %s, with%s TLS.",
            config.port,
            config.listen,
            "out" * (not config.tls),
        )
        yield


def _tls(controller: Controller, config: ConsoleConfig, home: Path) -> _Tls:
    certificate = home / config.certificate if config.certificate else controller.state / CERTIFICATE_FILE
    if not config.certificate and not certificate.exists():
        make_certificate(certificate)
    try:
        adapter = _Tls(
            str(certificate), str(home / config.private_key if config.private_key else certificate)
        )
        log.info("The console's certificate has the SHA-256 fingerprint %s", fingerprint(certificate))
    except (OSError, ValueError) as error:
        raise VeinError(
            f"The console cannot use {certificate} and its key, which must be PEM files: {error}"
        ) from None
    return adapter
