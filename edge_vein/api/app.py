"""The routes as a Flask application. It has no login: the socket's permissions decide who may call it."""

from collections.abc import Callable

from flask import Flask, g
from flask.typing import ResponseReturnValue
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException
from werkzeug.routing import Rule

from edge_vein.api import door, fingers, people, public, rules, sensor, site
from edge_vein.api.client import MAX_REQUEST_BYTES, PREFIX
from edge_vein.directory.controller import Actor, Controller
from edge_vein.errors import NotFound, StoreError, VeinError, cause_of
from edge_vein.settings import explain

VIA = "command line"


class _QuickRule(Rule):
    """Werkzeug compiles each route's builder of URLs at once, which takes a fifth of a command's time."""

    def _compile_builder(self, append_unknown: bool = True) -> Callable[..., tuple[str, str]]:
        return lambda *given, **values: Rule._compile_builder(self, append_unknown)(*given, **values)


def create_app(controller: Controller) -> Flask:
    app = public_app()
    app.config.update(MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES, PROPAGATE_EXCEPTIONS=not controller.running)
    app.before_request(lambda: setattr(g, "actor", Actor(controller, VIA)))
    for module in (door, fingers, people, rules, sensor, site):
        app.register_blueprint(module.routes, url_prefix=PREFIX)
    return app


def public_app() -> Flask:
    """With only the routes that are marked public, which never give out veins."""
    app = Flask(__name__, static_folder=None)
    app.url_rule_class = _QuickRule
    app.json.sort_keys = False  # type: ignore[attr-defined]
    for kind in (HTTPException, OSError, RecursionError, ValidationError, VeinError):
        app.register_error_handler(kind, _problem)
    app.register_blueprint(public.routes, url_prefix=PREFIX)
    return app


def _problem(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        allowed = [header for header in error.get_headers() if header[0] == "Allow"]
        return {"error": f"That request cannot be read. {error.description}"}, error.code or 400, allowed
    if isinstance(error, ValidationError | RecursionError):
        cause = explain(error) if isinstance(error, ValidationError) else "It is nested too deeply."
        return {"error": f"That request cannot be read. {cause}"}, 400
    status = 404 if isinstance(error, NotFound) else 503 if isinstance(error, StoreError | OSError) else 400
    return {"error": cause_of(error)}, status
