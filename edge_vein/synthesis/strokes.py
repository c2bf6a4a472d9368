"""Lines that wander and fork, which become vessels, creases and hair."""

import cv2
import numpy as np

from edge_vein.synthesis.fields import smooth_noise

_SUBPIXEL_BITS = 4
_STEP = 4.0  # pixels between the points of a vessel


def branch(
    rng: np.random.Generator,
    canvas: np.ndarray,
    start: np.ndarray,
    heading: float,
    length: float,
    width: float,
) -> None:
    path = wander(rng, start, heading, length, rng.uniform(0.2, 0.5))
    draw(canvas, path, width, rng.uniform(0.5, 1))
    for _ in range(rng.poisson(length / 90) if length > 35 else 0):
        turn = rng.choice((-1, 1)) * rng.uniform(0.4, 1.3)
        fork = path[rng.integers(len(path))]
        branch(rng, canvas, fork, heading + turn, length * rng.uniform(0.12, 0.4), width * 0.75)


def wander(
    rng: np.random.Generator,
    start: np.ndarray | tuple[float, float],
    heading: float,
    length: float,
    sway: float,
) -> np.ndarray:
    """Points (x, y) of a line whose direction sways by about `sway` radians."""
    steps = int(length / _STEP) + 2
    directions = heading + sway * smooth_noise(rng, (1, steps), 4)[0]
    return np.add(start, _STEP * np.cumsum([np.cos(directions), np.sin(directions)], axis=1).T)


def draw(canvas: np.ndarray, path: np.ndarray, width: float, strength: float) -> None:
    points = np.round(path * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(canvas, [points], False, 255 * strength, max(1, round(width)), cv2.LINE_AA, _SUBPIXEL_BITS)


def soften(canvas: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(canvas.astype(np.float32) / 255, (0, 0), sigma)


def fill(canvas: np.ndarray, outline: np.ndarray, strength: float = 1) -> None:
    points = np.round(outline * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(canvas, [points], 255 * strength, cv2.LINE_AA, _SUBPIXEL_BITS)


def rounded(corners: np.ndarray | list) -> np.ndarray:
    """A smooth line between the same two ends, by Chaikin's corner cutting."""
    path = np.asarray(corners, float)
    for _ in range(2):
        quarter = np.diff(path, axis=0) / 4
        cuts = np.stack([path[:-1] + quarter, path[1:] - quarter], axis=1).reshape(-1, 2)
        path = np.concatenate([path[:1], cuts, path[-1:]])
    return path
