"""A door in memory: the product's own enrolment and decisions, without a store."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from edge_vein import EnrollmentError
from edge_vein.capture.dataset import Dataset
from edge_vein.capture.images import read_grey
from edge_vein.capture.sensor import Sensor
from edge_vein.inference.backends import Describer
from edge_vein.inference.bundle import Calibration
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE
from edge_vein.recognition.enrolment import choose_captures
from edge_vein.recognition.gallery import Gallery, Member
from edge_vein.recognition.pipeline import Evidence, Pipeline

Frames = Sequence[np.ndarray] | np.ndarray


class Door:
    def __init__(self, sensor: Sensor, network: Describer, calibration: Calibration) -> None:
        self.pipeline, self.gallery = Pipeline(sensor, network, calibration), Gallery()

    def enrol(self, number: int, frames: Frames) -> None:
        """Someone who is refused is then missed."""
        with suppress(EnrollmentError):
            chosen = choose_captures(self.pipeline, list(frames), self.gallery, DEFAULT_FALSE_ACCEPT_RATE)
            if not chosen.already_enrolled:
                self.gallery = self.gallery.with_member(
                    Member(str(number), [c.reference for c in chosen.captures])
                )

    def present(self, frame: np.ndarray) -> Evidence:
        return self.pipeline.examine(frame, self.gallery, DEFAULT_FALSE_ACCEPT_RATE)


def halves(dataset: Dataset, identities: int | None = None) -> list[tuple[Frames, Frames]]:
    """For each of the first identities, the frames that enrol and those that probe."""
    groups = list(dataset.identities.values())[:identities]
    frames = [[read_grey(file).round().astype(np.uint8) for file in files] for files in groups]
    return [(each[: len(each) // 2], each[len(each) // 2 :]) for each in frames]
