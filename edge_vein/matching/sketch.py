"""A rough comparison, ten times as quick as the full one, that picks the shortlist.

A sketch keeps a grid's most trusted cell from each small tile. Nearly all its bits are trusted, so it
needs no mask. The tiles form a few groups, which move with the pose as the full search's blocks do.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_vein.compiled import compiled
from edge_vein.matching import poses, strips
from edge_vein.matching.align import popcount

_TILE = (2, 4)
_TILES_ALONG = 2  # in a group
_RUN = 64  # shifts are taken in whole runs, since a loop's remainder is not vectorised
_CELL = np.dtype([("signs", np.uint32), ("start", np.uint16)])


class _Layout(NamedTuple):
    reach: tuple[int, int]
    groups: tuple[int, int]  # down and along
    tiles_down: int  # in a group
    poses: list[tuple[float, float]]  # degrees and scale


_FINGER = _Layout(strips.REACH, (1, 5), 12, [(0, 1), (-6, 1), (6, 1), (0, 0.9), (0, 1.1)])
_HAND = _Layout(poses.REACH, (4, 4), 4, list(product((-12, -6, 0, 6, 12), (0.93, 1, 1.07))))


class _Plan(NamedTuple):
    reach: tuple[int, int]
    tiles: np.ndarray  # (group, tile, its cells), as indices into a flattened grid
    starts: np.ndarray  # for each cell of the grid, where its shifts start in a probe
    steps: np.ndarray  # (pose, group): where among a tally's shifts the group's first is read
    noise: np.ndarray  # a padded grid that agrees with nothing


def sketch(cells: np.ndarray) -> np.ndarray:
    """(template, plane, row, column) cells as (template, group, tile)."""
    plan = _plan(*cells.shape[2:])
    sketches = np.empty((len(cells), *plan.tiles.shape[:2]), _CELL)
    _pick(cells.reshape(len(cells), 2, -1), plan.tiles, plan.starts, sketches)
    return sketches


class RoughProbe:
    def __init__(self, cells: np.ndarray) -> None:
        self._plan = _plan(*cells.shape[1:])
        down, along = self._plan.reach
        padded = self._plan.noise.copy()
        np.copyto(padded[down:-down, along:-along], cells[0], where=cells[1] != 0)
        shifted = sliding_window_view(padded, 2 * along + 1, axis=1).swapaxes(0, 1).ravel()
        self._signs = np.append(shifted, shifted[:_RUN])
        self._shifts = round((2 * down + 1) * (2 * along + 1) / _RUN) * _RUN

    def likeness(self, sketches: np.ndarray) -> np.ndarray:
        """Higher for a likelier match. It serves only to put one probe's candidates in order."""
        return -_fewest_differing(sketches, self._signs, self._plan.steps, self._shifts)


@cache
def _plan(rows: int, columns: int) -> _Plan:
    reach, groups, tiles_down, tried = _HAND if poses.suits(rows, columns) else _FINGER
    tops = np.linspace(1, rows - 1 - _TILE[0], groups[0] * tiles_down).round().reshape(-1, 1, tiles_down, 1)
    lefts = (
        np.linspace(1, columns - 1 - _TILE[1], groups[1] * _TILES_ALONG).round().reshape(-1, 1, _TILES_ALONG)
    )
    corners = (tops * columns + lefts).astype(np.int64).reshape(groups[0] * groups[1], -1, 1)
    tiles = corners + np.ravel_multi_index(tuple(np.indices(_TILE)), (rows, columns)).ravel()
    y, x = np.indices((rows, columns)).reshape(2, -1)
    middles = (x - x.mean() + 1j * (y - y.mean()))[tiles].mean((1, 2))
    moves = poses.moves(middles, [(*pose, 0) for pose in tried])
    down, right = moves - moves.min((1, 2), keepdims=True)
    padded, width = (rows + 2 * reach[0], columns + 2 * reach[1]), 2 * reach[1] + 1
    noise = np.random.default_rng(0).integers(2**32, size=padded, dtype=np.uint32)
    return _Plan(reach, tiles, (x * padded[0] + y) * width, (down * width + right).astype(np.uint64), noise)


@compiled
def _pick(cells: np.ndarray, tiles: np.ndarray, starts: np.ndarray, sketches: np.ndarray) -> None:
    for i, group, tile in np.ndindex(sketches.shape):
        best = tiles[group, tile, 0]
        for cell in tiles[group, tile]:
            if popcount(cells[i, 1, cell]) > popcount(cells[i, 1, best]):
                best = cell
        kept = sketches[i, group, tile]
        kept["signs"], kept["start"] = cells[i, 0, best], starts[best]


@compiled
def _fewest_differing(sketches: np.ndarray, probe: np.ndarray, steps: np.ndarray, shifts: int) -> np.ndarray:
    _, groups, tiles = sketches.shape
    # Past the last shift, half the bits differ, as they do by chance.
    tallies = np.full(shifts + int(steps.max()), 16 * tiles, np.int16)
    totals = np.empty((len(steps), shifts), np.int16)
    every_total, fewest = totals.ravel(), np.empty(len(sketches), np.int32)
    for i in range(len(sketches)):
        every_total[:] = 0
        for group in range(groups):
            tallies[:shifts], kept = 0, sketches[i, group]
            for tile in range(0, tiles, 4):  # four at a time, so that the tallies are seldom loaded
                a, at_a = kept[tile]["signs"], kept[tile]["start"]
                b, at_b = kept[tile + 1]["signs"], kept[tile + 1]["start"]
                c, at_c = kept[tile + 2]["signs"], kept[tile + 2]["start"]
                d, at_d = kept[tile + 3]["signs"], kept[tile + 3]["start"]
                for shift in range(np.uint64(shifts)):
                    tallies[shift] += (
                        popcount(np.uint32(a ^ probe[at_a + shift]))
                        + popcount(np.uint32(b ^ probe[at_b + shift]))
                        + popcount(np.uint32(c ^ probe[at_c + shift]))
                        + popcount(np.uint32(d ^ probe[at_d + shift]))
                    )
            for pose in range(len(steps)):
                step = steps[pose, group]
                for shift in range(np.uint64(shifts)):
                    totals[pose, shift] += tallies[step + shift]
        least = every_total[0]
        for at in range(len(every_total)):
            least = min(least, every_total[at])
        fewest[i] = least
    return fewest
