"""The OpenAPI document, which SpecTree makes from the public routes' annotations and docstrings."""

from functools import cache
from typing import Any

from flask import Flask
from spectree import Response, SpecTree

from edge_vein.api.client import PREFIX
from edge_vein.api.public import ROUTES
from edge_vein.api.shapes import Problem

_PROBLEMS = {f"HTTP_{status}": Problem for status in (400, 401, 403, 404, 413, 503)}


@cache
def document() -> dict[str, Any]:
    """From an application that serves nothing, so that no command has to load the library."""
    spec = SpecTree(
        "flask",
        title="Edge Vein",
        version="1",
        mode="strict",
        validation_error_status=400,
        validation_error_model=Problem,
        naming_strategy=lambda model: model.__name__,
        nested_naming_strategy=lambda _, name: name,
        security_schemes=[{"name": "token", "data": {"type": "http", "scheme": "bearer"}}],
        security={"token": []},
    )
    app = Flask(__name__, static_folder=None)
    for route in ROUTES:
        replies = Response(**{f"HTTP_{route.status}": route.reply}, **_PROBLEMS)
        described = spec.validate(route.query, route.body, resp=replies, operation_id=route.view.__name__)
        app.add_url_rule(PREFIX + route.rule, view_func=described(route.view), methods=[route.method])
    spec.register(app)
    with app.app_context():
        return spec.spec
