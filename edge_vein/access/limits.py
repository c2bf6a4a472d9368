"""Whether a person who has been recognised may enter now."""

from datetime import datetime

from edge_vein.directory import schedule
from edge_vein.directory.documents import Group, Person
from edge_vein.directory.snapshot import Snapshot

WRONG_CLOCK = "the clock is wrong"


def refusal_at_door(person: Person, snapshot: Snapshot, local: datetime | None, door: str) -> str | None:
    """Why not, or None if they may enter. `local` is the site's time, or None if that is unknown.

    An old store may hold one name twice. The stricter rules then apply to both.
    """
    causes = (_refusal(each, snapshot, local, door) for each in (person, *snapshot.same_name(person)))
    return next(filter(None, causes), None)


def admitting_groups(person: Person, snapshot: Snapshot, local: datetime | None, door: str) -> list[Group]:
    here = (group for group in snapshot.groups_of(person) if group.includes(door))
    return [group for group in here if not outside(group.schedule, snapshot, local)]


def outside(hours: str, snapshot: Snapshot, local: datetime | None) -> str | None:
    """Why a schedule admits no one just now, if it does not."""
    if local is None:
        return WRONG_CLOCK if hours else None
    if schedule.allows(hours, local, snapshot.is_holiday):
        return None
    return "a holiday" if schedule.allows(hours, local) else "outside the schedule"


def _refusal(person: Person, snapshot: Snapshot, local: datetime | None, door: str) -> str | None:
    if person.suspended:
        return "suspended"
    if local is None and (person.expires or person.starts):
        return WRONG_CLOCK
    if local and person.expired(local):
        return "expired"
    if local and not person.started(local):
        return "not started yet"
    if cause := outside(person.schedule, snapshot, local):
        return cause
    if not person.groups or admitting_groups(person, snapshot, local, door):
        return None
    causes = {outside(g.schedule, snapshot, local) for g in snapshot.groups_of(person) if g.includes(door)}
    if not causes:
        return "in no group for this door"
    return next(
        (cause for cause in (WRONG_CLOCK, "a holiday") if cause in causes), "outside the groups' hours"
    )
