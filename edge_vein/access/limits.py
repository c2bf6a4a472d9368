"""Whether a person who has been recognised may enter now."""

from datetime import datetime

from edge_vein.directory import schedule
from edge_vein.directory.documents import Person
from edge_vein.directory.snapshot import Snapshot


def refusal(person: Person, local: datetime | None) -> str | None:
    """Why not, or None if they may enter. `local` is the site's time, or None if that is unknown."""
    if person.suspended:
        return "suspended"
    if local is None:
        return "the clock is wrong" if person.schedule or person.expires else None
    if person.expires and local.date() > person.expires:
        return "expired"
    return None if schedule.allows(person.schedule, local) else "outside the schedule"


def refusal_at_door(person: Person, snapshot: Snapshot, local: datetime | None) -> str | None:
    """An old store may hold one name twice. The stricter rules then apply to both."""
    return next(filter(None, (refusal(each, local) for each in (person, *snapshot.same_name(person)))), None)
