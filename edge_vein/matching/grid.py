"""Grid templates: the signs of a region's descriptors, and which of them can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from edge_vein.matching import align, parameters, poses, strips
from edge_vein.matching.sketch import RoughProbe, sketch

CELL_BITS = 32
_SELF_REACH = (3, 4)


@dataclass(frozen=True, slots=True)
class Grid:
    words: bytes  # (signs or masks, column pair, row), 64 bits each
    rows: int
    columns: int
    # How much the pattern repeats itself. A few thick veins match by chance more easily.
    redundancy: float
    credit: float = 1  # the share of its strengths that counts. Only a probe's may be less.

    @property
    def cells(self) -> np.ndarray:
        """(signs or masks, row, column), 32 bits each."""
        return align.as_cells(_words([self])[0])

    @classmethod
    def from_cells(cls, cells: np.ndarray, redundancy: float) -> "Grid":
        _, rows, columns = cells.shape
        return cls(align.as_words(cells).tobytes(), rows, columns, redundancy)

    @classmethod
    def from_descriptors(cls, descriptors: np.ndarray, valid: np.ndarray) -> "Grid":
        rows, columns, _ = descriptors.shape
        share = cv2.resize(valid.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)
        # The outermost cells see the network's padding, which is the same for everyone.
        seen = np.zeros((rows, columns, 1), bool)
        seen[1:-1, 1:-1, 0] = share[1:-1, 1:-1] > 0.5
        own = _whitened(_less_neighbours(descriptors, seen), seen)
        bits = np.stack([own > parameters.TRUSTED_ABOVE, np.abs(own) > parameters.TRUSTED_ABOVE]) & seen
        cells = np.packbits(bits.ravel()).view("<u4").reshape(2, rows, columns)
        echoes = align.agreement(align.as_words(cells), align.at_every_shift(cells, _SELF_REACH))
        redundancy = float(np.sum((echoes / max(echoes.max(), 1)) ** 2))
        return cls.from_cells(cells, redundancy)


class Stack:
    """Templates laid out for matching."""

    def __init__(self, templates: Sequence[Grid]) -> None:
        self.words = _words(templates)
        self.discounts = np.array([_discount(template) for template in templates])


def sketches(templates: Sequence[Grid]) -> np.ndarray:
    return np.array([sketch(template.cells) for template in templates])


class Probe:
    """A template prepared for comparison with many."""

    def __init__(self, template: Grid) -> None:
        self._search = poses if poses.suits(template.rows, template.columns) else strips
        self._cells = template.cells
        self._shifted = align.at_every_shift(self._cells, self._search.REACH)
        self._discount = _discount(template) / template.credit

    def strengths(self, stack: Stack) -> np.ndarray:
        """About 3 for a stranger and 30 for the owner, whatever the sensor."""
        return self._search.significance(stack.words, self._shifted) / (stack.discounts * self._discount)

    def likeness(self, sketches: np.ndarray) -> np.ndarray:
        return self._rough.likeness(sketches)

    def close_likeness(self, sketches: np.ndarray) -> np.ndarray:
        return self._rough.likeness(sketches, closely=True)

    @cached_property
    def _rough(self) -> RoughProbe:
        return RoughProbe(self._cells)


def _words(templates: Sequence[Grid]) -> np.ndarray:
    words = np.frombuffer(bytearray().join(template.words for template in templates), "<u8")
    return words.reshape(len(templates), 2, -1, templates[0].rows)


def _less_neighbours(descriptors: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Long lines along a finger or hand are the sensor, tendons, or veins that everyone has."""
    weight, reach = seen.astype(np.float32), (parameters.SHARED_CELLS, 1)
    shared = cv2.blur(descriptors * weight, reach) / (cv2.blur(weight, reach)[..., None] + np.float32(1e-3))
    return descriptors - np.float32(parameters.SHARED_ALONG) * shared


def _whitened(descriptors: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """With channels that are unrelated and equally strong, so that the commonest lines count for less."""
    rows = descriptors[seen[..., 0]]
    variances, axes = np.linalg.eigh(rows.T @ rows / max(len(rows), 1))
    floor = parameters.WHITENING_FLOOR * variances.mean() + 1e-9
    return descriptors @ (axes / np.sqrt(np.abs(variances) + floor) @ axes.T)


def _discount(template: Grid) -> float:
    return max(parameters.LEAST_REDUNDANCY, template.redundancy)
