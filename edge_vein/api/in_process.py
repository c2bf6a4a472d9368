"""Serves the routes with no socket, for a command that runs with no daemon."""

from collections.abc import Iterator
from contextlib import contextmanager

from edge_vein.api.app import create_app
from edge_vein.api.client import Client, Reply, Request
from edge_vein.directory.controller import Controller


def to_controller(controller: Controller) -> Client:
    caller = create_app(controller).test_client()

    @contextmanager
    def send(request: Request) -> Iterator[Reply]:
        method, url, headers, body = request
        with caller.open(url, method=method, headers=headers, input_stream=body) as reply:
            yield Reply(reply.status_code, reply.headers, reply.iter_encoded())

    return Client(send)
