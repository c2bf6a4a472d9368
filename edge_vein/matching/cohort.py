"""Matches a probe against a site's people, whose levels even out each picture's luck with strangers."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np

from edge_vein.inference.bundle import Calibration
from edge_vein.matching.block import Block
from edge_vein.matching.cores import shared_out
from edge_vein.matching.levels import SURELY_THE_SAME, gain, level_among
from edge_vein.matching.score import score, site_excess, usual_at_most
from edge_vein.matching.shortlist import best_of_each
from edge_vein.matching.template import Probe, Stack, Template, as_enrolled

_SAMPLE = 24  # identities, at most
_SMALLEST_SAMPLE = 3  # fewer give neither a level nor an excess
_MATCHED_AT_ONCE = 8  # identities


class Cohort:
    """Identities and captures go by their numbers, counted through the blocks."""

    def __init__(self, blocks: Sequence[Block], calibration: Calibration) -> None:
        self._members = list(chain.from_iterable(block.members for block in blocks))
        self.captures = np.concatenate([block.captures for block in blocks])
        self._firsts = np.cumsum(self.captures) - self.captures
        # Fixed, since a shortlist is chosen for its likeness to the probe.
        self._sample = np.arange(0, len(self.captures), -(-len(self.captures) // _SAMPLE))
        self._levels = np.concatenate([block.fit.levels for block in blocks])
        self._sizes = np.array([len(block.names) for block in blocks])
        self._block_starts = self._firsts[np.cumsum(self._sizes) - self._sizes]
        self._calibration, self._ceiling = calibration, np.log(usual_at_most(calibration))

    def best_strengths(self, probe: Probe, identities: np.ndarray) -> np.ndarray:
        """Each one's best capture, with that capture's gain."""

        def match(some: np.ndarray) -> np.ndarray:
            return probe.strengths(Stack([template for i in some for template in self._members[i].templates]))

        starts = range(0, len(identities), _MATCHED_AT_ONCE)
        each = np.concatenate(
            shared_out([partial(match, identities[i : i + _MATCHED_AT_ONCE]) for i in starts])
        )
        numbers = np.concatenate([self._firsts[i] + np.arange(self.captures[i]) for i in identities])
        return best_of_each(each * self.capture_gains(numbers), self.captures[identities])

    def sample_strengths(self, template: Template) -> np.ndarray:
        """Measured as a block measures its captures, so that their levels compare."""
        if len(self._sample) < _SMALLEST_SAMPLE:
            return np.empty(0)
        firsts = Stack([self._members[i].templates[0] for i in self._sample])
        return Probe(as_enrolled(template)).strengths(firsts)

    def capture_gains(self, numbers: np.ndarray) -> np.ndarray:
        """A capture is held against the others of its block."""
        known = np.isfinite(self._levels)
        totals, counts = (
            np.add.reduceat(each, self._block_starts)
            for each in (np.where(known, self._levels, 0), 1 * known)
        )
        own = np.searchsorted(self._block_starts, numbers, side="right") - 1
        usual = totals[own] / np.maximum(counts[own], 1)
        return gain(self._levels[numbers], usual, np.maximum(self._sizes[own] - 2, 0), self._ceiling)

    def probe_gain(self, sample_strengths: np.ndarray) -> tuple[float, float]:
        """Its level is held against those of the same captures. Also the `site_excess` that remains."""
        if not len(sample_strengths):
            return 1, 0
        levels, factor = self._levels[self._firsts[self._sample]], 1.0
        if (strangers := np.isfinite(levels) & (sample_strengths < SURELY_THE_SAME)).any():
            level = np.asarray(level_among(sample_strengths[strangers]))
            factor = float(gain(level, levels[strangers].mean(), strangers.sum() - 1, self._ceiling))
        return factor, site_excess(score(factor * sample_strengths, 1, self._calibration))
