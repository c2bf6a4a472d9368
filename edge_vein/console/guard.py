"""What every request passes through: its size, its origin and its login."""

import json
from dataclasses import asdict
from tempfile import SpooledTemporaryFile
from typing import IO, cast
from urllib.parse import urlsplit

from flask import Request, abort, current_app, g, render_template, request, session
from flask.typing import ResponseReturnValue
from werkzeug import Response

from edge_vein.console import forms
from edge_vein.console.logins import VIA, Logins
from edge_vein.directory.controller import Actor, Controller
from edge_vein.directory.spreadsheet import MAX_CSV_BYTES
from edge_vein.site.invitation import LONGEST
from edge_vein.site.operations import confirmation

MAX_FORM_BYTES = 64_000
MAX_BACKUP_BYTES = 4_000_000_000
_UPLOADS = {"imports.upload": MAX_CSV_BYTES, "upkeep.restore": MAX_BACKUP_BYTES, "site.join": LONGEST}
_OPEN = ("static", "entrance.login", "entrance.logout")
_UNATTENDED = ("door.live",)  # what a page asks for by itself keeps no login alive
_IN_MEMORY_BYTES = 64_000_000  # a few hundred people, so that their backup needs no room on the disk
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def controller() -> Controller:
    return cast(Controller, current_app.extensions["controller"])


def logins() -> Logins:
    return cast(Logins, current_app.extensions["logins"])


def actor() -> Actor:
    return Actor(controller(), VIA, g.administrator)


def with_confirmation(said: str) -> str:
    """In a site, it adds which doors have the change."""
    return f"{said} {confirmation(actor())}".strip()


def scratch_file() -> IO[bytes]:
    """In the state folder, since the service's own temporary folder is in memory."""
    return SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(controller().state))


class UploadRequest(Request):
    def _get_file_stream(self, *_: object, **__: object) -> IO[bytes]:
        return scratch_file()


def check_request() -> ResponseReturnValue | None:
    g.administrator = logins().administrator(session.get("token", ""), request.endpoint not in _UNATTENDED)
    trusted = _from_this_console()
    # First, since only this status makes the server hang up without reading the body.
    limit = MAX_FORM_BYTES + (_UPLOADS.get(request.endpoint or "", 0) if g.administrator and trusted else 0)
    if (request.content_length or 0) > limit or "Transfer-Encoding" in request.headers:
        if g.administrator:
            abort(413, f"That is too large. The most is {limit:,} bytes.")
        ended = "Your login has ended, so nothing was done. Log in, and choose the file again."
        page = (request.referrer or "").removeprefix(request.host_url[:-1])
        return render_template("login.html", ended=ended, next=forms.local(page)), 413
    if not trusted:
        abort(403, "That request came from another site.")
    try:
        forms.read()
    except OSError as error:
        abort(413, f"The device cannot hold that file: {error.strerror}.")
    if request.endpoint in _OPEN:
        return None
    # Before the login is checked, since what the first post did may have ended it.
    if "token" in session and (answer := forms.repeated()):
        return answer
    return None if g.administrator else (_login_page(), 401)


def _login_page() -> str:
    """It carries what was typed, and leads back to the page."""
    unsent = forms.failed("")
    ended = "token" in session and (forms.notice() or "Your login has ended.")
    draft = json.dumps(asdict(unsent)) if unsent else ""
    return render_template("login.html", next=forms.this_page(), draft=draft, ended=ended)


def add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _from_this_console() -> bool:
    """Browsers name the origin of every POST. Another port of this host is another origin too."""
    if not request.is_secure and not _is_this_machine(request.host):
        return False
    if (origin := request.headers.get("Origin")) or request.method not in ("GET", "HEAD"):
        return origin == f"{request.scheme}://{request.host}"
    own = request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
    # A link from elsewhere may lead to a page, but not to a download.
    return own or (request.headers.get("Sec-Fetch-Dest") == "document" and "." not in request.path)


def _is_this_machine(host: str) -> bool:
    """Any other name that leads to loopback belongs to a site that wants to pass as this one."""
    try:
        return urlsplit(f"//{host}").hostname in (
            "localhost",
            "127.0.0.1",
            "::1",
            current_app.config["ADDRESS"],
        )
    except ValueError:
        return False
