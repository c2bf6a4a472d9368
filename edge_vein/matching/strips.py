"""Compares fingers' grids strip by strip, which follows a finger that rolls, tilts, bends or lifts."""

import numpy as np

from edge_vein.compiled import compiled
from edge_vein.matching.align import add_block, best_significance, slip, spread
from edge_vein.matching.parameters import DRIFTS, FINGER_REACH, SLIP_ACROSS, SLIP_ALONG, SPREAD

REACH = FINGER_REACH
_MOST_DRIFT = 2  # cells, at either end


@compiled
def significance(stack: np.ndarray, probe: np.ndarray) -> np.ndarray:
    """For each template, net agreeing bits over the root of the bits compared, at the best alignment."""
    _, _, pairs, rows = stack.shape
    width, strips = probe.shape[3], pairs // 2
    shifts = (probe.shape[2] - rows + 1) * width
    upper, lower, scratch = np.empty(shifts, np.int32), np.empty(shifts, np.int32), np.empty(shifts, np.int32)
    strip = np.zeros(shifts + 2 * _MOST_DRIFT, np.int32)
    totals = np.empty((len(DRIFTS), shifts), np.int32)
    best = np.zeros(len(stack))
    for i, words in enumerate(stack):
        totals[:] = 0
        for number in range(strips):
            upper[:], lower[:] = 0, 0
            add_block(words, probe, 2 * number, 0, rows // 2, upper)
            add_block(words, probe, 2 * number, rows // 2, rows, lower)
            spread(upper, lower, width, SPREAD, strip[_MOST_DRIFT:-_MOST_DRIFT])
            for way, drift in enumerate(DRIFTS):
                total = totals[way]
                moved = strip[_MOST_DRIFT + round(drift * (number - (strips - 1) / 2)) :]
                slip(total, width, SLIP_ACROSS, SLIP_ALONG, scratch)
                for shift in range(shifts):
                    total[shift] += moved[shift]
        for way in range(len(DRIFTS)):
            best[i] = max(best[i], best_significance(totals[way]))
    return best
