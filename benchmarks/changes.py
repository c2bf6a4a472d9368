"""How many owners get in when every frame of a set is changed, as another sensor would change it."""

from collections.abc import Callable

import cv2
import numpy as np
from doors import Door, halves

from edge_vein.capture.dataset import Dataset
from edge_vein.capture.sensor import Sensor
from edge_vein.imaging.outline import outline_of, surest_part

_IDENTITIES, _FRAMES = 50, 3  # to enrol, and as many to probe


def skin_of(frame: np.ndarray, sensor: Sensor) -> np.ndarray:
    """As the outline network sees it."""
    if sensor.framing == "roi":
        return np.ones(frame.shape, bool)
    skin = outline_of("hand" if sensor.sees_whole_hand else "finger", frame.astype(np.float32))[0]
    return surest_part(cv2.resize(skin, frame.shape[::-1])) > 0


def changed_sets(dataset: Dataset, new_door: Callable[[], Door]) -> dict[str, str]:
    rng, people, cells = np.random.default_rng(0), halves(dataset, _IDENTITIES), {}
    changes: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "Unchanged": lambda frame: frame,
        "Background inverted": lambda frame: np.where(skin_of(frame, dataset.sensor), frame, 255 - frame),
        "A quarter narrower": lambda frame: cv2.resize(
            frame, None, fx=0.75, fy=1, interpolation=cv2.INTER_AREA
        ),
        "Gamma 0.6": lambda frame: 255 * (frame / 255) ** 0.6,
        "Gamma 1.5": lambda frame: 255 * (frame / 255) ** 1.5,
        "Noise of 5 levels": lambda frame: frame + 5 * rng.standard_normal(frame.shape, np.float32),
        "Half the resolution": lambda frame: cv2.resize(
            frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA
        ),
    }
    for name, change in changes.items():
        door = new_door()
        changed = [
            [
                [np.clip(change(frame), 0, 255).round().astype(np.uint8) for frame in half[:_FRAMES]]
                for half in person
            ]
            for person in people
        ]
        for number, (enrolling, _) in enumerate(changed):
            door.enrol(number, enrolling)
        let_in = [
            door.present(frame).credential == str(n)
            for n, (_, probes) in enumerate(changed)
            for frame in probes
        ]
        cells[name] = f"{100 * np.mean(let_in):.4g}"
    return cells
