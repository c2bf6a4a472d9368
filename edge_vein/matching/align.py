"""Tallies agreeing bits at every shift. These loops are where matching spends its time.

They copy with plain loops: assigning one slice to another costs Numba seconds and megabytes to compile.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from edge_vein.compiled import compiled
from edge_vein.matching.parameters import DOUBT_BITS

# A tally keeps the bits compared in its low half and the net agreement in its high half:
# the maximum of two tallies is then the better agreement, and brings its own count along.
# Both fit for grids of up to 1,023 cells that hold a pattern.
_HALF = 16
_COUNT = 2**_HALF - 1


def as_words(cells: np.ndarray) -> np.ndarray:
    """(..., row, column) 32-bit cells as (..., column pair, row) 64-bit words."""
    return np.ascontiguousarray(np.ascontiguousarray(cells).view(np.uint64).swapaxes(-1, -2))


def as_cells(words: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(words.swapaxes(-1, -2)).view(np.uint32)


@compiled
def at_every_shift(cells: np.ndarray, reach: tuple[int, int]) -> np.ndarray:
    """(plane, column pair, padded row, shift along) words. All shifts of one word lie side by side."""
    planes, rows, columns = cells.shape
    words = np.zeros((planes, columns // 2, rows + 2 * reach[0], 2 * reach[1] + 1), np.uint64)
    padded = np.zeros(columns + 2 * reach[1], np.uint64)
    for plane, row in np.ndindex(planes, rows):
        for column in range(columns):
            padded[reach[1] + column] = cells[plane, row, column]
        for pair, shift in np.ndindex(columns // 2, words.shape[3]):
            left, right = padded[2 * pair + shift], padded[2 * pair + shift + 1]
            words[plane, pair, reach[0] + row, shift] = left | right << np.uint64(32)
    return words


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    return types.Integer.from_bitwidth(word.bitwidth)(word), lambda context, builder, _, args: builder.ctpop(
        args[0]
    )


@compiled
def add_block(
    words: np.ndarray, probe: np.ndarray, first: int, top: int, bottom: int, tallies: np.ndarray
) -> bool:
    """Tally some rows of four cell columns at every shift. False if none of their bits is trusted."""
    width, any_trusted = probe.shape[3], False
    signs_a, masks_a = probe[0, first].ravel(), probe[1, first].ravel()
    signs_b, masks_b = probe[0, first + 1].ravel(), probe[1, first + 1].ravel()
    for row in range(top, bottom):
        sign_a, mask_a = words[0, first, row], words[1, first, row]
        sign_b, mask_b = words[0, first + 1, row], words[1, first + 1, row]
        if not mask_a | mask_b:
            continue
        any_trusted = True
        start = np.uint64(row * width)  # unsigned indices need no wrap-around test, so the loop vectorises
        for shift in range(np.uint64(len(tallies))):
            at = start + shift
            both_a, both_b = mask_a & masks_a[at], mask_b & masks_b[at]
            compared = popcount(both_a) + popcount(both_b)
            differing = popcount((sign_a ^ signs_a[at]) & both_a) + popcount((sign_b ^ signs_b[at]) & both_b)
            tallies[shift] += ((compared - 2 * differing) << _HALF) + compared
    return any_trusted


@compiled
def best_significance(tallies: np.ndarray) -> float:
    """The most net agreeing bits for the root of the bits compared."""
    # Non-negative floats order as their bits do, and a maximum of integers vectorises.
    best = np.int32(0)
    for shift in range(len(tallies)):
        agreeing, compared = (
            np.float32(np.int32(tallies[shift] >> _HALF)),
            np.float32(np.int32(tallies[shift] & _COUNT)),
        )
        squared = np.float32(agreeing * abs(agreeing) / (compared + np.float32(DOUBT_BITS)))
        best = max(best, squared.view(np.int32))
    return np.sqrt(np.int32(best).view(np.float32))


@compiled
def slip(tallies: np.ndarray, width: int, across: int, along: int, scratch: np.ndarray) -> None:
    """Lets each shift take a neighbour's tally, at a cost in agreeing bits."""
    _slip(tallies, 1, along, scratch)
    for end in range(0, len(tallies), width):  # no slipping from one row of shifts into the next
        scratch[end], scratch[end - 1] = tallies[end], tallies[end - 1]
    _slip(scratch, width, across, tallies)


@compiled
def _slip(source: np.ndarray, step: int, cost: int, target: np.ndarray) -> None:
    for i in range(step):
        target[i], target[-1 - i] = source[i], source[-1 - i]
    before, here, after, best = (
        source[: -2 * step],
        source[step:-step],
        source[2 * step :],
        target[step:-step],
    )
    for i in range(len(best)):
        best[i] = max(here[i], np.int32(max(before[i], after[i]) - (cost << _HALF)))


@compiled
def spread(upper: np.ndarray, lower: np.ndarray, width: int, cost: int, both: np.ndarray) -> None:
    """Sums two blocks' tallies. At a cost in agreeing bits, they may sit a cell nearer or further apart."""
    for shift in range(len(both) - width, len(both)):
        both[shift] = upper[shift] + lower[shift]
    next_upper, next_lower = upper[width:], lower[width:]
    for shift in range(len(next_upper)):
        apart = max(np.int32(upper[shift] + next_lower[shift]), np.int32(next_upper[shift] + lower[shift]))
        both[shift] = max(np.int32(upper[shift] + lower[shift]), np.int32(apart - (cost << _HALF)))


@compiled
def agreement(words: np.ndarray, probe: np.ndarray) -> np.ndarray:
    """Net agreeing bits at every rigid shift."""
    tallies = np.zeros((probe.shape[2] - words.shape[2] + 1) * probe.shape[3], np.int32)
    for first in range(0, words.shape[1], 2):
        add_block(words, probe, first, 0, words.shape[2], tallies)
    return tallies >> _HALF
