"""Stores the placements that the terminal collected."""

from collections.abc import Sequence

import numpy as np

from edge_vein.errors import EnrollmentError
from edge_vein.matching.score import score, threshold
from edge_vein.matching.template import Probe, Stack
from edge_vein.recognizer import Recognizer


def enrol_placements(frames: Sequence[np.ndarray], recognizer: Recognizer, identity: str) -> None:
    """Three people taking turns must not become one identity."""
    templates = [recognizer.encode(frame) for frame in frames]
    for i, template in enumerate(templates):
        others = Stack(templates[:i] + templates[i + 1 :])
        best = score(Probe(template).strengths(others).max(), len(templates) - 1, recognizer.calibration)
        if best < threshold(recognizer.false_accept_rate, 1):
            raise EnrollmentError(
                f"Placement {i + 1} is unlike the others. Use one {recognizer.sensor.part} throughout."
            )
    recognizer.enroll(identity, frames)
