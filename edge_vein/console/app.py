"""The console as a Flask application."""

import secrets
import time
from datetime import datetime

from flask import Flask, g, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from edge_vein.console import (
    door,
    enrolment,
    entrance,
    forms,
    guard,
    imports,
    people,
    person_access,
    records,
    rules,
    site,
    tuning,
    upkeep,
)
from edge_vein.console.config import ConsoleConfig
from edge_vein.console.logins import Logins
from edge_vein.console.menu import MENU
from edge_vein.directory.controller import Controller
from edge_vein.directory.operations import alarms
from edge_vein.errors import NotFound, VeinError, cause_of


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
    forms.install(app)
    _equip_templates(app, controller)
    for pages in (
        entrance,
        door,
        people,
        person_access,
        imports,
        rules,
        enrolment,
        records,
        upkeep,
        tuning,
        site,
    ):
        app.register_blueprint(pages.pages)
    return app


def _equip_templates(app: Flask, controller: Controller) -> None:
    def moment(at: float | str) -> str:
        """With its day, unless that is today."""
        local = datetime.fromisoformat(at) if isinstance(at, str) else controller.clock.local(at)
        today = local.date() == controller.clock.local(time.time()).date()
        return f"{local:%H:%M:%S}" if today else f"{local:%Y-%m-%d %H:%M}"

    app.jinja_env.filters.update(
        moment=moment, site_time=lambda at: f"{controller.clock.local(at):%Y-%m-%d %H:%M:%S}"
    )
    app.jinja_env.tests.update(in_section=lambda endpoint, section: endpoint.partition(".")[0] == section)
    app.jinja_env.globals.update(
        alarms=lambda: alarms.standing(controller),
        alarms_are_sent=controller.alarms.has_channel,
        clock=time.monotonic,
        faults=lambda: controller.faults,
        has_lock=controller.has_sensor,
        keeps_records=lambda: controller.keeps_records,
        lockdown=lambda: controller.snapshot.lockdown,
        menu=MENU,
    )
    app.context_processor(lambda: {"part": controller.sensor.part, "name_of": controller.snapshot.name})


def _problem(error: Exception) -> ResponseReturnValue:
    if isinstance(error, HTTPException):
        return render_template("problem.html", problem=error.description), error.code or 400
    if g.get("administrator") and (outcome := forms.failed(cause_of(error))):
        return forms.show(outcome)
    status = 404 if isinstance(error, NotFound) else 400 if isinstance(error, VeinError) else 500
    # A form's page can be gone too, and the form's own error then says more.
    said = request.method == "GET" and forms.outcome().problem
    return render_template("problem.html", problem="" if said else cause_of(error)), status
