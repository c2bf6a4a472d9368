"""Tells a vein pattern from noise, stripes and smooth tubes, by its spectrum."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from edge_vein.capture.sensor import Sensor
from edge_vein.imaging.artefacts import mean_mirror
from edge_vein.imaging.flatten import flatten, log_light, readable
from edge_vein.imaging.ranks import median
from edge_vein.imaging.reasons import Reason, Unusable

# Each comment gives the nearest that real captures came.
_LEAST_AREA = 0.4  # 0.55


class _Limits(NamedTuple):
    least_over_noise: float
    least_coarse_contrast: float
    most_symmetry: float  # more means that a lens's shading outweighs the veins
    least_breadth: float = 0.032  # 0.054
    least_contrast: float = 4e-4  # 7e-4
    rim: int = 8  # pixels that contrast leaves out, since a veinless shape has shading there too
    unrolled: bool = False


_LIMITS = {
    ("finger", "frame"): _Limits(6.0, 7e-3, 0.38, unrolled=True),  # 15, 1e-2, 0.27
    ("finger", "roi"): _Limits(1.9, 3e-3, 0.35),  # 3.5, 5e-3, 0.24
    ("palm", "roi"): _Limits(1.9, 7e-3, 0.22),  # 3.1, 1e-2, 0.12
    ("palm", "frame"): _Limits(3.0, 5e-3, 0.35, 0.032, 9e-4, 24),  # 9, 8e-3, 0.19, 0.14, 2e-3
    ("dorsal", "roi"): _Limits(3.0, 7e-3, 0.35, 0.02, 9e-4),  # no real ones were measured
    ("dorsal", "frame"): _Limits(6.0, 7e-3, 0.5, 0.02, 9e-4, 32),  # 16, 2e-2, 0.37, 0.028, 2e-3
}


def check_pattern(
    pixels: np.ndarray, inside: np.ndarray, flat: np.ndarray, valid: np.ndarray, sensor: Sensor
) -> None:
    """The spectrum must pass with and without artefacts: they, or the holes they leave, can fake one."""
    limits = _LIMITS[sensor.modality, sensor.framing]
    contrast = _contrast(pixels, limits.rim)
    seen = inside & readable(pixels)
    if not (
        valid.mean() > _LEAST_AREA
        and symmetry(flat, mean_mirror) < limits.most_symmetry
        and contrast > limits.least_contrast
        and _has_vein_spectrum(flat * valid, contrast, limits)
        and _has_vein_spectrum(flatten(pixels, seen), contrast, limits)
    ):
        raise Unusable(Reason.NO_VEINS)


def _has_vein_spectrum(flat: np.ndarray, contrast: float, limits: _Limits) -> bool:
    window, bands = _spectrum_layout(flat.shape, limits.unrolled)
    power = np.abs(np.fft.rfft2(_without_lines(flat) * window)) ** 2
    veins, noise, coarse, fine = (median(power[band]) + 1e-12 for band in bands)
    total = np.sum((flat * window) ** 2) * flat.size / 2  # the power in all bins, by Parseval's theorem
    return bool(
        veins > limits.least_over_noise * noise
        # Veins fill their whole band, where stripes and grids fill a few points.
        and veins * bands.veins.sum() > limits.least_breadth * total
        # JPEG hides the finest noise. What it leaves is faint, and does not grow towards coarse scales.
        and contrast * coarse / fine > limits.least_coarse_contrast
    )


def symmetry(flat: np.ndarray, mirror: Callable[[np.ndarray], np.ndarray]) -> float:
    """The pattern's correlation with its mirror image."""
    smooth = cv2.GaussianBlur(flat, (0, 0), 1.5)
    return float(np.sum(smooth * mirror(smooth)) / (np.sum(smooth**2) + 1e-12))


def _contrast(pixels: np.ndarray, rim: int) -> float:
    """Typical relative contrast at the width of a vein."""
    light = log_light(pixels)
    band = cv2.GaussianBlur(light, (0, 0), 1.5) - cv2.GaussianBlur(light, (0, 0), 3)
    band -= cv2.GaussianBlur(band, (0, 0), 4)
    return median(np.abs(_without_lines(band[rim:-rim:2, rim:-rim:2])))


def _without_lines(image: np.ndarray) -> np.ndarray:
    """Less what whole rows and columns share, which any tube has."""
    image = image - image.mean(0)
    return image - image.mean(1, keepdims=True)


class _Bands(NamedTuple):
    veins: np.ndarray
    noise: np.ndarray
    coarse: np.ndarray
    fine: np.ndarray


@cache
def _spectrum_layout(shape: tuple[int, int], unrolled: bool) -> tuple[np.ndarray, _Bands]:
    """A window, and which bins of the spectrum lie in each band."""
    window = np.outer(np.hanning(shape[0]), np.hanning(shape[1])).astype(np.float32)
    across = np.abs(np.fft.fftfreq(shape[0]))[:, None]
    cycles = np.hypot(across, np.fft.rfftfreq(shape[1]))

    def band(low: float, high: float) -> np.ndarray:
        return (cycles > low) & (cycles < high)

    # Unrolling a narrow finger smooths its noise across, so its noise is read along it.
    noise = band(0.17, 0.3) & (across < 0.1 if unrolled else True)
    return window, _Bands(band(0.04, 0.1), noise, band(0.035, 0.07), band(0.09, 0.15))
