"""The routes about groups and holidays."""

from datetime import date

from flask import Blueprint
from flask.typing import ResponseReturnValue

from edge_vein.api.requests import actor, texts
from edge_vein.directory.dates import read_date
from edge_vein.directory.documents import Group, Holiday
from edge_vein.directory.operations import groups, holidays
from edge_vein.errors import VeinError

routes = Blueprint("rules", __name__)


def _group(group: Group) -> dict[str, object]:
    unknown = groups.unknown_doors(group, actor().directory.snapshot)
    fields = {"id": group.id, "name": group.name, "schedule": group.schedule}
    return {**fields, "doors": ",".join(group.doors), "unknown_doors": unknown}


@routes.get("/groups")
def list_groups() -> ResponseReturnValue:
    return [
        _group(g) for g in sorted(actor().directory.current().every(Group).values(), key=lambda g: g.name)
    ]


@routes.post("/groups")
def add_group() -> ResponseReturnValue:
    return _group(groups.save(actor(), None, texts())), 201


@routes.patch("/groups/<id>")
def edit_group(id: str) -> ResponseReturnValue:
    return _group(groups.save(actor(), id, texts()))


@routes.delete("/groups/<id>")
def remove_group(id: str) -> ResponseReturnValue:
    return {"kept_out": groups.remove(actor(), id)}


@routes.get("/holidays")
def list_holidays() -> ResponseReturnValue:
    days = {each.day: each.name for each in actor().directory.current().every(Holiday).values()}
    return [{"day": str(day), "name": name} for day, name in sorted(days.items())]


@routes.post("/holidays")
def add_holiday() -> ResponseReturnValue:
    given = texts()
    added = holidays.add(actor(), {_day(given.get("day", "")): given.get("name", "")})
    return [{"day": str(each.day), "name": each.name} for each in added]


@routes.delete("/holidays/<day>")
def remove_holiday(day: str) -> ResponseReturnValue:
    holidays.remove(actor(), _day(day))
    return {}


def _day(text: str) -> date:
    if not (day := read_date(text.strip())):
        raise VeinError("Give the holiday's date, as in 2031-12-25.")
    return day
