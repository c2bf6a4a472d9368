"""The public routes as the console's port serves them: only to the bearer of a token."""

from flask import Flask, Response, abort, g, request
from flask.typing import ResponseReturnValue

from edge_vein.api.app import public_app
from edge_vein.api.client import PREFIX
from edge_vein.api.requests import NETWORK
from edge_vein.directory.controller import Actor, Controller
from edge_vein.directory.operations import tokens

_MAX_REQUEST_BYTES = 64_000


def create_app(controller: Controller) -> Flask:
    app = public_app()
    app.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST_BYTES
    app.url_map.merge_slashes = False

    @app.before_request
    def authorise() -> ResponseReturnValue | None:
        # First, since only this status makes the server hang up without reading the body.
        if (request.content_length or 0) > _MAX_REQUEST_BYTES:
            abort(413)
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if not (scheme.lower() == "bearer" and (found := tokens.bearer(controller, secret.strip()))):
            cause = "Send a token that has not been revoked, as in: Authorization: Bearer ev_1234"
            return {"error": cause}, 401, {"WWW-Authenticate": "Bearer"}
        person, token = found
        if token.read_only and request.method not in ("GET", "HEAD"):
            return {"error": "That token may only read."}, 403
        g.actor = Actor(controller, NETWORK, person.id)
        return None

    @app.after_request
    def private(response: Response) -> Response:
        response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
        return response

    @app.get(f"{PREFIX}/openapi.json")
    def openapi() -> ResponseReturnValue:
        from edge_vein.api.openapi import document

        return document()

    return app
