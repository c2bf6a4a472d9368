"""How many copies of an enrolled finger or hand get in."""

from collections.abc import Callable, Sequence

import numpy as np
from changes import skin_of
from doors import Door, Frames, halves

from edge_vein.capture.dataset import Dataset
from edge_vein.imaging.reasons import Reason
from edge_vein.synthesis import copies

_IDENTITIES = 50


def simulated_copies(dataset: Dataset, new_door: Callable[[], Door]) -> dict[str, str]:
    """Each is made from the owner's last frame, which was not enrolled."""
    rng, people = np.random.default_rng(1), halves(dataset, _IDENTITIES)
    door, originals = _enrolled(new_door(), people), [probes[-1] for _, probes in people]
    made = {kind: [copy(rng, frame) for frame in originals] for kind, copy in copies.WHOLE_SHEETS.items()}
    if dataset.sensor.framing == "frame":
        made["cut out"] = [copies.cut_out(rng, frame, skin_of(frame, dataset.sensor)) for frame in originals]
    return {kind.capitalize(): _counted([(door, frame) for frame in frames]) for kind, frames in made.items()}


def real_prints(live: Dataset, printed: Dataset, new_door: Callable[[], Door]) -> dict[str, str]:
    people, prints = halves(live), [probes[-1] for _, probes in halves(printed)]
    everyone = _enrolled(new_door(), people)
    alone = [_enrolled(new_door(), [person]) for person in people]
    trimmed = [copies.trimmed(frame, skin_of(frame, printed.sensor)) for frame in prints]
    return {
        "Everyone enrolled": _counted([(everyone, frame) for frame in prints]),
        "One enrolled": _counted(list(zip(alone, prints, strict=True))),
        "Everyone enrolled, outline cut off": _counted([(everyone, frame) for frame in trimmed]),
    }


def _enrolled(door: Door, people: Sequence[tuple[Frames, Frames]]) -> Door:
    for number, (frames, _) in enumerate(people):
        door.enrol(number, frames)
    return door


def _counted(attempts: Sequence[tuple[Door, np.ndarray]]) -> str:
    reasons = [door.present(frame).reason for door, frame in attempts]
    return f"{reasons.count(Reason.MATCH)} of {len(reasons)} ({reasons.count(Reason.SUSPECTED_FAKE)})"
