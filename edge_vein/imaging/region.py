"""From a grey frame to the checked, flattened region that the network reads."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge_vein.capture.sensor import Sensor
from edge_vein.imaging import finger, quality
from edge_vein.imaging.artefacts import asymmetric, clean_tissue
from edge_vein.imaging.flatten import flatten
from edge_vein.imaging.hand.square import cut_hand
from edge_vein.imaging.pattern import check_pattern

# Templates made one way do not match probes made another, so a change to this package needs a new name.
PREPROCESSING = "flat-1"
REGION_SHAPES = {"finger": (72, 160), "palm": (112, 112), "dorsal": (128, 128)}
_HAND_FRAME = (288, 384)  # a hand's square is then near the size of its region


@dataclass(frozen=True)
class Tissue:
    pixels: np.ndarray
    inside: np.ndarray  # which of them show skin
    places: np.ndarray  # where in the working frame each lies, as (x, y)

    @property
    def levels(self) -> np.ndarray:
        return self.pixels[self.inside]


@dataclass(frozen=True)
class Region:
    pixels: np.ndarray
    valid: np.ndarray  # where the pattern is the person's own
    flat: np.ndarray
    # The same, but a ready-cut region keeps its rows' means. Unlike an unrolled finger's, its rows tilt.
    unstreaked: np.ndarray
    may_be_reversed: bool = False  # by half a turn

    def reversed(self) -> "Region":
        pixels, valid, flat, unstreaked = (
            np.rot90(each, 2).copy() for each in (self.pixels, self.valid, self.flat, self.unstreaked)
        )
        return Region(pixels, valid, flat, unstreaked)


def find_region(grey: np.ndarray, sensor: Sensor) -> Region:
    """Raises Unusable, with the reason, for an image that must not be matched. So do its two steps."""
    return prepare(cut_tissue(grey, sensor), sensor)


def cut_tissue(grey: np.ndarray, sensor: Sensor) -> Tissue:
    shape = REGION_SHAPES[sensor.modality]
    if sensor.sees_whole_hand:
        pixels, inside, pose = cut_hand(grey, sensor.modality, shape[0])
        zoom = np.divide(_HAND_FRAME, grey.shape)[::-1]
        return Tissue(pixels, inside, ((pose.places(shape[0]) + 0.5) * zoom - 0.5).astype(np.float32))
    frame = working_frame(grey, sensor)
    if sensor.framing == "roi":
        quality.check_occupied(frame)
        return Tissue(frame, np.ones(shape, bool), np.indices(shape[::-1], np.float32).T)
    outline = finger.trace_outline(frame)
    quality.check_placement(frame, outline)
    places, columns = finger.cylinder(outline, shape)
    pixels = sampled(cv2.GaussianBlur(frame, (5, 5), 0.8), places)
    return Tissue(pixels, np.broadcast_to(columns, shape), places)


def sampled(frame: np.ndarray, places: np.ndarray) -> np.ndarray:
    return cv2.remap(frame, places, None, cv2.INTER_LINEAR)


def prepare(tissue: Tissue, sensor: Sensor) -> Region:
    quality.check_exposure(tissue.levels)
    clean = clean_tissue(tissue.pixels, tissue.inside)
    flat = flatten(tissue.pixels, clean, fixed_rows=not sensor.sees_whole_hand)
    valid = clean & asymmetric(flat)
    check_pattern(tissue.pixels, tissue.inside, flat, valid, sensor)
    unstreaked = flatten(tissue.pixels, clean, fixed_rows=False) if sensor.framing == "roi" else flat
    return Region(
        tissue.pixels, valid, flat, unstreaked, sensor.sees_whole_hand and sensor.modality == "dorsal"
    )


def working_frame(grey: np.ndarray, sensor: Sensor) -> np.ndarray:
    """Of one size whatever the camera's, and turned upright unless it shows a hand at any angle."""
    if sensor.sees_whole_hand:
        return cv2.resize(grey, _HAND_FRAME[::-1], interpolation=cv2.INTER_AREA)
    rows, columns = REGION_SHAPES[sensor.modality] if sensor.framing == "roi" else finger.WORKING_SIZE
    turns = sensor.rotate // 90
    small = cv2.resize(grey, (rows, columns) if turns % 2 else (columns, rows), interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(np.rot90(small, turns))
