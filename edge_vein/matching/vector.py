"""Vector templates: one unit vector for a whole region, matched by cosine.

A vector cannot be moved as a grid can. So a probe's picture is moved instead, and described at each shift.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from edge_vein.matching import poses
from edge_vein.matching.parameters import FINGER_SHIFTS, HAND_SHIFTS

# Puts unrelated vectors at a strength of about 4, where a stranger's grid is, so that one ELM serves both.
_UNIT_STRENGTH = 6
_SMALLEST_SQUARED_DISTANCE = 1e-6  # float32 cannot tell anything nearer from a repeat


@dataclass(frozen=True)
class Vector:
    cells: np.ndarray
    # Only a probe has these. They are made when first asked for, since enrolling needs none.
    shifted: Callable[[], Sequence[np.ndarray]] = tuple

    @classmethod
    def from_descriptor(cls, descriptor: np.ndarray) -> "Vector":
        return cls(_unit(descriptor))

    def as_probe(self, picture: np.ndarray, describe: Callable[[np.ndarray], np.ndarray]) -> "Vector":
        return Vector(
            self.cells, cache(lambda: [_unit(describe(each)) for each in shifted_pictures(picture)])
        )


def _unit(descriptor: np.ndarray) -> np.ndarray:
    return (descriptor / max(float(np.linalg.norm(descriptor)), 1e-12)).astype(np.float32)


def shifted_pictures(picture: np.ndarray) -> list[np.ndarray]:
    """What comes into view is a mirror image, since an empty margin would be an edge that all share."""
    return [
        cv2.warpAffine(
            picture,
            np.array([[1.0, 0, right], [0, 1, down]]),
            picture.shape[::-1],
            flags=cv2.INTER_NEAREST,
            borderMode=cv2.BORDER_REFLECT_101,
        )
        for down, right in (HAND_SHIFTS if poses.suits(*picture.shape) else FINGER_SHIFTS)
        if down or right
    ]


class Stack:
    def __init__(self, templates: Sequence[Vector]) -> None:
        self.rows = sketches(templates)


def sketches(templates: Sequence[Vector]) -> np.ndarray:
    """A vector is quick enough to compare whole."""
    return np.stack([template.cells for template in templates])


class Probe:
    def __init__(self, template: Vector) -> None:
        self._rows = np.stack([template.cells, *template.shifted()])

    def strengths(self, stack: Stack) -> np.ndarray:
        """The inverse of the distance. It rises with the cosine, and strangers' has a near-Gumbel tail."""
        squared_distances = 2 - 2 * self.likeness(stack.rows).astype(np.float64)
        return _UNIT_STRENGTH / np.sqrt(np.maximum(squared_distances, _SMALLEST_SQUARED_DISTANCE))

    def likeness(self, sketches: np.ndarray) -> np.ndarray:
        """The cosine at the best shift."""
        return (self._rows @ sketches.T).max(0)
