"""From a grey frame to the checked, flattened region that the network reads."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge_vein.capture.sensor import Sensor
from edge_vein.errors import VeinError
from edge_vein.imaging import finger, quality
from edge_vein.imaging.artefacts import asymmetric, clean_tissue
from edge_vein.imaging.flatten import flatten
from edge_vein.imaging.pattern import check_pattern

# Templates made one way do not match probes made another, so a change to this package needs a new name.
PREPROCESSING = "flat-1"
REGION_SHAPES = {"finger": (72, 160), "palm": (112, 112)}


@dataclass(frozen=True)
class Tissue:
    pixels: np.ndarray
    columns: np.ndarray  # which of them hold tissue

    @property
    def levels(self) -> np.ndarray:
        return self.pixels[:, self.columns]


@dataclass(frozen=True)
class Region:
    pixels: np.ndarray
    valid: np.ndarray  # where the pattern is the person's own
    flat: np.ndarray


def check_supported(sensor: Sensor) -> None:
    if sensor.modality not in REGION_SHAPES or (sensor.framing == "frame" and sensor.modality != "finger"):
        raise VeinError(
            f"Cannot read a sensor with {sensor}. Supported: finger frames, finger and palm regions (roi)."
        )


def find_region(grey: np.ndarray, sensor: Sensor) -> Region:
    """Raises Unusable, with the reason, for an image that must not be matched. So do its two steps."""
    return prepare(cut_tissue(grey, sensor), sensor)


def cut_tissue(grey: np.ndarray, sensor: Sensor) -> Tissue:
    frame, shape = working_frame(grey, sensor), REGION_SHAPES[sensor.modality]
    if sensor.framing == "roi":
        quality.check_occupied(frame)
        return Tissue(frame, np.ones(shape[1], bool))
    outline = finger.trace_outline(frame)
    quality.check_placement(frame, outline)
    return Tissue(*finger.unroll(frame, outline, shape))


def prepare(tissue: Tissue, sensor: Sensor) -> Region:
    quality.check_exposure(tissue.levels)
    clean = clean_tissue(tissue.pixels) & tissue.columns
    flat = flatten(tissue.pixels, clean)
    valid = clean & asymmetric(flat)
    check_pattern(tissue.pixels, flat, valid, sensor)
    return Region(tissue.pixels, valid, flat)


def working_frame(grey: np.ndarray, sensor: Sensor) -> np.ndarray:
    """Turned upright, and of one size whatever the camera's."""
    rows, columns = REGION_SHAPES[sensor.modality] if sensor.framing == "roi" else finger.WORKING_SIZE
    turns = sensor.rotate // 90
    small = cv2.resize(grey, (rows, columns) if turns % 2 else (columns, rows), interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(np.rot90(small, turns))
