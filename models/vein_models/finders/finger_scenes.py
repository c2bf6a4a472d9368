"""Drawings of a finger in any sensor, at the size that the outline network reads."""

from typing import NamedTuple

import cv2
import numpy as np
from tqdm import trange

from edge_vein.imaging.outline import SHAPE
from edge_vein.synthesis.fields import log_uniform
from edge_vein.synthesis.strokes import draw, soften
from vein_models.finders.surroundings import background, field, texture

_Y, _X = (np.indices(SHAPE, np.float32) + 0.5) / np.array(SHAPE, np.float32)[:, None, None]


class FingerScene(NamedTuple):
    light: np.ndarray  # before the camera's gain and noise, which each use of the scene draws afresh
    skin: np.ndarray  # 255 on the finger


def finger_scenes(count: int, seed: int) -> list[FingerScene]:
    rng = np.random.default_rng(seed)
    return [_scene(rng) for _ in trange(count, desc="synthesize", disable=None)]


def _scene(rng: np.random.Generator) -> FingerScene:
    level = rng.uniform(35, 200)
    light, cover = background(rng, SHAPE, level), np.zeros(SHAPE, np.float32)
    if rng.random() < 0.1:
        light = _empty(rng, light)
    else:
        across, half_width = _lie(rng)
        depth = (1 - np.abs(across)) * half_width * SHAPE[0]
        cover = (np.clip(depth / log_uniform(rng, 0.8, 2) + 0.5, 0, 1) * (half_width > 0.02)).astype(
            np.float32
        )
        if rng.random() < 0.2:  # the two sides of a housing need not be lit alike
            light = np.where(across > 0, light, background(rng, SHAPE, level))
        if rng.random() < 0.2:  # a housing that is lit by the finger is nearly as bright
            light = light * rng.uniform(0.4, 1.1) * level / np.median(light)
        light = _panelled(rng, light)
        finger = level * np.exp(_shading(rng, np.clip(across, -1, 1)) - _veins(rng, across))
        light = _leaked(rng, light, finger * cover, depth, level)
        light += cover * (finger - light)
    light, cover = _housed(rng, light, cover, level)
    light = cv2.GaussianBlur(light.astype(np.float32), (0, 0), log_uniform(rng, 0.25, 1.1))
    return FingerScene(np.minimum(light, 4000).astype(np.float16), (255 * cover).astype(np.uint8))


def _curve(rng: np.random.Generator, bends: float) -> np.ndarray:
    return field(rng, (1, SHAPE[1]), 0, bends)


def _lie(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's place from -1 to 1 between the edges, and each column's half width."""
    x = _X[:1] - 0.5
    usual = rng.uniform(0.11, 0.44) if rng.random() < 0.75 else rng.uniform(0.38, 0.56)
    half_width = usual * (
        1 + rng.normal(0, 0.18) * x + rng.uniform(0.01, 0.06) * _curve(rng, rng.uniform(3, 7))
    )
    astray = 0.33 if rng.random() < 0.22 and usual < 0.37 else 0.05
    axis = 0.5 + rng.normal(0, astray) + rng.normal(0, 0.1) * x + rng.uniform(0, 0.03) * _curve(rng, 3)
    if rng.random() < 0.45:
        end = rng.uniform(0.28, 0.58) if rng.random() < 0.75 else rng.uniform(-0.3, 0.3)
        tip = np.clip(1 + (x - end) / rng.uniform(0.08, 0.25), 0, 1)
        half_width = half_width * np.sqrt(1.0001 - tip**2)
    return (_Y - axis) / half_width, half_width


def _shading(rng: np.random.Generator, across: np.ndarray) -> np.ndarray:
    """Log brightness: uneven light, creases, bright joints, and edges that glow or fade."""
    light = rng.uniform(0.02, 0.25) * field(rng, SHAPE, 2, 4)
    light += log_uniform(rng, 0.004, 0.05) * field(rng, SHAPE, 9)
    if rng.random() < 0.45:  # many sensors show no creases at all
        light += log_uniform(rng, 0.004, 0.06) * _curve(rng, 45) * (1 + 0.6 * field(rng, SHAPE, 4))
    for _ in range(rng.integers(4)):
        joint = ((_X - rng.random()) / rng.uniform(0.03, 0.18)) ** 2 + (across / rng.uniform(0.5, 3)) ** 2
        light += rng.uniform(-0.7, 1) * np.exp(-joint)
    if rng.random() < 0.3:  # the lamp does not reach the ends
        light -= rng.uniform(0, 2) * np.abs(2 * _X - rng.normal(1, 0.15)) ** rng.uniform(2, 5)
    for side in (across, -across):
        for reach in (log_uniform(rng, 0.12, 0.45), log_uniform(rng, 0.03, 0.12)):
            glow = (rng.random() < 0.7) * (rng.normal(0, 0.5) + 0.25 * _curve(rng, 4))
            light += glow * np.exp((side - 1) / reach)
    if rng.random() < 0.3:  # light that grazes the skin draws a thin, bright line along it
        line = np.exp((np.abs(across) - 1) / log_uniform(rng, 0.03, 0.1))
        light += rng.uniform(0.2, 1.1) * line * np.clip(0.8 + 0.4 * field(rng, SHAPE, 1, 3), 0, None)
    if rng.random() < 0.06:
        ring = np.abs(_X - rng.random() + 0.02 * across**2) < rng.uniform(0.015, 0.05)
        light += rng.choice([-1.5, -0.7, 0.6]) * ring
    return light - 0.1


def _veins(rng: np.random.Generator, across: np.ndarray) -> np.ndarray:
    lines = np.zeros(SHAPE, np.uint8)
    for _ in range(rng.integers(2, 12)):
        course = rng.uniform(-0.9, 0.9) + rng.uniform(0.05, 0.4) * _curve(rng, rng.uniform(2, 8))
        path = np.c_[np.arange(SHAPE[1]), np.abs(across - course).argmin(0)]
        start = rng.integers(-40, SHAPE[1] - 20)
        draw(
            lines,
            path[max(start, 0) : start + rng.integers(45, 160) : 2],
            rng.uniform(1, 3),
            rng.uniform(0.3, 1),
        )
    return log_uniform(rng, 0.015, 0.7) * soften(lines, log_uniform(rng, 0.6, 3))


def _leaked(
    rng: np.random.Generator, behind: np.ndarray, finger: np.ndarray, depth: np.ndarray, level: float
) -> np.ndarray:
    """Light scatters round a finger, glares past it, or is shaded by it."""
    if rng.random() < 0.4:
        spread = cv2.GaussianBlur(finger.astype(np.float32), (0, 0), log_uniform(rng, 2, 10))
        behind = behind + rng.uniform(0, 0.7) * spread
    near = np.exp(np.minimum(depth, 0) / log_uniform(rng, 1, 8)) * np.clip(field(rng, SHAPE, 2, 3), 0, 1)
    if rng.random() < 0.12:
        return behind + level * rng.uniform(0.5, 3) * near
    return behind * (1 - (rng.random() < 0.15) * 0.6 * near)


def _panelled(rng: np.random.Generator, behind: np.ndarray) -> np.ndarray:
    """A plain panel leaves a band of background as wide as a finger, which must not be taken for one."""
    for place in (_Y, 1 - _Y):
        if rng.random() < 0.2:
            panel = place + rng.choice([0, 0, rng.normal(0, 0.05)]) * _X < rng.uniform(0.05, 0.5)
            behind = np.where(panel, np.median(behind) * log_uniform(rng, 0.25, 2.5), behind)
    return behind


def _empty(rng: np.random.Generator, behind: np.ndarray) -> np.ndarray:
    kind = rng.random()
    if kind < 0.3:
        return texture(rng, SHAPE)
    if kind < 0.45:
        return log_uniform(rng, 2, 300) * np.exp(rng.normal(0, 0.3) * _X + rng.normal(0, 0.3) * _Y)
    if kind < 0.65:  # a lit slot is as wide as a finger, but straight and plain
        slot = np.abs(_Y - rng.normal(0.5, 0.05)) < rng.uniform(0.08, 0.4)
        return np.where(slot, log_uniform(rng, 60, 700) * np.exp(0.02 * field(rng, SHAPE, 1, 2)), behind)
    return _panelled(rng, behind)


def _housed(
    rng: np.random.Generator, light: np.ndarray, cover: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """The rests at a window's ends hide the finger, and so may its sides."""
    for place, chance, reach in (
        (_X, 0.25, 0.13),
        (1 - _X, 0.25, 0.13),
        (_Y, 0.1, 0.08),
        (1 - _Y, 0.1, 0.08),
    ):
        if rng.random() < chance:
            rest = np.clip((rng.uniform(0, reach) - place) / log_uniform(rng, 0.005, 0.03), 0, 1)
            lit = log_uniform(rng, 0.02, 0.4) if rng.random() < 0.8 else log_uniform(rng, 1.5, 4)
            light, cover = light + rest * (level * lit - light), cover * (1 - rest)
    return light, cover
