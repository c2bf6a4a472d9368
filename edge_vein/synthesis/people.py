"""Seeded sets of synthetic identities."""

from pathlib import Path

import numpy as np
from tqdm import trange

from edge_vein.capture.images import to_jpeg
from edge_vein.capture.sensor import Sensor
from edge_vein.errors import VeinError
from edge_vein.synthesis import render
from edge_vein.synthesis.anatomy import grow_finger, grow_palm

CAPTURES = 6


def captures(sensor: Sensor, seed: int, identity: int, count: int = CAPTURES) -> list[np.ndarray]:
    """Images of one identity. They depend on the seed and its number, not on the size of the set."""
    upright = _upright(np.random.default_rng([seed, identity]), (sensor.modality, sensor.framing), count)
    return [np.rot90(image, -sensor.rotate // 90).copy() for image in upright]


def _upright(rng: np.random.Generator, kind: tuple[str, str], count: int) -> list[np.ndarray]:
    if kind == ("finger", "frame"):
        anatomy, build = grow_finger(rng), render.Build(rng.uniform(50, 75), rng.uniform(0.05, 0.3))
        return [render.finger_frame(rng, anatomy, build) for _ in range(count)]
    if kind == ("finger", "roi"):
        anatomy = grow_finger(rng)
        return [render.finger_region(rng, anatomy) for _ in range(count)]
    if kind == ("palm", "roi"):
        anatomy = grow_palm(rng)
        return [render.palm_region(rng, anatomy) for _ in range(count)]
    raise VeinError("The generator makes fingers (framing frame or roi) and palms (framing roi) only.")


def write_set(folder: Path, sensor: Sensor, identities: int, seed: int) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise VeinError(f"{folder} is not empty. Name a new folder, so that two sets do not mix.")
    for identity in trange(identities, desc="synthesize", unit="identity", disable=None):
        images = captures(sensor, seed, identity)
        home = folder / f"{identity + 1:05}"
        home.mkdir(parents=True)
        for number, image in enumerate(images, 1):
            (home / f"{number:02}.jpg").write_bytes(to_jpeg(image))
    (folder / "sensor.toml").write_text(sensor.as_toml())
