"""A rough comparison, some hundreds of times as quick as the full one, that picks the shortlist.

A sketch holds the signs of the lowest 70 spatial frequencies of each of a grid's 32 channels. A shift only
turns each frequency's phase, so the bits are counted once, and a small inverse Fourier transform then gives
the agreement at every shift. Such long waves hardly notice skin that has slipped by a cell.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from edge_vein.compiled import compiled
from edge_vein.matching import poses
from edge_vein.matching.align import popcount

_DOWN, _ALONG = 5, 7  # frequencies. Each of those down has its negative too.
_WAVES = 2 * _DOWN * _ALONG
_FINER = 3  # a probe's spectrum is sampled so much more finely, and a pose reads it at other places
_TRUSTED_ABOVE = 0.55  # of the root mean square of a probe's spectrum
_LANES = 64  # sketches that are transformed side by side


class _Layout(NamedTuple):
    lowest: float  # cycles along the grid
    reach: tuple[float, float]  # cells, down and along
    # The slopes of rows and of columns, and the scales along and down. The first pose is the usual one.
    poses: list[tuple[float, float, float, float]]


_FINGER = _Layout(
    1.5,
    (9, 13.5),
    [(slope, 0, scale, 1) for slope, scale in product((0, 0.12, -0.12, 0.24, -0.24), (1, 0.9, 1.1))],
)
_HAND = _Layout(
    0.5,
    (8, 8),
    [
        (turn, shear - turn, scale, scale)
        for shear, scale, turn in product((0, 0.17, -0.17), (1, 0.93, 1.07), (0, 0.13, -0.13, 0.26, -0.26))
        if not shear or (scale == 1 and abs(turn) < 0.2)
    ],
)


class _Transform(NamedTuple):
    """From a grid to its spectrum at some frequencies."""

    along: np.ndarray  # (frequency and cosine or sine, column)
    down: np.ndarray  # (frequency and real or imaginary, row and cosine or sine)

    @classmethod
    def at(cls, down: np.ndarray, along: np.ndarray, rows: int, columns: int) -> "_Transform":
        y, x = (
            2 * np.pi * np.outer(cycles, np.arange(size) - (size - 1) / 2) / size
            for cycles, size in ((down, rows), (along, columns))
        )
        turning = np.array([[np.cos(y), -np.sin(y)], [np.sin(y), np.cos(y)]], np.float32)
        return cls(
            np.stack([np.cos(x), np.sin(x)], 1).reshape(-1, columns).astype(np.float32),
            turning.transpose(2, 0, 3, 1).reshape(-1, 2 * rows),
        )

    def spectrum(self, cells: np.ndarray) -> np.ndarray:
        """(frequency along and down, real or imaginary and channel). Small products start no threads."""
        signs, masks = np.ascontiguousarray(cells).view(np.uint8)
        values = np.unpackbits(signs & masks).view(np.int8) - np.unpackbits(~signs & masks).view(np.int8)
        rows = self.along @ values.astype(np.float32).reshape(*cells.shape[1:], 32)
        by_frequency = rows.reshape(len(rows), -1, 64).swapaxes(0, 1).reshape(-1, 2 * len(rows), 32)
        return (self.down @ by_frequency).reshape(-1, 64)


class _Plan(NamedTuple):
    exact: _Transform
    fine: _Transform
    places: np.ndarray  # (pose, wave) in the fine spectrum
    down: np.ndarray  # (cosine or sine, shift, frequency), for the positive shifts
    along: np.ndarray


def sketch(cells: np.ndarray) -> np.ndarray:
    """A 64-bit word for each wave."""
    return _words(_plan(*cells.shape[1:]).exact.spectrum(cells) > 0)


class RoughProbe:
    def __init__(self, cells: np.ndarray) -> None:
        self._plan = _plan(*cells.shape[1:])
        spectrum = self._plan.fine.spectrum(cells)[self._plan.places]
        least = _TRUSTED_ABOVE * np.sqrt(np.mean(spectrum[0] ** 2))
        signs, masks = _words(spectrum > 0), _words(np.abs(spectrum) > least)
        # A quarter turn of phase swaps the real half with the imaginary, and negates one of them.
        half = np.uint64(32)
        self._words = np.stack(
            [signs, masks, signs << half | ~signs >> half, masks << half | masks >> half], 1
        )

    def likeness(self, sketches: np.ndarray, *, closely: bool = False) -> np.ndarray:
        """It only puts one probe's candidates in order. `closely` tries every pose, and takes longer."""
        tried = self._words if closely else self._words[:1]
        return _best_agreement(sketches, tried, self._plan.down, self._plan.along)


def _words(bits: np.ndarray) -> np.ndarray:
    return np.packbits(bits.ravel()).view("<u8").reshape(bits.shape[:-1])


@cache
def _plan(rows: int, columns: int) -> _Plan:
    layout = _HAND if poses.suits(rows, columns) else _FINGER
    down, along = np.arange(2 * _DOWN) - _DOWN + 0.5, np.arange(_ALONG) + layout.lowest
    y, x = (each.ravel() for each in np.meshgrid(down, along))
    of_rows, of_columns, longer, taller = np.array(layout.poses).T[..., None]
    moved = (y * taller + x * of_columns * rows / columns, x * longer + y * of_rows * columns / rows)
    (fine_down, at_down), (fine_along, at_along) = (
        np.unique(np.round(_FINER * (each - 0.5)).ravel() / _FINER + 0.5, return_inverse=True)
        for each in moved
    )
    return _Plan(
        _Transform.at(down, along, rows, columns),
        _Transform.at(fine_down, fine_along, rows, columns),
        (at_along * len(fine_down) + at_down).reshape(-1, _WAVES),
        _waves(down[_DOWN:] / rows, layout.reach[0], 6),
        _waves(along / columns, layout.reach[1], 9),
    )


def _waves(cycles_a_cell: np.ndarray, reach: float, shifts: int) -> np.ndarray:
    phases = 2 * np.pi * np.outer((np.arange(shifts) + 0.5) * reach / shifts, cycles_a_cell)
    return np.array([np.cos(phases), np.sin(phases)], np.float32)


@compiled
def _best_agreement(
    sketches: np.ndarray, probe: np.ndarray, down: np.ndarray, along: np.ndarray
) -> np.ndarray:
    # Non-negative floats order as their bits do, and a maximum of integers vectorises.
    best = np.zeros(len(sketches) + _LANES, np.int32)
    parts, rows = np.zeros(4 * _ALONG * _DOWN * _LANES, np.float32), np.empty(4 * _ALONG * _LANES, np.float32)
    for start in range(0, len(sketches), _LANES):
        for pose in range(len(probe)):
            _count(sketches[start : start + _LANES], probe[pose], parts)
            for shift in range(down.shape[1]):
                _sum_down(parts, down[0, shift], down[1, shift], rows)
                _sum_along(rows, along, best[start : start + _LANES])
    return best[: len(sketches)].view(np.float32)


@compiled
def _count(sketches: np.ndarray, probe: np.ndarray, parts: np.ndarray) -> None:
    """What multiplies cos cos, cos sin, sin cos and sin sin of a shift, as (part, along, down, lane)."""
    real, imaginary, part = np.empty(_WAVES, np.int32), np.empty(_WAVES, np.int32), _ALONG * _DOWN * _LANES
    for lane in range(len(sketches)):
        for wave in range(_WAVES):
            word, trusted = sketches[lane, wave], popcount(probe[1, wave])
            real[wave] = trusted - 2 * popcount((word ^ probe[0, wave]) & probe[1, wave])
            imaginary[wave] = trusted - 2 * popcount((word ^ probe[2, wave]) & probe[3, wave])
        for x in range(_ALONG):
            for y in range(_DOWN):
                plus, minus, at = (
                    (2 * x + 1) * _DOWN + y,
                    (2 * x + 1) * _DOWN - 1 - y,
                    (x * _DOWN + y) * _LANES,
                )
                parts[at + lane] = np.int32(real[plus] + real[minus])
                parts[part + at + lane] = np.int32(imaginary[plus] + imaginary[minus])
                parts[2 * part + at + lane] = np.int32(imaginary[plus] - imaginary[minus])
                parts[3 * part + at + lane] = np.int32(real[minus] - real[plus])


@compiled
def _sum_down(parts: np.ndarray, cosines: np.ndarray, sines: np.ndarray, rows: np.ndarray) -> None:
    for row in range(4 * _ALONG):
        weights = cosines if row < 2 * _ALONG else sines
        for lane in range(_LANES):
            total = np.float32(0)
            for y in range(_DOWN):
                total += weights[y] * parts[(row * _DOWN + y) * _LANES + lane]
            rows[row * _LANES + lane] = total


@compiled
def _sum_along(rows: np.ndarray, along: np.ndarray, best: np.ndarray) -> None:
    """Each pair of positive shifts stands for its three mirror images too."""
    part = _ALONG * _LANES
    for shift in range(along.shape[1]):
        for lane in range(_LANES):
            a = b = c = d = np.float32(0)
            for x in range(_ALONG):
                cosine, sine, at = along[0, shift, x], along[1, shift, x], x * _LANES + lane
                a, b = a + cosine * rows[at], b + sine * rows[part + at]
                c, d = c + cosine * rows[2 * part + at], d + sine * rows[3 * part + at]
            one, other = np.float32(a + d + abs(b + c)), np.float32(a - d + abs(b - c))
            best[lane] = max(best[lane], max(one.view(np.int32), other.view(np.int32)))
