"""Random smooth fields, the raw material of tissue, light and bending."""

import cv2
import numpy as np


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], grain: float) -> np.ndarray:
    """Noise of about unit variance whose features are about `grain` pixels across."""
    rows, columns = shape
    knots = rng.standard_normal((int(rows / grain) + 4, int(columns / grain) + 4), dtype=np.float32)
    field = cv2.resize(knots, None, fx=grain, fy=grain, interpolation=cv2.INTER_CUBIC)
    top, left = rng.integers(0, int(2 * grain) + 1, 2)  # or every field would have its knots in one place
    return field[top : top + rows, left : left + columns] * np.float32(1.15)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
