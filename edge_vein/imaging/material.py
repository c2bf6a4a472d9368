"""Measures what a region is made of, and not whose it is. Skin, paper and glass differ in each measure."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from edge_vein.imaging.flatten import log_light
from edge_vein.imaging.ranks import median, quantile
from edge_vein.imaging.region import Tissue, sampled

_BLURS = (0.8, 1.6, 3.2)  # pixels of the region
_CELL = 4  # pixels of the region
_QUIET_SHARE = 0.7  # of the cells
_ROUNDING = (0.5, 0.12, 0.04)  # the energy that whole grey levels leave at each scale
_PATCH = (128, 96)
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
    # Contrast at three scales, each twice the last, in the direction that has the most.
    fine: float
    texture: float
    veins: float
    # The same in the direction that has the least, where it is quietest. Veins, creases and hairs are
    # lines, and leave that empty. Noise and the grain of paper fill it.
    noise: float
    grain: float
    mottling: float
    ripple: float  # how far one frequency stands out, as a halftone's or a display's does
    sharpness: float  # of the outline. NaN if there is none.


def material_of(tissue: Tissue, camera_pixels: int) -> Material:
    light = log_light(tissue.pixels)
    skin = (
        cv2.erode(_cells(tissue.inside.astype(np.float32)), np.ones((3, 3), np.uint8), borderValue=0) > 0.99
    )
    level = float(_cells(light)[skin].mean())
    blurred = [light, *(cv2.GaussianBlur(light, (0, 0), sigma) for sigma in _BLURS)]
    floors = (rounding * np.exp(-2 * level) for rounding in _ROUNDING)
    bands = (finer - coarser for finer, coarser in pairwise(blurred))
    contrasts = [_contrasts(band, skin, floor) for band, floor in zip(bands, floors, strict=True)]
    most, least = zip(*contrasts, strict=True)
    resolution = min(0.0, float(np.log(camera_pixels / tissue.frame.size)) / 2)
    return Material._make((resolution, level, *most, *least, _ripple(tissue), _sharpness(tissue)))


def _contrasts(band: np.ndarray, skin: np.ndarray, floor: float) -> tuple[float, float]:
    """From the two eigenvalues of each cell's structure tensor."""
    right, down = cv2.Sobel(band, -1, 1, 0), cv2.Sobel(band, -1, 0, 1)
    xx, yy, xy = (_cells(each)[skin] for each in (right**2, down**2, right * down))
    mean, spread = (xx + yy) / 2 + floor, np.hypot((xx - yy) / 2, xy)
    quiet = np.sort(mean - spread)[: 1 + int(_QUIET_SHARE * len(mean))]
    return float(np.log(mean + spread).mean() / 2), float(np.log(quiet).mean() / 2)


def _cells(picture: np.ndarray) -> np.ndarray:
    return cv2.resize(picture, None, fx=1 / _CELL, fy=1 / _CELL, interpolation=cv2.INTER_AREA)


def _ripple(tissue: Tissue) -> float:
    """In the frame, where a grid is still straight. A crease gives a line of frequencies, not a peak."""
    middle = tissue.places[::8, ::8][tissue.inside[::8, ::8]].mean(0)
    size = np.minimum(_PATCH, tissue.frame.shape[::-1]).tolist()
    light = log_light(cv2.getRectSubPix(tissue.frame, size, middle.tolist()))
    detail = light - cv2.blur(light, (5, 5))
    detail *= cv2.createHanningWindow(size, cv2.CV_32F) / (cv2.blur(np.abs(detail), (9, 9)) + 1e-4)
    spectrum = cv2.dft(detail, flags=cv2.DFT_COMPLEX_OUTPUT)[:, : size[0] // 2 + 1] ** 2
    power = np.fft.fftshift(spectrum[..., 0] + spectrum[..., 1], 0)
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
    # Or a pale print would have no outline.
    black, white = (quantile(tissue.frame[::4, ::4], share) for share in (0.01, 0.99))
    profiles = np.log(np.maximum(profiles - black, 0) + 0.1 * (white - black) + 1, dtype=np.float32)
    fine, coarse = (
        np.abs(np.diff(cv2.GaussianBlur(profiles, (0, 1), sigma))[:, 8:-8]).max(1) + 1e-4
        for sigma in (0.6, 3)
    )
    clear = coarse > _FAINTEST_EDGE
    return float(np.log(median((fine / coarse)[clear]))) if clear.mean() > 0.5 else np.nan
