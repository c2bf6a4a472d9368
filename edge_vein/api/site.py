"""The routes about the site. An invitation opens all of it, so they are for the socket alone."""

from dataclasses import asdict

from flask import Blueprint, abort, request
from flask.typing import ResponseReturnValue

from edge_vein.api.requests import actor, flag, texts
from edge_vein.site import joining, operations
from edge_vein.site.invitation import Invitation

routes = Blueprint("site", __name__)


@routes.post("/site")
def create() -> ResponseReturnValue:
    given = texts()
    return asdict(joining.create(actor(), given.get("door", ""), given.get("database", ""), flag("again")))


@routes.post("/site/invitations")
def invite() -> ResponseReturnValue:
    given = texts()
    try:
        hours = float(given.get("hours", operations.DEFAULT_HOURS))
    except ValueError:
        abort(400, "hours must be a number.")
    invitation, notes = operations.invite(actor(), given.get("door", ""), hours)
    return {"invitation": invitation.text(), "door": invitation.door, "notes": notes}


@routes.post("/site/join")
def join() -> ResponseReturnValue:
    return asdict(joining.join(actor(), Invitation.read(request.get_data())))


@routes.get("/site/doors")
def doors() -> ResponseReturnValue:
    return [asdict(door) for door in operations.doors(actor())]


@routes.get("/site/confirmation")
def confirmation() -> ResponseReturnValue:
    return {"said": operations.confirmation(actor())}


@routes.post("/site/revoke")
def revoke() -> ResponseReturnValue:
    return {"done": operations.revoke(actor(), texts().get("door", ""))}


@routes.post("/site/repair")
def repair() -> ResponseReturnValue:
    operations.repair(actor())
    return {}
