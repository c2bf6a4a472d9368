"""Each stage of imaging as a picture for people."""

from collections.abc import Iterator

import cv2
import numpy as np

from edge_vein.capture.sensor import Sensor
from edge_vein.imaging.region import cut_tissue, prepare


def flat_picture(flat: np.ndarray) -> np.ndarray:
    return np.clip(128 + 45 * flat, 0, 255)


def stage_pictures(grey: np.ndarray, sensor: Sensor) -> Iterator[tuple[str, np.ndarray]]:
    """Yields the stages in turn, and raises Unusable at the one that refuses the frame."""
    yield "frame", grey
    tissue = cut_tissue(grey, sensor)
    if sensor.framing == "frame":
        drawn = cv2.polylines(
            tissue.frame.astype(np.uint8), [tissue.outline.round().astype(np.int32)], True, 255
        )
        if sensor.sees_whole_hand:
            cv2.polylines(
                drawn, [tissue.places[[0, 0, -1, -1], [0, -1, -1, 0]].round().astype(np.int32)], True, 255, 2
            )
        yield "outline", drawn
    yield "region", tissue.pixels
    region = prepare(tissue, sensor)
    yield "flat", flat_picture(region.flat) * region.valid
