"""Says which pixels of a frame show skin, and so whether anything is there."""

from typing import Literal

import cv2
import numpy as np

from edge_vein.imaging.finders import find, standardised

SHAPE = (96, 128)  # every frame is squeezed to this
CELL = 8  # pixels of it for each vote on a hand's pose


def outline_of(part: Literal["finger", "hand"], grey: np.ndarray) -> list[np.ndarray]:
    """A logit of skin for each pixel of SHAPE. A hand also has each cell's vote on its pose."""
    small = cv2.resize(grey, SHAPE[::-1], interpolation=cv2.INTER_AREA)
    skin, *votes = (output[0] for output in find(part, [standardised(small)]))
    return [skin[0], *votes]


def surest_part(skin: np.ndarray) -> np.ndarray:
    """1 within the outline of the patch that is most surely skin. A dark vein or a ring is no hole."""
    mask = (skin > 0).astype(np.uint8)
    count, parts = cv2.connectedComponents(mask)
    if count > 2:  # the background is one
        sureness = np.bincount(parts.ravel(), (mask * skin * skin * skin).ravel())
        mask = (parts == sureness.argmax()).astype(np.uint8)
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(mask, outlines, -1, 1, cv2.FILLED)
