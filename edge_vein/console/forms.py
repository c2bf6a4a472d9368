"""What every form goes through, so that it acts once, says what it did, and keeps what was typed.

A page makes its form with the macros of form.html. The view returns `done(...)` or raises VeinError.
Either way the browser is sent on to a page, so that Reload and Back never post again.
"""

import json
import re
import secrets
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, TypeVar, cast

from flask import Flask, current_app, g, redirect, request, session
from werkzeug import Response
from werkzeug.urls import iri_to_uri

from edge_vein.errors import NotFound, VeinError

_REMEMBERED = 200
_T = TypeVar("_T")


@dataclass(frozen=True)
class Outcome:
    """What the next page says."""

    page: str
    notice: str = ""
    problem: str = ""
    form: str = ""  # the action of the form that gets `typed` back
    typed: Mapping[str, list[str]] = field(default_factory=dict)


class _Memory:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.posts: dict[str, Future[Outcome | None]] = {}
        self.outcomes: dict[str, Outcome] = {}
        self.kept: dict[str, tuple[str, str, Any]] = {}  # by blueprint: the login, the key and the value


def install(app: Flask) -> None:
    app.extensions["forms"] = _Memory()
    app.teardown_request(_finish)
    app.jinja_env.globals.update(
        begin_form=_begin_form,
        new_token=secrets.token_urlsafe,
        outcome=outcome,
        this_page=this_page,
        typed=_typed,
        was=_was,
    )


def read() -> None:
    """Until this is called, no page reads the request's body, so one that is refused stays unread."""
    g.posted = request.form


def done(text: str, page: str | None = None) -> Response:
    """Goes to `page`, or back to the form's own, which shows the text."""
    return answer(Outcome(page or this_page(), text))


def answer(result: Outcome) -> Response:
    """For a post that has acted, so that a repeat of it must not."""
    g.done = result
    return show(result)


def failed(problem: str) -> Outcome | None:
    """The way back to the form with what was typed. None unless a page's form was posted."""
    if "_once" not in g.get("posted", ()):
        return None
    hidden = {*request.form.getlist("_secret"), "_secret", "_once", "_page", "_form", g.get("clash")}
    typed = {name: values for name, values in request.form.lists() if name not in hidden}
    return Outcome(this_page(), problem=problem, form=request.form.get("_form", ""), typed=typed)


def show(result: Outcome) -> Response:
    session["outcome"] = key = secrets.token_urlsafe(8)
    _remember(_memory().outcomes, key, result)
    return redirect(result.page, 303)


def repeated() -> Response | None:
    """A post that has been made before gets the first one's answer, and waits for it if need be."""
    if "_once" not in g.posted:
        return None
    files = [(name, file.filename) for name, file in request.files.items(multi=True)]
    fields = [field for field in request.form.lists() if field[0] != "asked_at"]
    post = [session.get("token"), request.full_path, fields, files]
    key, own = sha256(json.dumps(post).encode()).hexdigest(), Future[Outcome | None]()
    while (first := _remember(_memory().posts, key, own)) is not own:
        if result := first.result():
            return show(result)
    g.post = key, own
    return None


def edits(stored: Mapping[str, str]) -> dict[str, str]:
    """The fields that were edited, so that a page left open undoes no one else's change."""
    form = request.form
    edited = {key: form[key] for key in stored if key in form and form[key] != form.get(f"was_{key}")}
    for key, text in edited.items():
        if stored[key] not in (text, form.get(f"was_{key}", stored[key])):
            g.clash = f"was_{key}"  # now that they are told, the form forgets what it was
            raise VeinError(
                f"Nothing was saved: since you opened this page, someone changed {key.replace('_', ' ')} "
                f"to {stored[key] or 'none'}. To put yours in its place, save again."
            )
    return edited


def keep(value: object) -> str:
    """Holds an upload while its preview is read, until the same pages keep another. Returns its key."""
    key = secrets.token_urlsafe(8)
    _memory().kept[request.blueprint or ""] = session["token"], key, value
    return key


def kept(key: str, *, take: bool = False) -> Any:
    memory, blueprint = _memory(), request.blueprint or ""
    with memory.lock:
        held = memory.kept.get(blueprint)
        if not held or held[:2] != (session["token"], key):
            raise NotFound("That preview is over. Choose the file again.")
        if take:
            del memory.kept[blueprint]
    return held[2]


def this_page() -> str:
    """The page that the browser shows, or posted from."""
    if request.method == "POST":
        return local(g.get("posted", {}).get("_page", ""))
    own = iri_to_uri(request.full_path.removesuffix("?"))
    return local(request.args.get("page", "") if request.endpoint == "door.live" else own)


def with_new_tokens(html: str) -> str:
    """For forms that are shown again, so that the second showing's post is not taken for a repeat."""
    return re.sub('(?<=name="_once" value=")[^"]*', lambda _: secrets.token_urlsafe(12), html)


def local(address: str) -> str:
    """The address if it is a page of this console, or else the front page."""
    plain = address.isascii() and address.isprintable() and "\\" not in address
    return address if plain and address.startswith("/") and not address.startswith("//") else "/"


def _finish(_error: BaseException | None) -> None:
    """A post that did not act is forgotten, so that it can be tried again."""
    if "post" in g:
        key, own = g.pop("post")
        if "done" not in g:
            with _memory().lock:
                _memory().posts.pop(key, None)
        own.set_result(g.get("done"))


def outcome() -> Outcome:
    """It is shown once, and only to someone who is logged in."""
    if "outcome" not in g:
        key = session.pop("outcome", "") if g.get("administrator") else ""
        g.outcome = _memory().outcomes.get(key) or Outcome("")
    return cast(Outcome, g.outcome)


def notice() -> str:
    """Of a form that ended its own login, as a new password does."""
    return _memory().outcomes.get(session.pop("outcome", ""), Outcome("")).notice


def _begin_form(action: str) -> str:
    g.typed = outcome().typed if outcome().form == action else None
    return ""


def _typed(name: str, stored: list[str], if_absent: list[str] | None = None) -> list[str]:
    """What a field shows: what was typed in it before an error, or else what is stored now."""
    if (typed := g.get("typed")) is None:
        return stored
    if name not in typed:
        return stored if if_absent is None else if_absent
    return stored if typed[name] == typed.get(f"was_{name}") else typed[name]


def _was(name: str, stored: str) -> str:
    """What an edit started from. It is kept through an error, so that a change meanwhile is still noticed."""
    typed = g.get("typed") or {}
    was = typed.get(f"was_{name}")
    return str(was[0]) if was and was != typed.get(name) else stored


def _remember(latest: dict[str, _T], key: str, value: _T) -> _T:
    with _memory().lock:
        if len(latest) >= _REMEMBERED and key not in latest:
            del latest[next(iter(latest))]
        return latest.setdefault(key, value)


def _memory() -> _Memory:
    return cast(_Memory, current_app.extensions["forms"])
