"""Logging in and out, and the menu's own page."""

from contextlib import suppress
from dataclasses import replace

from flask import Blueprint, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from pydantic import TypeAdapter

from edge_vein.console import forms
from edge_vein.console.guard import logins
from edge_vein.console.logins import TooSoon
from edge_vein.errors import VeinError

_NOT_DONE = "Your login had ended, so nothing was done. Check the form, and send it again."
pages = Blueprint("entrance", __name__)


@pages.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    page, draft = forms.local(request.values.get("next", "")), request.form.get("draft", "")
    if request.method != "POST":
        return redirect(page, 303) if g.administrator else render_template("login.html", next=page)
    again = {"next": page, "draft": draft, "name": request.form["name"]}
    try:
        token = logins().log_in(request.form["name"], request.form["password"], request.remote_addr or "")
    except TooSoon as error:
        return render_template("login.html", problem=error, **again), 429, {"Retry-After": str(error.seconds)}
    except VeinError as error:
        return render_template("login.html", problem=error, **again), 401
    session["token"] = token
    with suppress(ValueError):
        return forms.show(
            replace(TypeAdapter(forms.Outcome).validate_json(draft), page=page, problem=_NOT_DONE)
        )
    return redirect(page, 303)


@pages.post("/logout")
def logout() -> ResponseReturnValue:
    logins().log_out(session.pop("token", ""))
    return redirect(url_for(".login"), 303)


@pages.get("/more")
def more() -> str:
    return render_template("more.html")
