"""From a grey frame to the flattened region that the network reads."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from edge_vein.capture.sensor import Sensor
from edge_vein.imaging import finger, quality
from edge_vein.imaging.artefacts import asymmetric, clean_tissue
from edge_vein.imaging.flatten import filled, flatten
from edge_vein.imaging.hand import dorsal, palm
from edge_vein.imaging.pattern import shows_veins
from edge_vein.imaging.reasons import Reason

# How a region is flattened, which a bundle's network has learnt. How it is found is no concern of a bundle.
PREPROCESSING = "flat-1"
REGION_SHAPES = {"finger": (72, 160), "palm": (palm.SIZE, palm.SIZE), "dorsal": (dorsal.SIZE, dorsal.SIZE)}
_LEAST_VALID = 0.4  # share of the skin. The rest is glare, housing, or shading that equals its mirror image.
_HAND_FRAME = (288, 384)  # a hand's square is then near the size of its region


@dataclass(frozen=True)
class Tissue:
    pixels: np.ndarray
    inside: np.ndarray  # which of them show skin
    places: np.ndarray  # where in the working frame each lies, as (x, y)
    frame: np.ndarray  # the working frame
    outline: np.ndarray  # points (x, y) of it that lie along the skin's edge, in order
    advice: Reason | None = None  # what to change if it matches no one

    @property
    def levels(self) -> np.ndarray:
        return self.pixels[self.inside]

    def reversed(self) -> "Tissue":
        """By half a turn."""
        pixels, inside, places = (each[::-1, ::-1].copy() for each in (self.pixels, self.inside, self.places))
        return replace(self, pixels=pixels, inside=inside, places=places)

    @cached_property
    def skin(self) -> np.ndarray:
        """255 on the part of the working frame that `inside` covers."""
        rims, _ = cv2.findContours(self.inside.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        x, y = max(rims, key=len)[:, 0].T
        return cv2.fillPoly(
            np.zeros(self.frame.shape, np.uint8), [self.places[y, x].round().astype(np.int32)], 255
        )


@dataclass(frozen=True)
class Region:
    tissue: Tissue
    valid: np.ndarray  # where the pattern is the person's own
    flat: np.ndarray
    # The same, but a ready-cut region keeps its rows' means. Unlike an unrolled finger's, its rows tilt.
    unstreaked: np.ndarray

    @property
    def pixels(self) -> np.ndarray:
        return self.tissue.pixels

    @cached_property
    def has_veins(self) -> bool:
        """Only such a region is enrolled. Any is scored."""
        inside = self.tissue.inside
        return bool(self.valid[inside].mean() > _LEAST_VALID) and shows_veins(self.pixels, inside)


def find_region(grey: np.ndarray, sensor: Sensor) -> Region:
    """Raises Unusable, with the reason, for an image that must not be matched. So do its two steps."""
    return prepare(cut_tissue(grey, sensor), sensor)


def cut_tissue(grey: np.ndarray, sensor: Sensor) -> Tissue:
    shape, frame = REGION_SHAPES[sensor.modality], working_frame(grey, sensor)
    if sensor.sees_whole_hand:
        pose, inside, outline, advice = (
            palm.palm_square if sensor.modality == "palm" else dorsal.back_square
        )(grey)
        zoom = np.divide(frame.shape, grey.shape)[::-1]
        places, outline = (
            ((each + 0.5) * zoom - 0.5).astype(np.float32) for each in (pose.places(shape[0]), outline)
        )
        return Tissue(filled(pose.sample(grey, shape[0]), inside), inside, places, frame, outline, advice)
    if sensor.framing == "roi":
        quality.check_occupied(frame)
        return whole_frame(frame)
    edges = finger.find_edges(frame)
    places, columns = finger.cylinder(edges, shape)
    pixels = sampled(cv2.GaussianBlur(frame, (5, 5), 0.8), places)
    return Tissue(pixels, np.broadcast_to(columns, shape), places, frame, edges.points)


def whole_frame(frame: np.ndarray) -> Tissue:
    places = np.indices(frame.shape[::-1], np.float32).T
    return Tissue(frame, np.ones(frame.shape, bool), places, frame, np.empty((0, 2)))


def sampled(frame: np.ndarray, places: np.ndarray) -> np.ndarray:
    return cv2.remap(frame, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def prepare(tissue: Tissue, sensor: Sensor) -> Region:
    quality.check_exposure(tissue.levels)
    clean = clean_tissue(tissue.pixels, tissue.inside)
    flat = flatten(tissue.pixels, clean, fixed_rows=not sensor.sees_whole_hand)
    valid = clean & asymmetric(flat)
    unstreaked = flatten(tissue.pixels, clean, fixed_rows=False) if sensor.framing == "roi" else flat
    return Region(tissue, valid, flat, unstreaked)


def working_frame(grey: np.ndarray, sensor: Sensor) -> np.ndarray:
    """Of one size whatever the camera's, and turned upright unless it shows a hand at any angle."""
    if sensor.sees_whole_hand:
        return _resized(grey, *_HAND_FRAME)
    rows, columns = REGION_SHAPES[sensor.modality] if sensor.framing == "roi" else finger.WORKING_SIZE
    turns = sensor.rotate // 90
    small = _resized(grey, columns, rows) if turns % 2 else _resized(grey, rows, columns)
    return np.ascontiguousarray(np.rot90(small, turns))


def _resized(grey: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Averaging, which suits shrinking, would enlarge by repeating pixels and so draw a grid."""
    shrunk = cv2.resize(
        grey, (min(columns, len(grey[0])), min(rows, len(grey))), interpolation=cv2.INTER_AREA
    )
    return (
        shrunk
        if shrunk.shape == (rows, columns)
        else cv2.resize(shrunk, (columns, rows), interpolation=cv2.INTER_CUBIC).clip(0, 255)
    )
