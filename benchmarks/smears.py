"""Who gets in when the same simulated marks lie on every frame."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from edge_vein import EnrollmentError, Recognizer
from edge_vein.capture.dataset import Dataset
from edge_vein.capture.images import read_grey

_IDENTITIES = 40
_SITES = (1, 2, 10)  # how many are enrolled
_STRANGERS = 10  # at each site


def mottling(depth: float, shape: tuple[int, ...]) -> np.ndarray:
    """A share of the light that varies at about the width of a vein."""
    noise = cv2.GaussianBlur(np.random.default_rng(0).standard_normal(shape), (0, 0), 2.5 * _zoom(shape))
    return 1 + depth * noise / noise.std()


def streaks(shape: tuple[int, ...]) -> np.ndarray:
    """Arcs, as a cloth leaves."""
    rng, arcs, zoom = np.random.default_rng(0), np.zeros(shape, np.float32), _zoom(shape)
    for _ in range(14):
        centre, axes = rng.random(2) * shape[::-1], rng.uniform(0.2, 0.5, 2) * shape[::-1]
        cv2.ellipse(arcs, centre.astype(int), axes.astype(int), rng.uniform(0, 180), 0, 200, 1, int(3 * zoom))
    return 1 - 0.08 * cv2.GaussianBlur(arcs, (0, 0), 1.5 * zoom)


WINDOWS: dict[str, Callable[[tuple[int, ...]], np.ndarray]] = {
    "Clean": np.ones,
    "2% mottling": partial(mottling, 0.02),
    "4% mottling": partial(mottling, 0.04),
    "Streaks": streaks,
}


def smeared_windows(dataset: Dataset, model: Path | None) -> dict[str, str]:
    """Each identity is a member at one site of each size. It enrols three frames and presents its last."""
    groups = list(dataset.identities.values())[:_IDENTITIES]
    frames, cells = np.array([[read_grey(file) for file in (*files[:3], files[-1])] for files in groups]), {}
    for window, marks in WINDOWS.items():
        smeared = np.clip(frames * marks(frames.shape[2:]), 0, 255).round().astype(np.uint8)
        for size in _SITES:
            starts = range(0, len(smeared) - size + 1, size)
            sites = [_site(np.roll(smeared, -start, 0), size, dataset, model) for start in starts]
            strangers, owners = np.sum(sites, axis=0)
            cells[f"{window}, {size} enrolled"] = (
                f"{strangers} of {_STRANGERS * len(sites)}; {owners} of {size * len(sites)}"
            )
    return cells


def _site(frames: np.ndarray, size: int, dataset: Dataset, model: Path | None) -> tuple[int, int]:
    with tempfile.TemporaryDirectory() as state, Recognizer.open(state, dataset.sensor, model) as recognizer:
        for number in range(size):
            with suppress(EnrollmentError):
                recognizer.enroll(str(number), frames[number, :3])
        named = [recognizer.identify(frame).identity for frame in frames[: size + _STRANGERS, 3]]
    return sum(map(bool, named[size:])), sum(name == str(number) for number, name in enumerate(named[:size]))


def _zoom(shape: tuple[int, ...]) -> float:
    return max(0.7, max(shape) / 376)
