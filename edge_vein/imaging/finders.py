"""Runs the small networks that find skin, finger gaps and veins. They learnt from drawings alone."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from edge_vein.sessions import open_session

SHIPPED = Path(__file__).with_name("networks")
INPUT = "pixels"

Finder = Callable[[np.ndarray], list[np.ndarray]]


def find(name: str, pictures: list[np.ndarray]) -> list[np.ndarray]:
    """The network's outputs, each with a row for each picture."""
    return _shipped(name)(np.array(pictures, np.float32))


def standardised(pixels: np.ndarray) -> np.ndarray:
    """The same whatever the exposure. The logarithm keeps a lamp at the edge from drowning dim skin."""
    light = np.log(pixels + np.float32(0.25 * pixels.mean() + 1))
    return (light - light.mean()) / (light.std() + np.float32(0.05))


def open_finder(model: bytes) -> Finder:
    session = open_session(model)
    return lambda pictures: session.run(None, {INPUT: pictures[:, None]})


@cache
def _shipped(name: str) -> Finder:
    return open_finder((SHIPPED / f"{name}.onnx").read_bytes())
