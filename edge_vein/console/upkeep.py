"""Backup and restore."""

import time
from contextlib import ExitStack

from flask import Blueprint, abort, flash, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from edge_vein.console.guard import operations, scratch_file, site
from edge_vein.errors import VeinError
from edge_vein.office.archive import GOOD_PASSPHRASE_LENGTH

pages = Blueprint("upkeep", __name__)


@pages.route("/backup", methods=["GET", "POST"])
def backup() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("backup.html", least=GOOD_PASSPHRASE_LENGTH)
    passphrase = request.form["passphrase"]
    if len(passphrase.strip()) < GOOD_PASSPHRASE_LENGTH or passphrase != request.form["again"]:
        raise VeinError(f"Type the same passphrase twice, of {GOOD_PASSPHRASE_LENGTH} characters or more.")
    with ExitStack() as on_failure:
        # Whole before it is sent, so that a slow browser holds no lock on the store.
        operations().backup(file := on_failure.enter_context(scratch_file()), passphrase)
        on_failure.pop_all()
    size, name = file.tell(), f"edge-vein-{site().clock.local(time.time()):%Y-%m-%d}.backup"
    file.seek(0)
    response = send_file(file, "application/octet-stream", as_attachment=True, download_name=name)
    response.content_length = size  # so that a browser notices a download that was cut off
    return response


@pages.post("/restore")
def restore() -> ResponseReturnValue:
    try:
        file = request.files["file"].stream
    except OSError as error:
        abort(413, f"The device cannot hold that file: {error.strerror}.")
    fingers = operations().restore(file, request.form["passphrase"], "replace" in request.form)
    part = site().recognizer.sensor.part
    flash(f"Restored. {part.title()}s enrolled: {fingers}. The logins are now those in the backup.")
    return redirect(url_for("entrance.status"), 303)
