"""The pages about groups, holidays and open hours."""

from collections import Counter
from datetime import date

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge_vein.console import forms
from edge_vein.console.guard import actor, controller, with_confirmation
from edge_vein.directory import names
from edge_vein.directory.dates import read_holiday
from edge_vein.directory.documents import Door, Group, Holiday
from edge_vein.directory.operations import groups, holidays, open_hours
from edge_vein.errors import VeinError

pages = Blueprint("rules", __name__)


@pages.get("/rules")
def page() -> str:
    snapshot, now = controller().snapshot, controller().clock.now()
    today = now.date() if now else date.min
    days = {each.day: each.name for each in snapshot.every(Holiday).values() if each.day >= today}
    return render_template(
        "rules.html",
        groups=all_groups(),
        sizes=Counter(id for person in snapshot.people.values() for id in person.groups),
        holidays=sorted(days.items()),
        year=now.year if now else "",
        doors=_doors(),
        own_door=controller().door,
        no_open_hours=controller().no_open_hours,
    )


@pages.route("/group", methods=["GET", "POST"])
def group() -> ResponseReturnValue:
    snapshot, id = controller().snapshot, request.args.get("id")
    found = snapshot.group(id) if id else Group(name="")
    details = {"name": found.name, "schedule": found.schedule, "doors": ",".join(found.doors)}
    if request.method == "GET":
        members = sorted(snapshot.members(found), key=lambda person: names.key(person.name))
        return render_template("group.html", id=id, details=details, members=members, doors=_doors())
    saved = groups.save(actor(), id, forms.edits(details))
    unknown = groups.unknown_doors(saved, controller().snapshot)
    doubt = f" No door is called {' or '.join(unknown)} yet, so that lets no one in." * bool(unknown)
    return forms.done(
        with_confirmation(f"Saved {saved.name}: {groups.describe(saved)}.{doubt}"), url_for(".page")
    )


@pages.post("/group/remove")
def remove_group() -> ResponseReturnValue:
    kept_out = groups.remove(actor(), request.args["id"])
    left = f" These had no other group, and stay out until you set theirs: {', '.join(kept_out)}."
    return forms.done(with_confirmation("The group is removed." + left * bool(kept_out)), url_for(".page"))


@pages.post("/holidays")
def add_holiday() -> ResponseReturnValue:
    day = read_holiday(request.form["day"])
    added = holidays.add(actor(), {day: request.form["name"].strip()})
    return forms.done(f"{day} {'is now' if added else 'was already'} a holiday.")


@pages.post("/holidays/public")
def add_public_holidays() -> ResponseReturnValue:
    if (year := request.form.get("year", type=int)) is None:
        raise VeinError("Give the year, as in 2031.")
    days = holidays.public_holidays(request.form["country"], request.form["region"], year)
    return forms.done(f"Holidays added for {year}: {len(holidays.add(actor(), days))}.")


@pages.post("/holidays/remove")
def remove_holiday() -> ResponseReturnValue:
    holidays.remove(actor(), day := read_holiday(request.args["day"]))
    return forms.done(f"{day} is no longer a holiday.")


@pages.post("/open-hours")
def set_open_hours() -> ResponseReturnValue:
    with controller().lock:
        door = open_hours.door_called(actor(), controller().snapshot, request.args.get("door", ""))
        stored = {"hours": door.open_hours, "unattended": "yes" if door.open_unattended else "no"}
        wanted = stored | forms.edits(stored)
        door = open_hours.change(actor(), door.name, wanted["hours"], wanted["unattended"] == "yes")
    return forms.done(f"Open hours of {door.name}: {open_hours.describe(door)}.")


@pages.app_template_global()
def all_groups() -> list[Group]:
    return sorted(controller().snapshot.every(Group).values(), key=lambda group: names.key(group.name))


def _doors() -> list[Door]:
    return open_hours.doors(actor(), controller().snapshot)
