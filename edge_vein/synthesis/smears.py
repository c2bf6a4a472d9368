"""Marks on a sensor's window, as the share of light that each pixel still gets."""

import cv2
import numpy as np


def mottling(shape: tuple[int, ...], depth: float, seed: int = 0, grain: float = 2.5) -> np.ndarray:
    """It varies by `depth`, at about the width of a vein."""
    noise = cv2.GaussianBlur(np.random.default_rng(seed).standard_normal(shape), (0, 0), grain * _zoom(shape))
    return 1 + depth * noise / noise.std()


def streaks(shape: tuple[int, ...], depth: float = 0.08, seed: int = 0) -> np.ndarray:
    """Arcs, as a cloth leaves."""
    rng, arcs, zoom = np.random.default_rng(seed), np.zeros(shape, np.float32), _zoom(shape)
    for _ in range(14):
        centre, axes = rng.random(2) * shape[::-1], rng.uniform(0.2, 0.5, 2) * shape[::-1]
        cv2.ellipse(arcs, centre.astype(int), axes.astype(int), rng.uniform(0, 180), 0, 200, 1, int(3 * zoom))
    return 1 - depth * cv2.GaussianBlur(arcs, (0, 0), 1.5 * zoom)


def behind(marks: np.ndarray, frames: np.ndarray | list[np.ndarray]) -> np.ndarray:
    return np.clip(np.asarray(frames) * marks, 0, 255).round().astype(np.uint8)


def _zoom(shape: tuple[int, ...]) -> float:
    return max(0.7, max(shape) / 376)
