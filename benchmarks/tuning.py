"""What the tuning figures say of real frames, as they are and spoilt: python benchmarks/tuning.py SET..."""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
from tables import print_rows

from edge_vein.capture.dataset import Dataset
from edge_vein.capture.images import read_grey
from edge_vein.capture.sensor import Sensor
from edge_vein.tuning.figures import Assessment, assess

FRAMES = 30
SIGMAS = (3, 10)


def taken(scene: np.ndarray) -> np.ndarray:
    """A camera adds its noise after the lens has blurred."""
    noise = np.random.default_rng(0).normal(0, 2, scene.shape)
    return np.clip(scene + noise, 0, 255).astype(np.float32)


def sharpness(assessments: list[Assessment]) -> str:
    values = [each.value for one in assessments for each in one.figures if each.name == "sharpness"]
    return f"{np.median(values):.0f}"


def saying(words: str, assessments: list[Assessment]) -> int:
    return sum(words in (one.advice or ["Nothing"])[0] for one in assessments)


def row(dataset: Dataset) -> dict[str, object]:
    files, sensor = [file for files in dataset.identities.values() for file in files], dataset.sensor
    greys = [read_grey(files[n]) for n in np.linspace(0, len(files) - 1, FRAMES).astype(int)]
    assess(greys[0], sensor)
    began = time.process_time()
    plain = [assess(grey, sensor) for grey in greys]
    milliseconds = 1000 * (time.process_time() - began) / FRAMES
    soft, blurred = ([assess(taken(cv2.GaussianBlur(g, (0, 0), s)), sensor) for g in greys] for s in SIGMAS)
    bright, dark = ([assess(taken(gain * grey), sensor) for grey in greys] for gain in (4, 1 / 6))
    finger = sensor.modality == "finger"
    right = f"rotate = {sensor.rotate}" if finger else f'"{sensor.modality}"'
    misnamed = [assess(grey, Sensor(rotate=90 if finger and not sensor.rotate else 0)) for grey in greys]
    return {
        "Median sharpness: as taken, sigma 3, sigma 10": ", ".join(map(sharpness, (plain, soft, blurred))),
        "As taken: nothing to turn": saying("Nothing", plain),
        "Sigma 10: out of focus": saying("Out of focus", blurred),
        "4 times the light: too bright": saying("Too bright", bright),
        "A sixth: too dark": saying("Too dark", dark),
        "Wrong `[sensor]`: right one named": saying(right, misnamed),
        "CPU ms": f"{milliseconds:.0f}",
    }


if __name__ == "__main__":
    cv2.setNumThreads(1)
    print_rows(f"Of {FRAMES}", {Path(each).name: row(Dataset.open(Path(each))) for each in sys.argv[1:]})
