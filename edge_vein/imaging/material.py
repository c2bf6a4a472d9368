"""Measures what a region is made of, and not whose it is. Skin, paper and glass differ in each measure."""

from typing import NamedTuple

import cv2
import numpy as np

from edge_vein.imaging.flatten import log_light
from edge_vein.imaging.ranks import median
from edge_vein.imaging.region import Tissue, sampled

_BLURS = (0.8, 1.6, 3.2)  # pixels of the region
_BORDER = 6
_ACROSS_RIM = np.arange(-14, 15, dtype=np.float32)[:, None]
_FEWEST_RIM_POINTS = 20
_FAINTEST_EDGE = (
    0.04  # log brightness for each pixel. Skin before a wall as bright as itself has none to judge.
)


class Material(NamedTuple):
    """Each is a logarithm, so a difference is a ratio."""

    resolution: float  # 0 if the camera has as many pixels as are read, and less if it has fewer
    level: float
    grain: float  # contrast at the finest scale,
    texture: float  # at twice that,
    veins: float  # and at four times
    ripple: float  # how far one frequency stands out, as a halftone's or a display's does
    sharpness: float  # of the outline. NaN if there is none.


def material_of(tissue: Tissue, camera_pixels: int) -> Material:
    light = log_light(tissue.pixels)
    blurred = [light, *(cv2.GaussianBlur(light, (0, 0), sigma) for sigma in _BLURS)]
    within = np.s_[_BORDER:-_BORDER:2, _BORDER:-_BORDER:2]
    skin = tissue.inside[within]
    bands = np.abs(np.diff([each[within][skin] for each in blurred], axis=0))
    # Capped, so that a speck or a glare counts for little.
    grain, texture, veins = np.log(
        np.minimum(bands, 3 * bands.mean(1, keepdims=True)).mean(1) + 1e-5
    ).tolist()
    return Material(
        min(0.0, float(np.log(camera_pixels / tissue.frame.size)) / 2),
        float(light[within][skin].mean()),
        grain,
        texture,
        veins,
        _ripple((light - blurred[2]) * tissue.inside),
        _sharpness(tissue),
    )


def _ripple(detail: np.ndarray) -> float:
    power = np.abs(np.fft.rfft2(detail)) ** 2 + 1e-9
    standing_out = power / cv2.blur(power, (9, 9)).clip(1e-9)
    # What whole rows and columns share is the camera's, or a joint's.
    return float(np.log(standing_out[3:-2, 3:].max()))


def _sharpness(tissue: Tissue) -> float:
    """The outline's steepest slope, over what a blur leaves of it. A copy has met a lens twice."""
    points = tissue.outline
    clear_of_border = np.all((points > 4) & (points < np.subtract(tissue.frame.shape[::-1], 5)), axis=1)
    if clear_of_border.sum() < _FEWEST_RIM_POINTS:
        return np.nan
    along = np.roll(points, 2, 0) - np.roll(points, -2, 0)
    across = (
        along[:, ::-1]
        * np.array([1, -1], np.float32)
        / (np.linalg.norm(along, axis=1, keepdims=True) + np.float32(1e-6))
    )
    profiles = np.log(
        sampled(tissue.frame, (points[:, None] + across[:, None] * _ACROSS_RIM)[clear_of_border]) + 16
    )
    fine, coarse = (
        np.abs(np.diff(cv2.GaussianBlur(profiles, (0, 1), sigma))[:, 8:-8]).max(1) + 1e-4
        for sigma in (0.6, 3)
    )
    clear = coarse > _FAINTEST_EDGE
    return float(np.log(median((fine / coarse)[clear]))) if clear.mean() > 0.5 else np.nan
