"""Removes the lighting from a region, and leaves the pattern."""

import cv2
import numpy as np

from edge_vein.imaging.ranks import median

_SATURATED = 251.0
_BLACK = 3.0
_PAD = 12
_PEDESTAL = 8  # keeps dark noise from swelling in the log


def readable(pixels: np.ndarray) -> np.ndarray:
    """Where the camera recorded a level, not the end of its range."""
    return (pixels > _BLACK) & (pixels < _SATURATED)


def log_light(pixels: np.ndarray) -> np.ndarray:
    """Light multiplies, so in the log domain it adds and can be subtracted."""
    return np.log(pixels + _PEDESTAL)


def from_log_light(light: np.ndarray) -> np.ndarray:
    return np.exp(light) - _PEDESTAL


def flatten(pixels: np.ndarray, valid: np.ndarray, *, fixed_rows: bool = True) -> np.ndarray:
    """The network's input: zero where not valid, and of about unit contrast elsewhere."""
    weight = valid.astype(np.float32)
    detail = without_light(_continued(log_light(pixels)), 6, _padded(weight, cv2.BORDER_REFLECT_101))
    detail = detail[_PAD:-_PAD, _PAD:-_PAD]
    # What a whole row shares is mostly the sensor and the finger's roundness. A free hand's rows turn with
    # its pose, and subtracting their means would draw streaks that differ in every capture.
    if fixed_rows:
        detail -= 0.8 * weight * detail.sum(1, keepdims=True) / (weight.sum(1, keepdims=True) + 1)
    return np.clip(detail / (local_mean(np.abs(detail), 10, weight) + 1e-3), -5, 5)


def without_light(light: np.ndarray, sigma: float, weight: np.ndarray) -> np.ndarray:
    """What log brightness holds that is finer than `sigma`. It is 0 where the weight is."""
    share = _half_size_blur(weight, sigma) + 1e-6
    for _ in range(2):  # one pass leaves the curvature of the light
        mean = _half_size_blur(light * weight, sigma) / share
        light = (light - cv2.resize(mean, light.shape[::-1])) * weight
    return light


def filled(pixels: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """With the skin's level carried on over the background, so that its outline is no pattern."""
    weight = inside.astype(np.float32)
    middle = median(pixels[inside])
    return np.where(inside, pixels, middle + local_mean(pixels - middle, 5, weight))


def _continued(light: np.ndarray) -> np.ndarray:
    """Slopes carried on past the borders. A mirror would fold them into lines that every finger shares."""
    border = _padded(cv2.GaussianBlur(light, (0, 0), 1), cv2.BORDER_REPLICATE)
    continued = 2 * border - _padded(light, cv2.BORDER_REFLECT_101)
    continued[_PAD:-_PAD, _PAD:-_PAD] = light
    return continued


def _padded(image: np.ndarray, border: int) -> np.ndarray:
    return cv2.copyMakeBorder(image, _PAD, _PAD, _PAD, _PAD, border)


def local_mean(values: np.ndarray, sigma: float, weight: np.ndarray) -> np.ndarray:
    """A Gaussian average. It is smooth, so it is computed at half size."""
    mean = _half_size_blur(values * weight, sigma) / (_half_size_blur(weight, sigma) + 1e-6)
    return cv2.resize(mean, values.shape[::-1])


def _half_size_blur(plane: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(cv2.resize(plane, (plane.shape[1] // 2, plane.shape[0] // 2)), (0, 0), sigma / 2)
