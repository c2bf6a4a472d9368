"""Tells a vein pattern from noise, stripes and smooth tubes, by its spectrum."""

from functools import cache

import cv2
import numpy as np

from edge_vein.capture.sensor import Sensor
from edge_vein.imaging.reasons import Reason, Unusable

# Each comment gives the least that real captures showed.
_LEAST_OVER_NOISE = {"frame": 6.0, "roi": 2.2}  # 15 and 3.1
_LEAST_BREADTH = 0.032  # 0.054
_LEAST_CONTRAST = 4e-4  # 7e-4
_LEAST_COARSE_CONTRAST = {"finger": {"frame": 7e-3, "roi": 4e-3}, "palm": {"roi": 7e-3}}  # 1e-2, 5e-3, 1e-2


def check_pattern(pixels: np.ndarray, flat: np.ndarray, sensor: Sensor) -> None:
    window, cycles, across = _spectrum_layout(flat.shape)
    power = np.abs(np.fft.rfft2(_without_lines(flat) * window)) ** 2

    def band(low: float, high: float) -> np.ndarray:
        return (cycles > low) & (cycles < high)

    def level(where: np.ndarray) -> float:
        return float(np.median(power[where])) + 1e-12

    veins, contrast = band(0.04, 0.1), _contrast(pixels)
    # Unrolling a narrow finger smooths its noise across, so a frame's noise is read along it.
    noise = band(0.17, 0.3) & (across < 0.1 if sensor.framing == "frame" else True)
    total = np.sum(np.abs(np.fft.rfft2(flat * window))[cycles > 0.02] ** 2)
    coarse_contrast = contrast * level(band(0.035, 0.07)) / level(band(0.09, 0.15))
    if not (
        level(veins) > _LEAST_OVER_NOISE[sensor.framing] * level(noise)
        # Veins fill their whole band, where stripes and grids fill a few points.
        and level(veins) * veins.sum() > _LEAST_BREADTH * total
        and contrast > _LEAST_CONTRAST
        # JPEG hides the finest noise. What it leaves is faint, and does not grow towards coarse scales.
        and coarse_contrast > _LEAST_COARSE_CONTRAST[sensor.modality][sensor.framing]
    ):
        raise Unusable(Reason.NO_VEINS)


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
