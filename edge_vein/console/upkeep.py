"""Backup and restore."""

import secrets
import shutil
import time
from contextlib import ExitStack

from flask import (
    Blueprint,
    abort,
    current_app,
    render_template,
    request,
    send_file,
    session,
    url_for,
)
from flask.typing import ResponseReturnValue

from edge_vein.console import forms
from edge_vein.console.guard import actor, controller, scratch_file
from edge_vein.directory.operations import backups
from edge_vein.errors import VeinError
from edge_vein.storage.archive import GOOD_PASSPHRASE_LENGTH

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
        file = on_failure.enter_context(scratch_file())
        file.writelines(backups.backup(actor(), passphrase))
        on_failure.pop_all()
    size, name = file.tell(), f"edge-vein-{controller().clock.local(time.time()):%Y-%m-%d}.backup"
    file.seek(0)
    response = send_file(file, "application/octet-stream", as_attachment=True, download_name=name)
    response.content_length = size  # so that a browser notices a download that was cut off
    return response


@pages.post("/restore")
def restore() -> ResponseReturnValue:
    """Shows what would change. The upload is kept until it is confirmed, or another comes."""
    key = secrets.token_urlsafe(8)
    try:
        upload, passphrase = request.files["file"].stream, request.form["passphrase"]
        plan = backups.preview(actor(), upload, passphrase)
        upload.seek(0)
        shutil.copyfileobj(upload, kept := scratch_file())
    except OSError as error:
        abort(413, f"The device cannot hold that file: {error.strerror}.")
    current_app.extensions["restore"] = {(session["token"], key): (kept, passphrase)}
    return render_template("restore.html", plan=plan, key=key)


@pages.post("/restore/<key>")
def confirm_restore(key: str) -> ResponseReturnValue:
    if not (waiting := current_app.extensions.get("restore", {}).pop((session["token"], key), None)):
        abort(404, "That restore is over. Choose the file again.")
    file, passphrase = waiting
    with file:
        file.seek(0)
        plan = backups.restore(actor(), file, passphrase, "replace" in request.form)
    part = controller().sensor.part
    said = f"Restored. {part.title()}s enrolled: {plan.fingers}. The logins are now those in the backup."
    return forms.done(said, url_for("door.status"))
