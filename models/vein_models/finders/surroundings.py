"""All that a frame may show besides skin, and what a camera does to it. Sizes are shares of the frame."""

import cv2
import numpy as np

from edge_vein.synthesis.fields import log_uniform, smooth_noise
from edge_vein.synthesis.strokes import draw, fill

Shape = tuple[int, int]


def field(rng: np.random.Generator, shape: Shape, across: float, along: float | None = None) -> np.ndarray:
    """Smooth noise of about unit variance, with about so many features each way."""
    knots = rng.standard_normal((round(across) + 1, round(along or across) + 1), np.float32)
    return cv2.resize(knots, shape[::-1], interpolation=cv2.INTER_CUBIC)


def background(rng: np.random.Generator, shape: Shape, skin: float) -> np.ndarray:
    """Black, dim or brighter than the skin's level, with whatever a housing may hold."""
    darkest, brightest = ((0.005, 0.1), (0.06, 0.75), (1.2, 6))[rng.choice(3, p=(0.25, 0.42, 0.33))]
    level = skin * log_uniform(rng, darkest, brightest)
    y, x = np.ogrid[-1 : 1 : shape[0] * 1j, -1 : 1 : shape[1] * 1j]
    falloff = (rng.random() < 0.5) * rng.uniform(0, 0.7) * (x**2 + y**2).astype(np.float32)
    mottling = rng.uniform(0, 0.3) * field(rng, shape, 2) + rng.uniform(0, 0.08) * field(rng, shape, 9)
    light = level * np.exp(mottling - falloff)
    for _ in range(rng.poisson(4) * (rng.random() < 0.7)):
        lit = level * log_uniform(rng, 0.2, 5) if rng.random() < 0.6 else skin * log_uniform(rng, 0.05, 3)
        light += (lit * np.exp(0.2 * field(rng, shape, 5)) - light) * _thing(rng, shape)
    if rng.random() < 0.25:
        grain = field(rng, shape, rng.uniform(25, 90), rng.uniform(25, 120))
        light *= np.exp(rng.uniform(0, 0.4) * grain * np.clip(1 + field(rng, shape, 3), 0, 1.5))
    return light.astype(np.float32)


def _thing(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """A rail, rest, peg, cable or lamp. Most lie near the frame's border."""
    canvas, size, kind = np.zeros(shape, np.uint8), np.array(shape[::-1]), rng.random()
    place = rng.permutation([rng.random(), rng.integers(2) + rng.normal(0, 0.17)]) * size
    if kind < 0.55:
        sides = shape[0] * np.array([log_uniform(rng, 0.05, 3), log_uniform(rng, 0.01, 0.25)])
        angle = rng.choice([0, 0, 90, rng.uniform(0, 180)]) + rng.normal(0, 1)
        fill(canvas, cv2.boxPoints((place.tolist(), sides.tolist(), angle)))
    elif kind < 0.7:
        draw(canvas, np.array([place, place]), shape[0] * log_uniform(rng, 0.02, 0.4), 1)
    else:
        corners = place + rng.normal(0, rng.uniform(0.03, 0.17), (4, 2)) * size
        if kind < 0.88:
            fill(canvas, corners)
        else:
            draw(canvas, corners, shape[0] * log_uniform(rng, 0.005, 0.06), 1)
    width = 1 + 2 * int(shape[0] * log_uniform(rng, 0.003, 0.04))
    return cv2.blur(canvas, (width, width)) / np.float32(255)


def texture(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """Noise, blotches, stripes or a grid, in which a network that had seen only skin would find some."""
    if rng.random() < 0.5:
        stretched = (max(2, int(shape[0] / log_uniform(rng, 1, 6))), shape[1])
        pattern = cv2.resize(smooth_noise(rng, stretched, log_uniform(rng, 1, shape[0] / 6)), shape[::-1])
    else:
        pattern = gratings(rng, shape)
    return np.maximum(log_uniform(rng, 20, 170) * (1 + log_uniform(rng, 0.02, 0.7) * pattern), 0)


def gratings(rng: np.random.Generator, shape: Shape, finest: float = 0) -> np.ndarray:
    """Stripes, checks or rings, from -1 to 1: up to 30 across the frame, or `finest` in each pixel."""
    y, x = np.indices(shape, np.float32) / np.float32(shape[0])
    angle = rng.choice([0, np.pi / 2, rng.uniform(0, np.pi)])
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    rings = np.hypot(x - rng.random(), y - rng.random())
    rate = 2 * np.pi * log_uniform(rng, 2.5, max(30, finest * shape[0]))
    first, second, third = (np.sin(rate * each + rng.uniform(0, 7)) for each in (along, across, rings))
    wave = (first, first, first, first * second, (first + second) / 2, third)[rng.integers(6)]
    return (np.sign(wave) if rng.random() < 0.35 else wave).astype(np.float32)


def recorded(rng: np.random.Generator, light: np.ndarray, noisiest: float = 5) -> np.ndarray:
    """With some camera's gain, black level, gamma and noise."""
    gain = log_uniform(rng, 0.7, 1.3) if rng.random() < 0.8 else log_uniform(rng, 0.12, 2.5)
    level = np.maximum(gain * light + (rng.random() < 0.5) * rng.uniform(-6, 18), 0).astype(np.float32)
    level = 255 * cv2.pow(level / 255, log_uniform(rng, 0.55, 1.55))
    level += log_uniform(rng, 0.1, noisiest) * rng.standard_normal(light.shape, np.float32)
    return np.clip(level, 0, 255)
