"""Compares grids of bit cells at every shift. These loops are where matching spends its time.

They copy with plain loops: assigning one slice to another costs Numba seconds and megabytes to compile.
"""

from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic
from numpy.lib.stride_tricks import sliding_window_view

# Moving one cell away from the neighbouring strip costs this many agreeing bits.
_SLIP_ACROSS, _SLIP_ALONG = 30, 60
# Counted as compared but not agreeing, so that a sliver of overlap cannot look significant.
_DOUBT_BITS = 1000
# A tally keeps the bits compared in its low half and the net agreement in its high half:
# the maximum of two tallies is then the better agreement, and brings its own count along.
_HALF = 32
_COUNT = 2**_HALF - 1


def as_words(cells: np.ndarray) -> np.ndarray:
    """(plane, row, column) 32-bit cells as (plane, column pair, row) 64-bit words."""
    return np.ascontiguousarray(np.ascontiguousarray(cells).view(np.uint64).transpose(0, 2, 1))


def at_every_shift(cells: np.ndarray, reach: tuple[int, int]) -> np.ndarray:
    """(plane, column pair, padded row, shift along) words. All shifts of one word lie side by side."""
    padded = np.pad(cells, [(0, 0), *((cells_away, cells_away) for cells_away in reach)]).astype(np.uint64)
    pairs = padded[..., :-1] | padded[..., 1:] << np.uint64(32)
    return np.ascontiguousarray(
        sliding_window_view(pairs, 2 * reach[1] + 1, axis=2)[:, :, ::2].swapaxes(1, 2)
    )


@intrinsic
def _popcount(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@njit(cache=True, nogil=True)
def _add_strip(words: np.ndarray, probe: np.ndarray, first: int, tallies: np.ndarray) -> None:
    """Tally a strip of four cell columns at every shift."""
    width = probe.shape[3]
    signs_a, masks_a = probe[0, first].ravel(), probe[1, first].ravel()
    signs_b, masks_b = probe[0, first + 1].ravel(), probe[1, first + 1].ravel()
    for row in range(words.shape[2]):
        sign_a, mask_a = words[0, first, row], words[1, first, row]
        sign_b, mask_b = words[0, first + 1, row], words[1, first + 1, row]
        start = np.uint64(row * width)  # unsigned indices need no wrap-around test, so the loop vectorises
        for shift in range(np.uint64(len(tallies))):
            at = start + shift
            both_a, both_b = mask_a & masks_a[at], mask_b & masks_b[at]
            compared = _popcount(both_a) + _popcount(both_b)
            differing = _popcount((sign_a ^ signs_a[at]) & both_a) + _popcount(
                (sign_b ^ signs_b[at]) & both_b
            )
            tallies[shift] += ((compared - 2 * differing) << _HALF) + compared


@njit(cache=True, nogil=True)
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
        best[i] = max(here[i], max(before[i], after[i]) - (cost << _HALF))


@njit(cache=True, nogil=True, fastmath=True)
def significance(stack: np.ndarray, probe: np.ndarray) -> np.ndarray:
    """For each template, net agreeing bits over the root of the bits compared, at the best alignment.

    Each strip may sit one cell from its neighbour, which follows a finger that tilts, twists or bends.
    """
    width = probe.shape[3]
    tallies = np.empty((probe.shape[2] - stack.shape[3] + 1) * width, np.int64)
    scratch = np.empty_like(tallies)
    best = np.zeros(len(stack))
    for i, words in enumerate(stack):
        tallies[:] = 0
        for first in range(0, words.shape[1], 2):
            _slip(tallies, 1, _SLIP_ALONG, scratch)
            for end in range(0, len(tallies), width):  # no slipping from one row of shifts into the next
                scratch[end], scratch[end - 1] = tallies[end], tallies[end - 1]
            _slip(scratch, width, _SLIP_ACROSS, tallies)
            _add_strip(words, probe, first, tallies)
        for tally in tallies:
            best[i] = max(best[i], (tally >> _HALF) / np.sqrt((tally & _COUNT) + _DOUBT_BITS))
    return best


@njit(cache=True, nogil=True)
def agreement(words: np.ndarray, probe: np.ndarray) -> np.ndarray:
    """Net agreeing bits at every rigid shift."""
    tallies = np.zeros((probe.shape[2] - words.shape[2] + 1) * probe.shape[3], np.int64)
    for first in range(0, words.shape[1], 2):
        _add_strip(words, probe, first, tallies)
    return tallies >> _HALF
