"""From a grey frame to the checked, flattened region that the network reads."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge_vein.capture.sensor import Sensor
from edge_vein.errors import VeinError
from edge_vein.imaging import finger, quality
from edge_vein.imaging.flatten import blemishes, flatten, readable
from edge_vein.imaging.pattern import check_pattern

# Templates made one way do not match probes made another, so a change to this package needs a new name.
PREPROCESSING = "flat-1"
REGION_SHAPES = {"finger": (72, 160), "palm": (112, 112)}


@dataclass(frozen=True)
class Region:
    pixels: np.ndarray
    valid: np.ndarray  # where clean tissue shows, neither black nor saturated
    flat: np.ndarray


def check_supported(sensor: Sensor) -> None:
    if sensor.modality not in REGION_SHAPES or (sensor.framing == "frame" and sensor.modality != "finger"):
        raise VeinError(
            f"Cannot read a sensor with {sensor}. Supported: finger frames, finger and palm regions (roi)."
        )


def find_region(grey: np.ndarray, sensor: Sensor) -> Region:
    """Raises Unusable, with the reason, for an image that must not be matched."""
    upright = np.ascontiguousarray(np.rot90(grey, sensor.rotate // 90))
    shape = REGION_SHAPES[sensor.modality]
    if sensor.framing == "frame":
        frame = _resize(upright, finger.WORKING_SIZE)
        outline = finger.trace_outline(frame)
        quality.check_placement(frame, outline)
        pixels, tissue = finger.unroll(frame, outline, shape)
    else:
        pixels, tissue = _resize(upright, shape), np.ones(shape[1], bool)
        quality.check_occupied(pixels)
    quality.check_exposure(pixels[:, tissue])
    valid = readable(pixels) & tissue
    region = Region(pixels, valid & ~blemishes(pixels), flatten(pixels, valid))
    check_pattern(pixels, region.flat, sensor)
    return region


def _resize(image: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return cv2.resize(image, shape[::-1], interpolation=cv2.INTER_AREA)
