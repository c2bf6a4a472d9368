"""What belongs to one finger or palm and stays the same in every capture."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge_vein.synthesis.fields import log_uniform, smooth_noise

FINGER_SURFACE = (144, 240)  # around the finger, along it
PALM_SURFACE = (176, 176)
_SUBPIXEL_BITS = 4
_STEP = 4.0  # pixels between the points of a vessel


@dataclass(frozen=True)
class Anatomy:
    """Maps of absorbance over the unrolled skin."""

    depths: tuple[np.ndarray, ...]  # vessels and tissue, shallowest first
    creases: np.ndarray
    joints: np.ndarray


def grow_finger(rng: np.random.Generator) -> Anatomy:
    rows, columns = FINGER_SURFACE
    x = np.arange(columns, dtype=np.float32) + 2 * smooth_noise(rng, FINGER_SURFACE, 40)
    places = (rng.uniform(45, 80), rng.uniform(140, 175))
    # The gap between two bones passes more light.
    joints = sum(-rng.uniform(0.15, 0.6) * np.exp(-(((x - at) / rng.uniform(14, 28)) ** 2)) for at in places)
    folds = np.zeros(FINGER_SURFACE, np.uint8)
    for at in np.repeat(places, 3):
        start = (at + rng.normal(8, 4), rng.uniform(-10, rows / 2))
        _draw(folds, _wander(rng, start, np.pi / 2, rng.uniform(40, rows), 0.06), 1, rng.uniform(0.3, 1))
    creases = -log_uniform(rng, 0.02, 0.12) * _blur(folds, rng.uniform(0.8, 1.8))
    creases += log_uniform(rng, 0.001, 0.005) * smooth_noise(rng, FINGER_SURFACE, 2.5)
    return Anatomy(_depths(rng, FINGER_SURFACE, heading=0, fan=0.25), creases, np.asarray(joints, np.float32))


def grow_palm(rng: np.random.Generator) -> Anatomy:
    size = PALM_SURFACE[0]
    folds = np.zeros(PALM_SURFACE, np.uint8)
    grain = rng.uniform(0, np.pi)
    for count, longest, strength in ((4, size, 1.0), (int(rng.integers(40, 220)), 45, 0.5)):
        for _ in range(count):
            heading = rng.normal(grain, 0.5) + np.pi / 2 * rng.integers(4)
            fold = _wander(rng, rng.uniform(0, size, 2), heading, rng.uniform(0.3, 1) * longest, 0.07)
            _draw(folds, fold, 1, strength * rng.uniform(0.3, 1))
    # Light from one side makes a crease a dark line beside a bright one.
    valleys = _blur(folds, rng.uniform(0.6, 1.1))
    creases = log_uniform(rng, 0.1, 0.5) * (valleys - rng.uniform(0, 0.8) * np.roll(valleys, (1, 1), (0, 1)))
    depths = _depths(rng, PALM_SURFACE, heading=rng.uniform(0, np.pi), fan=0.8)
    return Anatomy(depths, creases, 0.05 * smooth_noise(rng, PALM_SURFACE, 40))


def _depths(
    rng: np.random.Generator, shape: tuple[int, int], heading: float, fan: float
) -> tuple[np.ndarray, ...]:
    """Deeper vessels are wider and fewer, and scattering blurs them more."""
    contrast, scatter = log_uniform(rng, 0.17, 0.34), rng.uniform(0.8, 1.4)
    layers = []
    for trunks, width, blur, strength in ((7, 1.6, 1.0, 0.3), (4, 2.8, 1.8, 1.0), (3, 5.0, 3.4, 1.1)):
        canvas = np.zeros(shape, np.uint8)
        for _ in range(rng.integers(trunks - 1, trunks + 3)):
            direction = rng.normal(heading, fan) + np.pi * rng.integers(2)
            through = rng.uniform((0, 0), shape[::-1])
            start = through - 100 * np.array([np.cos(direction), np.sin(direction)])
            _branch(rng, canvas, start, direction, rng.uniform(130, 260), width * rng.uniform(0.7, 1.4))
        surfacing = np.exp(0.4 * smooth_noise(rng, shape, 22))
        tissue = rng.uniform(0.02, 0.07) * smooth_noise(rng, shape, 3.5 * blur * scatter)
        layers.append(contrast * strength * (_blur(canvas, blur * scatter) * surfacing + tissue))
    return tuple(layers)


def _branch(
    rng: np.random.Generator,
    canvas: np.ndarray,
    start: np.ndarray,
    heading: float,
    length: float,
    width: float,
) -> None:
    path = _wander(rng, start, heading, length, rng.uniform(0.2, 0.5))
    _draw(canvas, path, width, rng.uniform(0.5, 1))
    for _ in range(rng.poisson(length / 90) if length > 35 else 0):
        turn = rng.choice((-1, 1)) * rng.uniform(0.4, 1.3)
        fork = path[rng.integers(len(path))]
        _branch(rng, canvas, fork, heading + turn, length * rng.uniform(0.12, 0.4), width * 0.75)


def _wander(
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


def _draw(canvas: np.ndarray, path: np.ndarray, width: float, strength: float) -> None:
    points = np.round(path * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(canvas, [points], False, 255 * strength, max(1, round(width)), cv2.LINE_AA, _SUBPIXEL_BITS)


def _blur(canvas: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(canvas.astype(np.float32) / 255, (0, 0), sigma)
