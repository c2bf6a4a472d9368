"""Stores the placements that the button flow collected."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from edge_vein.errors import EnrollmentError
from edge_vein.matching.score import score, threshold
from edge_vein.matching.template import Probe, Stack
from edge_vein.recognizer import Recognizer


def enrol_placements(recognizer: Recognizer, frames: Sequence[np.ndarray]) -> str:
    """Returns the name given. Three people taking turns must not become one identity."""
    templates = [recognizer.encode(frame) for frame in frames]
    for i, template in enumerate(templates):
        others = Stack(templates[:i] + templates[i + 1 :])
        best = score(Probe(template).strengths(others).max(), len(templates) - 1, recognizer.calibration)
        if best < threshold(recognizer.false_accept_rate, 1):
            raise EnrollmentError(
                f"Placement {i + 1} is unlike the others. Use one finger, placed the same way."
            )
    taken = set(recognizer.identities())
    name = next(name for n in count(1) if (name := f"{recognizer.sensor.modality}-{n}") not in taken)
    recognizer.enroll(name, frames)
    return name
