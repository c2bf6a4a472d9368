"""The console as a Flask application."""

import secrets

from flask import Flask, render_template
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from edge_vein.console import enrolment, entrance, guard, people, records, tuning, upkeep
from edge_vein.console.config import ConsoleConfig
from edge_vein.console.logins import Logins
from edge_vein.directory.controller import Controller
from edge_vein.errors import NotFound, VeinError


def create_app(controller: Controller, config: ConsoleConfig) -> Flask:
    app = Flask(__name__)
    app.request_class = guard.UploadRequest
    app.config.update(
        ADDRESS=str(config.listen),
        SECRET_KEY=secrets.token_bytes(),  # a restart ends every session
        SESSION_COOKIE_NAME=f"edge-vein-{config.port}",  # browsers share cookies between a host's ports
        SESSION_COOKIE_SAMESITE="Strict",
        SESSION_COOKIE_SECURE=config.tls,
    )
    app.extensions.update(controller=controller, logins=Logins(controller))
    app.before_request(guard.check_request)
    app.after_request(guard.add_headers)
    for kind in (HTTPException, OSError, VeinError):
        app.register_error_handler(kind, _problem)
    app.add_template_filter(lambda at: f"{controller.clock.local(at):%Y-%m-%d %H:%M:%S}", "site_time")
    app.add_template_global(lambda: controller.faults, "faults")
    app.context_processor(lambda: {"part": controller.sensor.part, "name_of": controller.snapshot.name})
    for pages in (entrance, people, enrolment, records, tuning, upkeep):
        app.register_blueprint(pages.pages)
    return app


def _problem(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        return render_template("problem.html", problem=error.description), error.code or 400
    return render_template("problem.html", problem=error), 404 if isinstance(
        error, NotFound
    ) else 400 if isinstance(error, VeinError) else 500
