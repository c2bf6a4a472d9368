"""Among whom the next vein is sought, and how surely."""

from edge_vein.access.situation import Situation
from edge_vein.directory.snapshot import Snapshot

_MOST_WRONG_CANDIDATES = 1.0  # expected, from a first vein


def search(
    snapshot: Snapshot, situation: Situation, rate: float, enrolled: int
) -> tuple[float, set[str] | None]:
    """The false-accept rate to ask for, and the credentials to try, or None for all.

    The first of two veins only shortens the list, so each credential may have the whole rate.
    The second keeps the promise by itself.
    """
    if claim := situation.claim_for_vein:
        people = (snapshot.people[id] for id in claim.people if id in snapshot.people)
        return rate, {finger.id for person in people for finger in snapshot.fingers(person)}
    if situation.first_factor == "vein":
        return min(rate * max(enrolled, 1), _MOST_WRONG_CANDIDATES), None
    return rate, None
