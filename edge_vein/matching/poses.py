"""Compares hands' grids at every shift, turn, scale and shear.

A small block of cells hardly changes under a small turn or scale; it only moves. So each block is tallied
once at every shift, and a pose is a sum of those tallies, each read where the pose puts its block.
"""

from collections.abc import Iterable
from functools import cache
from itertools import product

import numpy as np

from edge_vein.compiled import compiled
from edge_vein.matching.align import add_block, best_significance, slip
from edge_vein.matching.parameters import BLOCK_SLIP, HAND_REACH, SCALES, SHEARS, TURNS

REACH = HAND_REACH
_MOST_MOVE = 3  # cells
_BLOCK = 4


def suits(rows: int, columns: int) -> bool:
    """A hand's square turns and scales as a whole, where a finger bends and rolls."""
    return rows == columns


def significance(stack: np.ndarray, probe: np.ndarray) -> np.ndarray:
    """For each template, net agreeing bits over the root of the bits compared, in the best pose."""
    return _search(stack, probe, _steps(stack.shape[3]))


def moves(places: np.ndarray, poses: Iterable[tuple[float, float, float]]) -> np.ndarray:
    """(down or right, pose, place), in whole cells. Places are x + iy from the grid's middle."""
    degrees, scales, shears = np.array(list(poses)).T
    moved = np.outer(scales * np.exp(1j * np.radians(degrees)) - 1, places) + np.outer(shears, places.imag)
    return np.clip(np.round([moved.imag, moved.real]), -_MOST_MOVE, _MOST_MOVE).astype(np.int64)


@cache
def _steps(side: int) -> np.ndarray:
    """(pose, block): where among a tally's shifts the block's first is read."""
    y, x = np.mgrid[:side:_BLOCK, :side:_BLOCK] + (_BLOCK - side) / 2
    down, right = moves(x + 1j * y, product(TURNS, SCALES, SHEARS)) + _MOST_MOVE
    return (down * (2 * REACH[1] + 1) + right).astype(np.uint64)


@compiled
def _search(stack: np.ndarray, probe: np.ndarray, steps: np.ndarray) -> np.ndarray:
    width, side = probe.shape[3], stack.shape[3]
    shifts = (probe.shape[2] - side + 1) * width
    centres = shifts - 2 * _MOST_MOVE * (width + 1)
    tallies, scratch = np.empty(shifts + 64, np.int32), np.empty(shifts, np.int32)
    totals = np.empty((len(steps), -(-centres // 64) * 64), np.int32)  # whole vectors, with no slow remainder
    best = np.zeros(len(stack))
    for i, words in enumerate(stack):
        totals[:] = 0
        for block in range(steps.shape[1]):
            top, left = divmod(block, side // _BLOCK)
            tallies[:] = 0
            if add_block(words, probe, 2 * left, _BLOCK * top, _BLOCK * (top + 1), tallies[:shifts]):
                slip(tallies[:shifts], width, BLOCK_SLIP, BLOCK_SLIP, scratch)
                for pose in range(len(steps)):
                    step = steps[pose, block]
                    for shift in range(np.uint64(totals.shape[1])):
                        totals[pose, shift] += tallies[step + shift]
        for pose in range(len(totals)):
            total = totals[pose]  # known to be contiguous, which an iterator's rows are not
            for start in range(width - 2 * _MOST_MOVE, centres, width):  # these ran into the next row
                total[start : start + 2 * _MOST_MOVE] = 0
            best[i] = max(best[i], best_significance(total[:centres]))
    return best
