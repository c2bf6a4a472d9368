"""The routes about groups, holidays and open hours."""

from collections.abc import Iterable

from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from edge_vein.api.public import public
from edge_vein.api.requests import actor, flag
from edge_vein.api.shapes import (
    Calendar,
    Done,
    GroupDetails,
    GroupRemoved,
    GroupShown,
    HolidayShown,
    NewGroup,
    NewHoliday,
)
from edge_vein.directory.dates import read_holiday
from edge_vein.directory.documents import Group, Holiday
from edge_vein.directory.operations import groups, holidays, open_hours

routes = Blueprint("rules", __name__)


@public("GET", "/groups")
def list_groups() -> list[GroupShown]:
    """List the groups"""
    return [
        _group(g) for g in sorted(actor().directory.current().every(Group).values(), key=lambda g: g.name)
    ]


@public("POST", "/groups", 201)
def add_group(body: NewGroup) -> GroupShown:
    """Make a group"""
    return _group(groups.save(actor(), None, body.texts()))


@public("GET", "/groups/<id>")
def show_group(id: str) -> GroupShown:
    """Show a group"""
    return _group(actor().directory.current().group(id))


@public("PATCH", "/groups/<id>")
def change_group(id: str, body: GroupDetails) -> GroupShown:
    """Change the details that are given"""
    return _group(groups.save(actor(), id, body.texts()))


@public("DELETE", "/groups/<id>")
def remove_group(id: str) -> GroupRemoved:
    """Remove a group. That lets no one in."""
    return GroupRemoved(kept_out=groups.remove(actor(), id))


@public("GET", "/holidays")
def list_holidays() -> list[HolidayShown]:
    """List the holidays"""
    return _holidays(actor().directory.current().every(Holiday).values())


@public("POST", "/holidays")
def add_holiday(body: NewHoliday) -> list[HolidayShown]:
    """Add a holiday. It is given back if it is new."""
    return _holidays(holidays.add(actor(), {read_holiday(body.day): body.name}))


@public("POST", "/calendars")
def add_public_holidays(body: Calendar) -> list[HolidayShown]:
    """Add a country's public holidays for a year. Those that are new are given back."""
    return _holidays(holidays.add(actor(), holidays.public_holidays(body.country, body.region, body.year)))


@public("DELETE", "/holidays/<day>")
def remove_holiday(day: str) -> Done:
    """Remove a holiday"""
    holidays.remove(actor(), date := read_holiday(day))
    return Done(done=f"{date} is no longer a holiday.")


@routes.route("/open-hours", methods=["GET", "PUT"])
def door_open_hours() -> ResponseReturnValue:
    name = request.args.get("door", "")
    if request.method == "PUT":
        open_hours.change(actor(), name, request.args["schedule"], flag("unattended"))
    door = open_hours.door_called(actor(), actor().directory.current(), name)
    return {"door": door.name, "open_hours": open_hours.describe(door)}


def _group(group: Group) -> GroupShown:
    unknown, doors = groups.unknown_doors(group, actor().directory.snapshot), ",".join(group.doors)
    return GroupShown(
        id=group.id, name=group.name, schedule=group.schedule, doors=doors, unknown_doors=unknown
    )


def _holidays(found: Iterable[Holiday]) -> list[HolidayShown]:
    return [
        HolidayShown(day=str(day), name=name) for day, name in sorted({h.day: h.name for h in found}.items())
    ]
