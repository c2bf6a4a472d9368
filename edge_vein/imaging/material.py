"""Measures what a region is made of, and not whose it is. Skin, paper and glass differ in each measure."""

from typing import NamedTuple

import cv2
import numpy as np

from edge_vein.imaging.flatten import log_light
from edge_vein.imaging.ranks import median
from edge_vein.imaging.region import Tissue, sampled

_BLURS = (0.8, 1.6, 3.2)  # pixels of the region
_BORDER = 6
_PATCH = (96, 64)
_WINDOW = cv2.createHanningWindow(_PATCH, cv2.CV_32F)
_BESIDE = np.array([[1] * 8 + [0] * 5 + [1] * 8], np.float32) / 16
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
        _ripple(tissue),
        _sharpness(tissue),
    )


def _ripple(tissue: Tissue) -> float:
    """In the frame, where a grid is still straight. A crease gives a line of frequencies, not a peak."""
    middle = tissue.places[::8, ::8][tissue.inside[::8, ::8]].mean(0)
    light = log_light(cv2.getRectSubPix(tissue.frame, _PATCH, middle.tolist()))
    detail = (light - cv2.GaussianBlur(light, (0, 0), 2)) * _WINDOW
    power = np.fft.fftshift(np.abs(np.fft.rfft2(detail)) ** 2, 0).astype(np.float32)
    around = np.maximum(*(cv2.filter2D(power, -1, each) for each in (_BESIDE, _BESIDE.T)))
    return float(np.log(np.max(power / (around + 0.02 * power.mean() + 1e-9)) + 1))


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
    profiles = sampled(tissue.frame, (points[:, None] + across[:, None] * _ACROSS_RIM)[clear_of_border])
    black, white = np.quantile(tissue.frame[::4, ::4], (0.01, 0.99))  # or a pale print would have no outline
    profiles = np.log(np.maximum(profiles - black, 0) + 0.1 * (white - black) + 1, dtype=np.float32)
    fine, coarse = (
        np.abs(np.diff(cv2.GaussianBlur(profiles, (0, 1), sigma))[:, 8:-8]).max(1) + 1e-4
        for sigma in (0.6, 3)
    )
    clear = coarse > _FAINTEST_EDGE
    return float(np.log(median((fine / coarse)[clear]))) if clear.mean() > 0.5 else np.nan
