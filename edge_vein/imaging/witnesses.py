"""The enrolled frames that can show the sensor's own marks: no two have the same veins in the same place."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np

from edge_vein.capture.images import from_jpeg
from edge_vein.capture.sensor import Sensor
from edge_vein.imaging.flatten import local_mean, log_light
from edge_vein.imaging.reasons import Unusable
from edge_vein.imaging.region import cut_tissue, working_frame

_FEW_IDENTITIES = 2  # the newest, which show every place where they lay
_MOST_FRAMES_EACH = 6
# In pixels of the working frame: a vein's width, and how far a hand's square drifts when its fingers move.
_MOVED, _HAND_MOVED = 5, 10
# One finger in one place is known by the correlation of its broad shading, which a smear leaves as it is.
SAME_SHADING = 0.92


class Witness(NamedTuple):
    """Pictures of a working frame."""

    detail: np.ndarray  # log brightness, less the light
    even: np.ndarray  # its part at the width of veins, with unit contrast
    weight: np.ndarray  # low at edges and in dark noise
    shading: np.ndarray

    @classmethod
    def of(cls, grey: np.ndarray, sensor: Sensor) -> "Witness":
        frame = working_frame(grey, sensor)
        detail = _without_light(log_light(frame), 8)
        band = veinlike(detail)
        contrast = contrast_of(band)
        return cls(detail, band / contrast, contrast**-2, shading_of(frame))


def witnesses(enrolled: Sequence[Sequence[bytes]], sensor: Sensor) -> Iterator[list[Witness]]:
    """For each identity in turn. One that is an earlier one under another name has none."""
    earlier: list[Witness] = []
    for number, frames in enumerate(enrolled):
        greys = _lying_apart(frames, sensor) if number < _FEW_IDENTITIES else map(from_jpeg, frames[:1])
        own = [Witness.of(grey, sensor) for grey in greys]
        repeated = any(np.sum(new.shading * old.shading) > SAME_SHADING for new in own for old in earlier)
        yield [] if repeated else own
        earlier += own


def shading_of(frame: np.ndarray) -> np.ndarray:
    """Of unit length, and without what a whole row shares."""
    small = log_light(cv2.resize(frame, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA))
    broad = cv2.GaussianBlur(small, (0, 0), 2) - cv2.GaussianBlur(small, (0, 0), 6)
    return cv2.normalize(broad - broad.mean(1, keepdims=True), broad)


def veinlike(light: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(_without_light(light, 4), (0, 0), 1.2)


def contrast_of(band: np.ndarray) -> np.ndarray:
    return np.sqrt(local_mean(band * band, 4) + 1e-7)


def _without_light(light: np.ndarray, sigma: float) -> np.ndarray:
    for _ in range(2):  # one pass leaves the curvature of the light
        light = light - local_mean(light, sigma)
    return light


def _lying_apart(frames: Sequence[bytes], sensor: Sensor) -> Iterator[np.ndarray]:
    seen: list[np.ndarray] = []
    moved = _HAND_MOVED if sensor.sees_whole_hand else _MOVED
    for grey in map(from_jpeg, frames[:_MOST_FRAMES_EACH]):
        with suppress(Unusable):
            places = cut_tissue(grey, sensor).places
            if all(np.linalg.norm(places - other, axis=2).mean() > moved for other in seen):
                seen.append(places)
                yield grey
