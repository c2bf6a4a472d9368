"""Whether a recognised person may enter now, and which changes to the people are allowed."""

from collections.abc import Iterable
from datetime import datetime

from edge_vein.errors import LastAdministrator, VeinError
from edge_vein.people import schedule
from edge_vein.people.person import Person


def refusal(person: Person, local: datetime | None) -> str | None:
    """Why not, or None if they may enter. `local` is the site's time, or None if that is unknown."""
    if person.suspended:
        return "suspended"
    if local is None:
        return "the clock is wrong" if person.schedule or person.expires else None
    if person.expires and local.date() > person.expires:
        return "expired"
    return None if schedule.allows(person.schedule, local) else "outside the schedule"


def may_log_in(person: Person, local: datetime | None) -> bool:
    """A schedule is for the door, and does not limit the console."""
    current = not person.expires or (local is not None and local.date() <= person.expires)
    return person.admin and bool(person.password) and not person.suspended and current


def check_administrators(before: Iterable[Person], after: Iterable[Person]) -> None:
    if lost := _means_to_administer(before) - _means_to_administer(after):
        raise LastAdministrator(
            f"That would leave no administrator who {min(lost)}. Appoint another first, "
            "or use --force on the command line."
        )


def check_cards(people: Iterable[Person]) -> None:
    holders: dict[str, str] = {}
    for person in people:
        if person.card and holders.setdefault(person.card, person.name) != person.name:
            raise VeinError(f"{holders[person.card]} and {person.name} would both have card {person.card}.")


def _means_to_administer(people: Iterable[Person]) -> set[str]:
    means = set()
    for person in people:
        if person.admin and not person.suspended:
            able = {"can log in": bool(person.password), "is enrolled": bool(person.fingers)}
            for how in filter(able.__getitem__, able):
                means |= {how} if person.expires else {how, f"{how} and never expires"}
    return means
