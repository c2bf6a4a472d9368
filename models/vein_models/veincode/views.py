"""Two views of one region, as an unknown sensor might show it on two days.

What differs between the views is what the network learns to ignore.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from edge_vein.imaging.flatten import flatten, readable
from edge_vein.synthesis.fields import log_uniform, smooth_noise

VIEW = (64, 96)
_Y, _X = np.indices(VIEW, np.float32) - np.array(VIEW, np.float32)[:, None, None] / 2


def pair_of_views(
    rng: np.random.Generator, region: np.ndarray, others: Sequence[np.ndarray]
) -> list[np.ndarray]:
    zoom = rng.uniform(0.7, 1.1, 2) * rng.choice((-1, 1), 2)
    slack = np.maximum(0, region.shape - np.abs(zoom) * VIEW)
    centre = (region.shape + rng.uniform(-1, 1, 2) * slack) / 2
    contrast, blur, noise = (
        log_uniform(rng, 0.4, 1.3),
        log_uniform(rng, 0.3, 2),
        log_uniform(rng, 0.002, 0.03),
    )
    region = region * np.exp(_texture(rng, region.shape))
    views = []
    for _ in range(2):
        tissue = _misplaced(rng, region, centre, zoom) + _ghost(rng, others[int(rng.integers(len(others)))])
        tissue = contrast * cv2.GaussianBlur(tissue, (0, 0), blur * rng.uniform(0.75, 1.3))
        pixels = _recorded(rng, tissue + _lighting(rng) + _specks(rng) + noise * _grain(rng))
        views.append(flatten(pixels, readable(pixels)))
    return views


def _texture(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Shapeless detail that both views share: in real tissue, much of an identity is not a crisp line."""
    texture = np.zeros(shape, np.float32)
    for grain in (2.5, 5, 10):
        squeezed = smooth_noise(rng, (shape[0], int(shape[1] / log_uniform(rng, 1, 2.5))), grain)
        stretched = cv2.resize(squeezed, shape[::-1], interpolation=cv2.INTER_CUBIC)
        texture += log_uniform(rng, 0.0012, 0.012) * grain**0.7 * stretched
    return texture


def _misplaced(
    rng: np.random.Generator, region: np.ndarray, centre: np.ndarray, zoom: np.ndarray
) -> np.ndarray:
    """Log brightness, off by the pixel or two that matching by whole cells leaves."""
    rows, columns = (
        (middle + step * (place + 0.7 * smooth_noise(rng, VIEW, 30) + rng.uniform(-1, 1))).astype(np.float32)
        for middle, step, place in zip(centre, zoom, (_Y, _X), strict=True)
    )
    return _centred_log(cv2.remap(region, columns, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT))


def _ghost(rng: np.random.Generator, other: np.ndarray) -> np.ndarray:
    """Faint vessels that show on one day only."""
    return rng.uniform(-0.3, 0.3) * _centred_log(other[: VIEW[0], : VIEW[1]])


def _lighting(rng: np.random.Generator) -> np.ndarray:
    uneven = rng.uniform(0, 0.15) * smooth_noise(rng, VIEW, 40)
    mottled = log_uniform(rng, 0.002, 0.025) * smooth_noise(rng, VIEW, 14)
    bands = log_uniform(rng, 0.001, 0.02) * smooth_noise(rng, (1, VIEW[1]), rng.uniform(4, 16))
    rim = rng.normal(0, 0.2) * np.exp((_Y * rng.choice((-1, 1)) - VIEW[0] / 2) / rng.uniform(2, 10))
    return uneven + mottled + (bands + rim) * (1 + 0.5 * smooth_noise(rng, VIEW, 40))


def _specks(rng: np.random.Generator) -> np.ndarray:
    """Dust and glints, which a sensor adds to everyone alike."""
    specks = np.zeros(VIEW, np.float32)
    for y, x in rng.uniform(-0.5, 0.5, (rng.poisson(1), 2)) * VIEW:
        specks += rng.normal(0, 0.1) * np.exp(-((_Y - y) ** 2 + (_X - x) ** 2) / rng.uniform(2, 14))
    return specks


def _grain(rng: np.random.Generator) -> np.ndarray:
    clumps = rng.uniform(0, 0.7) * smooth_noise(rng, VIEW, rng.uniform(2, 4))
    return (rng.standard_normal(VIEW, np.float32) + clumps) * np.exp(0.4 * smooth_noise(rng, VIEW, 30))


def _recorded(rng: np.random.Generator, log_light: np.ndarray) -> np.ndarray:
    """Exposed, clipped and, half the time, rounded and compressed at the camera's own resolution."""
    pixels = np.clip(log_uniform(rng, 30, 210) * np.exp(log_light), 0, 255).astype(np.float32)
    if rng.random() < 0.5:
        return pixels
    scale = rng.uniform(1.3, 2)
    large = np.round(cv2.resize(pixels, None, fx=scale, fy=scale)).astype(np.uint8)
    _, jpeg = cv2.imencode(".jpg", large, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 98))))
    decoded = cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE).astype(np.float32)
    return cv2.resize(decoded, VIEW[::-1], interpolation=cv2.INTER_AREA)


def _centred_log(pixels: np.ndarray) -> np.ndarray:
    light = np.log(np.maximum(pixels, 1))
    return light - light.mean()
