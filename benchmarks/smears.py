"""Who gets in when simulated marks lie on the window."""

from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np
from doors import Door, halves

from edge_vein.capture.dataset import Dataset
from edge_vein.imaging.reasons import Reason
from edge_vein.synthesis.smears import behind, mottling, streaks

_IDENTITIES, _STRANGERS = 40, 10  # the latter at each door

_WINDOWS: dict[str, Callable[[tuple[int, ...]], np.ndarray]] = {
    "Clean": np.ones,
    "2% mottling": partial(mottling, depth=0.02),
    "4% mottling": partial(mottling, depth=0.04),
    "Streaks": streaks,
}
# How many enrol through the marks, and how many from clean files after them. Every probe has the marks.
_DOORS = {"1 enrolled": (1, 0), "2 enrolled": (2, 0), "10 enrolled": (10, 0)}
_ORDERS = {"2 enrolled, then 8 from clean files": (2, 8), "it came after 10 enrolled": (0, 10)}


def smeared_windows(dataset: Dataset, new_door: Callable[[], Door]) -> dict[str, str]:
    """Each identity is a member at one door of each kind. It enrols three frames, and presents its last."""
    clean = np.array([[*enrolling[:3], probes[-1]] for enrolling, probes in halves(dataset, _IDENTITIES)])
    cells = {}
    for window, marks in _WINDOWS.items():
        smeared = behind(marks(clean.shape[2:]), clean)
        blank = behind(marks(clean.shape[2:]), np.full(clean.shape[2:], np.median(clean[0])))
        for name, (through, after) in (_DOORS | _ORDERS if window == "4% mottling" else _DOORS).items():
            size, counts = through + after, Counter[str]()
            for start in range(0, len(clean), size):
                door, order = new_door(), np.roll(np.arange(len(clean)), -start)
                for number, identity in enumerate(order[:size]):
                    door.enrol(number, (smeared if number < through else clean)[identity, :-1])
                counts += _visits(
                    door, smeared[order[:size], -1], [*smeared[order[size:][:_STRANGERS], -1], blank]
                )
            cells[f"{window}, {name}"] = "{in} of {strangers}; {owners in} + {told}".format_map(counts)
    return cells


def _visits(door: Door, owners: np.ndarray, strangers: list[np.ndarray]) -> Counter[str]:
    """Owners come first, before strangers have taught the door its window."""
    counts = Counter[str]()
    for number, frame in enumerate(owners):
        evidence = door.present(frame)
        counts["owners in"] += evidence.credential == str(number)
        counts["told"] += evidence.reason is Reason.DIRTY_WINDOW
        counts["in"] += evidence.credential not in (None, str(number))
    counts["in"] += sum(door.present(frame).credential is not None for frame in strangers)
    counts["strangers"] += len(strangers)
    return counts
