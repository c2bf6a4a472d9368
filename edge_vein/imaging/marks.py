"""Takes the sensor's own marks out of a probe. A smear on the window would otherwise match everyone.

Veins differ between people and move with the hand. What several frames show at one place is the sensor's.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edge_vein.capture.sensor import Sensor
from edge_vein.imaging.flatten import from_log_light, local_mean, log_light
from edge_vein.imaging.region import Tissue, sampled, working_frame
from edge_vein.imaging.witnesses import SAME_SHADING, Witness, contrast_of, shading_of, veinlike, witnesses

# A smear may be newer than most enrolments, so it is sought in the newest identity, the newest two...
GROUPS = (1, 2, 4, 8)
# Correlations between frames: on a clean sensor, what chance adds for one pair, and what can open the door.
_HARMLESS, _BY_CHANCE, _DANGEROUS = 0.06, 0.12, 0.35
_SAME_HAND_ANOTHER_DAY = 0.6  # the least correlation of its shading


class _Group(NamedTuple):
    pattern: np.ndarray  # in log brightness
    excess: np.ndarray  # how far the frames' correlation passes a clean sensor's


class _Evidence(NamedTuple):
    groups: list[_Group]
    lone: Witness | None  # the newest identity's only one


@dataclass(frozen=True)
class Marks:
    sensor: Sensor
    enrolled: Sequence[Sequence[bytes]]  # each identity's JPEG frames, newest first

    def removed(self, tissue: Tissue, grey: np.ndarray) -> Tissue:
        """On a clean sensor, the tissue as it is. `grey` is the frame that it was cut from."""
        tissue = _without(self._shared_by_enrolled(tissue), tissue)
        return _without(self._shared_with_newest(tissue, grey), tissue)

    def _shared_by_enrolled(self, tissue: Tissue) -> np.ndarray | None:
        """From the largest group that shows marks nearly as well as any, since it has the fewest veins."""
        groups, places = self._evidence.groups, tissue.places[::4, ::4][tissue.inside[::4, ::4]][None]
        excess = np.array([sampled(group.excess, places).mean() for group in groups])
        if excess.max(initial=0) <= 0:
            return None
        return groups[np.flatnonzero(excess >= 0.7 * excess.max())[-1]].pattern

    def _shared_with_newest(self, tissue: Tissue, grey: np.ndarray) -> np.ndarray | None:
        """The probe is a second witness if its shading is a stranger's. A free hand's varies too much."""
        if self.sensor.sees_whole_hand or not (lone := self._evidence.lone):
            return None
        band = veinlike(log_light(tissue.pixels))
        here, there = (
            band / contrast_of(band) * tissue.inside,
            sampled(lone.even, tissue.places) * tissue.inside,
        )
        if np.sum(here * there) <= _DANGEROUS * np.sqrt(np.sum(here**2) * np.sum(there**2)):
            return None
        owners_least = SAME_SHADING if self.sensor.modality == "finger" else _SAME_HAND_ANOTHER_DAY
        alike = np.sum(lone.shading * shading_of(working_frame(grey, self.sensor))) > owners_least
        return None if alike else lone.detail

    @cached_property
    def _evidence(self) -> _Evidence:
        groups, lone, seen = [], None, []
        for number, own in enumerate(witnesses(self.enrolled, self.sensor), 1):
            seen += own
            if number == len(own) == 1:
                (lone,) = own
            if len(seen) > 1 and number in (*GROUPS, len(self.enrolled)):
                groups.append(_group(seen))
        return _Evidence(groups, lone)


def _without(marks: np.ndarray | None, tissue: Tissue) -> Tissue:
    if marks is None:
        return tissue
    light, pattern = log_light(tissue.pixels), sampled(marks, tissue.places) * tissue.inside
    here, there = veinlike(light), veinlike(pattern)
    weights = tissue.inside * there / contrast_of(there) ** 2  # or a witness's own outline would decide
    # Near 0 if the window has been wiped. If it has not, veins in the pattern still hold it below 1.
    slope = float(np.sum(weights * here) / (np.sum(weights * there) + 1e-9))
    return replace(tissue, pixels=from_log_light(light - max(0, slope, min(2 * slope, 1)) * pattern))


def _group(seen: Sequence[Witness]) -> _Group:
    pairs = len(seen) * (len(seen) - 1) / 2
    products = (sum(each.even for each in seen) ** 2 - sum(each.even**2 for each in seen)) / 2
    pattern = np.divide(sum(each.weight * each.detail for each in seen), sum(each.weight for each in seen))
    return _Group(pattern, local_mean(np.divide(products, pairs), 10) - (_HARMLESS + _BY_CHANCE / pairs**0.5))
