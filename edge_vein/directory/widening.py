"""Whether a change could let someone in who was kept out. Imports, restores and full disks all ask here."""

from datetime import date, datetime, time

from edge_vein.directory import names, schedule
from edge_vein.directory.documents import (
    NO_DOOR,
    Credential,
    Document,
    Door,
    Group,
    Holiday,
    Lockdown,
    Person,
    Tombstone,
)
from edge_vein.directory.snapshot import Snapshot


def widenings(old: Person, new: Person) -> list[str]:
    """The ways in which `new` may enter, or act, where `old` may not."""
    ways = {
        "no longer suspended": old.suspended and not new.suspended,
        "a later last day, or none": _end(new) > _end(old),
        "an earlier start, or none": (new.starts or datetime.min) < (old.starts or datetime.min),
        "longer or other hours": not schedule.covers(old.schedule, new.schedule),
        "another group, or none to limit them": _more(old.groups, new.groups),
        "an administrator": new.admin and not old.admin,
        "another card": new.card not in ("", old.card),
        "another PIN": new.pin not in ("", old.pin),
        "entry without veins": new.without_veins and not old.without_veins,
        "another API token": not set(new.tokens) <= set(old.tokens),
    }
    return [way for way, applies in ways.items() if applies]


def group_widenings(old: Group, new: Group) -> list[str]:
    more_doors = _more(tuple(map(names.key, old.doors)), tuple(map(names.key, new.doors)))
    ways = {
        "longer or other hours": not schedule.covers(old.schedule, new.schedule),
        "more doors": more_doors and new.doors != NO_DOOR,
    }
    return [way for way, applies in ways.items() if applies]


def only_narrows(before: Snapshot, new: Document) -> bool:
    """Whether putting it in `before` keeps someone out, and does nothing else that needs checking."""
    if isinstance(new, Lockdown):
        return new.on
    match before.get(new.id), new:
        case Person() as old, Person():
            known_as_before = (old.name, old.external_id) == (new.name, new.external_id)
            return known_as_before and bool(widenings(new, old)) and not widenings(old, new)
        case Group() as old, Group():
            return old.name == new.name and bool(group_widenings(new, old)) and not group_widenings(old, new)
        case Door() as old, Door():
            hours = old.open_hours and (not new.open_hours or schedule.covers(old.open_hours, new.open_hours))
            fields = {"revision", "history", "open_hours", "open_unattended"}
            same = old.model_dump(exclude=fields) == new.model_dump(exclude=fields)
            return same and bool(hours) and new.open_unattended <= old.open_unattended
        case None, Holiday():
            return not works_holidays(before)
        case Person() | Credential() | Group(), Tombstone():  # a removed group admits no one
            return True
    return False


def works_holidays(snapshot: Snapshot) -> bool:
    """Whether any schedule names them, so that one more holiday could let someone in."""
    schedules = {person.schedule for person in snapshot.people.values()}
    schedules |= {group.schedule for group in snapshot.every(Group).values()}
    schedules |= {door.open_hours for door in snapshot.every(Door).values()}
    return any(map(schedule.names_holidays, schedules))


def _end(person: Person) -> tuple[date, time]:
    return person.expires or date.max, person.expires_at or time.max


def _more(old: tuple[str, ...], new: tuple[str, ...]) -> bool:
    """Of lists where an empty one sets no limit."""
    return bool(old) and not (new and set(new) <= set(old))
