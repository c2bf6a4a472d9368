"""Among whom the next vein is sought, and how surely."""

from edge_vein.access.situation import Situation
from edge_vein.directory.snapshot import Snapshot

_LAXEST_FIRST_RATE = 0.01


def search(
    snapshot: Snapshot, situation: Situation, rate: float, enrolled: int
) -> tuple[float, set[str] | None]:
    """The false-accept rate to ask for, and the credentials to try, or None for all.

    The first of two veins only shortens the list, so it can be lax. The second keeps the whole promise.
    """
    if claim := situation.claim_for_vein:
        people = (snapshot.people[id] for id in claim.people if id in snapshot.people)
        return rate, {finger.id for person in people for finger in snapshot.fingers(person)}
    if situation.first_factor == "vein":
        return max(rate, min(rate * enrolled, _LAXEST_FIRST_RATE)), None
    return rate, None
