"""Tells a vein pattern from noise, stripes and smooth tubes, by its spectrum."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from edge_vein.capture.sensor import Sensor
from edge_vein.imaging.artefacts import mean_mirror
from edge_vein.imaging.flatten import flatten, readable
from edge_vein.imaging.reasons import Reason, Unusable

# Each comment gives the nearest that real captures came.
_LEAST_AREA = 0.4  # 0.64
_LEAST_BREADTH = 0.032  # 0.054
_LEAST_CONTRAST = 4e-4  # 7e-4


class _Limits(NamedTuple):
    least_over_noise: float
    least_coarse_contrast: float
    most_symmetry: float


_LIMITS = {
    ("finger", "frame"): _Limits(6.0, 7e-3, 0.38),  # 15, 1e-2, 0.27
    ("finger", "roi"): _Limits(1.9, 3e-3, 0.35),  # 3.5, 5e-3, 0.24
    ("palm", "roi"): _Limits(1.9, 7e-3, 0.22),  # 3.1, 1e-2, 0.12
}


def check_pattern(pixels: np.ndarray, flat: np.ndarray, valid: np.ndarray, sensor: Sensor) -> None:
    """The spectrum must pass with and without artefacts: they, or the holes they leave, can fake one."""
    contrast = _contrast(pixels)
    if not (
        valid.mean() > _LEAST_AREA
        and _symmetry(flat) < _LIMITS[sensor.modality, sensor.framing].most_symmetry
        and contrast > _LEAST_CONTRAST
        and _has_vein_spectrum(flat * valid, contrast, sensor)
        and _has_vein_spectrum(flatten(pixels, readable(pixels)), contrast, sensor)
    ):
        raise Unusable(Reason.NO_VEINS)


def _has_vein_spectrum(flat: np.ndarray, contrast: float, sensor: Sensor) -> bool:
    window, cycles, across = _spectrum_layout(flat.shape)
    power = np.abs(np.fft.rfft2(_without_lines(flat) * window)) ** 2

    def band(low: float, high: float) -> np.ndarray:
        return (cycles > low) & (cycles < high)

    def level(where: np.ndarray) -> float:
        return float(np.median(power[where])) + 1e-12

    veins, limits = band(0.04, 0.1), _LIMITS[sensor.modality, sensor.framing]
    # Unrolling a narrow finger smooths its noise across, so a frame's noise is read along it.
    noise = band(0.17, 0.3) & (across < 0.1 if sensor.framing == "frame" else True)
    total = np.sum(np.abs(np.fft.rfft2(flat * window))[cycles > 0.02] ** 2)
    coarse_contrast = contrast * level(band(0.035, 0.07)) / level(band(0.09, 0.15))
    return bool(
        level(veins) > limits.least_over_noise * level(noise)
        # Veins fill their whole band, where stripes and grids fill a few points.
        and level(veins) * veins.sum() > _LEAST_BREADTH * total
        # JPEG hides the finest noise. What it leaves is faint, and does not grow towards coarse scales.
        and coarse_contrast > limits.least_coarse_contrast
    )


def _symmetry(flat: np.ndarray) -> float:
    """Correlation with the mirror images. It is high when a lens's shading outweighs the veins."""
    smooth = cv2.GaussianBlur(flat, (0, 0), 1.5)
    return float(np.sum(smooth * mean_mirror(smooth)) / (np.sum(smooth**2) + 1e-12))


def _contrast(pixels: np.ndarray) -> float:
    """Typical relative contrast at the width of a vein."""
    light = np.log(pixels + 8)
    band = cv2.GaussianBlur(light, (0, 0), 1.5) - cv2.GaussianBlur(light, (0, 0), 3)
    band -= cv2.GaussianBlur(band, (0, 0), 4)
    return float(np.median(np.abs(_without_lines(band[8:-8:2, 8:-8:2]))))


def _without_lines(image: np.ndarray) -> np.ndarray:
    """Less what whole rows and columns share, which any tube has."""
    image = image - image.mean(0)
    return image - image.mean(1, keepdims=True)


@cache
def _spectrum_layout(shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A window, and each bin's cycles per pixel: in all, and across the finger."""
    window = np.outer(np.hanning(shape[0]), np.hanning(shape[1])).astype(np.float32)
    across = np.abs(np.fft.fftfreq(shape[0]))[:, None]
    return window, np.hypot(across, np.fft.rfftfreq(shape[1])), across
