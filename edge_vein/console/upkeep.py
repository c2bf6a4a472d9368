"""Backup and restore."""

import shutil
import time
from contextlib import ExitStack

from flask import Blueprint, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from edge_vein.console import forms
from edge_vein.console.guard import actor, controller, scratch_file
from edge_vein.directory.operations import backups, records
from edge_vein.errors import VeinError
from edge_vein.records.record import Kind
from edge_vein.storage.archive import GOOD_PASSPHRASE_LENGTH

pages = Blueprint("upkeep", __name__)


@pages.route("/backup", methods=["GET", "POST"])
def backup() -> ResponseReturnValue:
    if request.method != "POST":
        made = records.latest(actor(), 1, Kind.BACKUP)
        return render_template("backup.html", least=GOOD_PASSPHRASE_LENGTH, made=made)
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
    """Leads to what would change. The upload is kept until it is confirmed, or another comes."""
    upload, passphrase = request.files["file"].stream, request.form["passphrase"]
    plan = backups.preview(actor(), upload, passphrase)
    upload.seek(0)
    shutil.copyfileobj(upload, copy := scratch_file())
    return forms.done("", url_for(".preview", key=forms.keep((copy, passphrase, plan))))


@pages.get("/restore/<key>")
def preview(key: str) -> str:
    return render_template("restore.html", plan=forms.kept(key)[2], key=key)


@pages.post("/restore/<key>")
def confirm_restore(key: str) -> ResponseReturnValue:
    file, passphrase, previewed = forms.kept(key, take=True)
    replace = "replace" in request.form
    with file:
        file.seek(0)
        listed = set(previewed.objections)  # replacing is agreed only for these
        if replace and set(backups.preview(actor(), file, passphrase).objections) - listed:
            raise VeinError(
                "Nothing was restored, since people have changed meanwhile. Choose the file again."
            )
        file.seek(0)
        plan = backups.restore(actor(), file, passphrase, replace)
    part = controller().sensor.part
    said = f"Restored the backup of {plan.made}. {part.title()}s enrolled: {plan.fingers}."
    return forms.done(f"{said} The logins are now those in the backup.", url_for("door.status"))
