"""Grid templates: the signs of a region's descriptors, and which of them can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import cv2
import numpy as np

from edge_vein.matching import align, packing, poses, strips
from edge_vein.matching.sketch import RoughProbe, sketch

CELL_BITS = 32
_TRUSTED_ABOVE = 0.5  # descriptors have unit variance; weaker ones flip with noise
_SELF_REACH = (3, 4)


@dataclass(frozen=True, slots=True)
class Grid:
    packed: bytes
    rows: int
    columns: int
    # How much the pattern repeats itself. A few thick veins match by chance more easily.
    redundancy: float
    # Only a probe has these two. Its cells, with the signs of untrusted bits, each way round that it may lie:
    views: tuple[np.ndarray, ...] = ()
    credit: float = 1  # the share of its strengths that counts

    @property
    def cells(self) -> np.ndarray:
        """(signs or masks, row, column), 32 bits each."""
        return align.as_cells(_words([self])[0])

    @classmethod
    def from_cells(cls, cells: np.ndarray, redundancy: float) -> "Grid":
        _, rows, columns = cells.shape
        return cls(packing.pack(align.as_words(cells)), rows, columns, redundancy)

    @classmethod
    def from_descriptors(cls, descriptors: np.ndarray, valid: np.ndarray) -> "Grid":
        rows, columns, _ = descriptors.shape
        share = cv2.resize(valid.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)
        # The outermost cells see the network's padding, which is the same for everyone.
        seen = np.zeros((rows, columns, 1), bool)
        seen[1:-1, 1:-1, 0] = share[1:-1, 1:-1] > 0.5
        # What a whole row shares is mostly the sensor.
        row_means = (descriptors * seen).sum(1, keepdims=True) / np.maximum(seen.sum(1, keepdims=True), 1)
        centred = descriptors - 0.8 * row_means.astype(np.float32)
        bits = np.stack([centred > 0, (np.abs(centred) > _TRUSTED_ABOVE) & seen])
        cells = np.packbits(bits.ravel()).view("<u4").reshape(2, rows, columns)
        echoes = align.agreement(align.as_words(cells), align.at_every_shift(cells, _SELF_REACH))
        redundancy = float(np.sum((echoes / max(echoes.max(), 1)) ** 2))
        return replace(cls.from_cells(cells, redundancy), views=(cells,))


class Stack:
    """Templates laid out for matching."""

    def __init__(self, templates: Sequence[Grid]) -> None:
        self.words = _words(templates)
        self.discounts = np.array([_discount(template) for template in templates])


def sketches(templates: Sequence[Grid]) -> np.ndarray:
    return sketch(align.as_cells(_words(templates)))


class Probe:
    """A template prepared for comparison with many."""

    def __init__(self, template: Grid) -> None:
        self._search = poses if poses.suits(template.rows, template.columns) else strips
        self._views = template.views or (template.cells,)
        self._shifted = [align.at_every_shift(cells, self._search.REACH) for cells in self._views]
        self._discount = _discount(template) / template.credit

    def strengths(self, stack: Stack) -> np.ndarray:
        """About 3 for a stranger and 30 for the owner, whatever the sensor."""
        best = reduce(np.maximum, (self._search.significance(stack.words, view) for view in self._shifted))
        return best / (stack.discounts * self._discount)

    def likeness(self, sketches: np.ndarray) -> np.ndarray:
        return reduce(np.maximum, (view.likeness(sketches) for view in self._rough))

    @cached_property
    def _rough(self) -> list[RoughProbe]:
        return [RoughProbe(cells) for cells in self._views]


def _words(templates: Sequence[Grid]) -> np.ndarray:
    shape = templates[0].columns // 2, templates[0].rows
    return packing.unpack([template.packed for template in templates], shape)


def _discount(template: Grid) -> float:
    # No credit for a pattern finer than a typical finger's: strangers' palms share creases.
    return max(1.25, template.redundancy)
