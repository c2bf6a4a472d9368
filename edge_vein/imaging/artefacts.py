"""Finds what belongs to the sensor, not the person. It is in everyone's image, so it would match everyone."""

import cv2
import numpy as np

from edge_vein.imaging.flatten import log_light, readable
from edge_vein.imaging.ranks import median, quantile

_MARGIN = np.ones((7, 7), np.uint8)
_PATCH = (21, 21)


def clean_tissue(pixels: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Away from dust, housing, glare and black: marks far sharper, darker or brighter than tissue is."""
    light = log_light(pixels)
    detail = np.abs(cv2.GaussianBlur(light, (0, 0), 1) - cv2.GaussianBlur(light, (0, 0), 2))
    sampled = inside[::2, ::2]
    usual, strong = (quantile(detail[::2, ::2][sampled], share) for share in (0.5, 0.9))
    # A long border raises the strong level by itself, so the usual level sets a limit too.
    marks = detail > min(3.3 * strong, max(11 * usual, 0.015))
    relative = pixels / median(pixels[::2, ::2][sampled])
    marks |= (relative < 0.3) | (relative > 5) | ~readable(pixels)
    return inside & (cv2.dilate(marks.astype(np.uint8), _MARGIN) == 0)


def asymmetric(flat: np.ndarray) -> np.ndarray:
    """Where the pattern is unlike its mirror images. Vignetting is symmetric, and veins are not."""
    detail = cv2.GaussianBlur(flat, (0, 0), 1.2) - cv2.GaussianBlur(flat, (0, 0), 3)
    detail /= np.sqrt(cv2.blur(detail * detail, _PATCH) + 1e-3)
    return cv2.blur(detail * mean_mirror(detail), _PATCH) < 0.4


def mean_mirror(image: np.ndarray) -> np.ndarray:
    return (image[::-1] + image[:, ::-1] + image[::-1, ::-1]) / 3
