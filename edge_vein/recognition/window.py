"""Learns the marks on the sensor's window from the last few presentations, and from its empty picture.

They are held in memory alone, and `forget` drops them, so no one's veins outlast their erasure here.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from edge_vein.capture.sensor import Sensor
from edge_vein.imaging.flatten import from_log_light, local_mean, log_light, readable, without_light
from edge_vein.imaging.imprint import Overlay, imprint_of
from edge_vein.imaging.region import Tissue, whole_frame, working_frame
from edge_vein.recognition import parameters
from edge_vein.recognition.sample import Sample


def strength_of_marks(laid: Overlay, wiped: bool = False) -> float:
    """The most that marks can have added to a match.

    Wiping leaves traces of either sign, of marks and of witnesses' veins, which can seem to have moved.
    """
    agreement = abs(laid.agreement) if wiped else laid.agreement
    if agreement <= parameters.CHANCE_AGREEMENT:
        return 0
    if placement(laid) >= parameters.LIVING_PLACEMENT and (
        not wiped or laid.shading > parameters.SAME_SHADING
    ):
        return 0
    if agreement > parameters.PLAIN_MARKS:
        return np.inf
    return parameters.STRENGTH_OF_AGREEMENT * (agreement - parameters.CHANCE_AGREEMENT)


def plainly_marks(laid: Overlay) -> bool:
    """Surely enough to tell someone to clean the window."""
    unlike_a_finger = (
        laid.slack < parameters.SLACK_OF_MARKS and laid.shading < parameters.SHADING_OF_STRANGERS
    )
    return unlike_a_finger and bool(np.isinf(strength_of_marks(laid)))


def placement(laid: Overlay) -> float:
    """How much it looks like one finger placed twice, which has moved a little or has the same shading."""
    return float(
        6 * np.sqrt(laid.slack) + np.arctanh(np.clip(laid.shading, 0.3, 0.999)) + 2 * min(laid.agreement, 0.6)
    )


class Witness(NamedTuple):
    tissue: Tissue
    laid: Overlay  # the probe over it


class Window:
    def __init__(self, sensor: Sensor) -> None:
        self.dirty = False  # as of the last presentation
        self._sensor = sensor
        self._recent: dict[bytes, Tissue] = {}  # by imprint, oldest first. Replaced whole, for other threads.
        self._empty: np.ndarray | None = None

    def learn(self, sample: Sample, *, marked: bool = False) -> None:
        """`marked` says that marks made the door refuse it. The window stays dirty until it shows none."""
        self.dirty = marked or (self.dirty and bool(self.witnesses(sample)))
        recent = self._recent | {sample.imprint: sample.region.tissue}
        self._recent = dict(list(recent.items())[-parameters.RECENT - 1 :])

    def learn_empty(self, grey: np.ndarray) -> None:
        self._empty = working_frame(grey, self._sensor)

    def forget(self) -> None:
        self._recent, self._empty = {}, None

    def witnesses(self, sample: Sample) -> list[Witness]:
        """The pictures that share marks with this one. One presentation alone proves nothing."""
        tissue, found = sample.region.tissue, []
        others = [pair for pair in self._recent.items() if pair[0] != sample.imprint][-parameters.RECENT :]
        for number, (imprint, other) in enumerate(reversed(others)):
            laid = Overlay(tissue, imprint)
            if laid.agreement > 2 * parameters.CHANCE_AGREEMENT and strength_of_marks(laid):
                found.append(Witness(other, laid))
            elif number and not found:  # the usual case, and a quick one
                break
        if (frame := self._empty) is not None and readable(frame).mean() > 0.5:
            laid = Overlay(tissue, imprint_of(replace(tissue, frame=frame)))
            if laid.agreement > parameters.PLAIN_MARKS:
                return [*found, Witness(whole_frame(frame), laid)]
        return found if len(found) > 1 else []

    @staticmethod
    def plain(witnesses: Sequence[Witness]) -> bool:
        """Whether the marks are strong enough to keep people out."""
        return sum(plainly_marks(each.laid) for each in witnesses) >= parameters.FEWEST_PEOPLE

    def wiped(self, sample: Sample, witnesses: Sequence[Witness]) -> np.ndarray:
        """The sample's frame, less what the witnesses share."""
        total, weights = np.sum([_weighted_detail(each.tissue) for each in witnesses], axis=0)
        marks = total / (weights + 0.1 * weights.mean())
        own, weight = _weighted_detail(sample.region.tissue)
        # The witnesses' own veins hold the slope under 1, though all of a mark must go.
        slope = np.sum(own * marks) / (np.sum(weight * marks**2) + 1e-9)
        marks = np.rot90(marks, 0 if self._sensor.sees_whole_hand else -self._sensor.rotate // 90)
        marks = cv2.resize(marks, sample.grey.shape[::-1], interpolation=cv2.INTER_CUBIC)
        return np.clip(
            from_log_light(log_light(sample.grey) - np.float32(np.clip(1.5 * slope, 0, 1.1)) * marks), 0, 255
        )


def _weighted_detail(tissue: Tissue) -> tuple[np.ndarray, np.ndarray]:
    """Where a picture is busy with edges or noise, it says less about the window."""
    skin = (tissue.skin > 0).astype(np.float32)
    detail = without_light(log_light(tissue.frame), 8, skin)
    weight = skin / (local_mean(detail**2, 6, skin) + np.float32(1e-5))
    return weight * detail, weight
