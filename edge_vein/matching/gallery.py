"""Everyone enrolled, and the decision about one probe."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from edge_vein.imaging.reasons import Reason
from edge_vein.inference.bundle import Calibration
from edge_vein.matching import elm
from edge_vein.matching.block import Block
from edge_vein.matching.cohort import Cohort
from edge_vein.matching.cores import shared_out
from edge_vein.matching.levels import SURELY_THE_SAME
from edge_vein.matching.score import score, threshold
from edge_vein.matching.shortlist import shortlist
from edge_vein.matching.template import Probe, Template

_SHORTEST_LIST, SHORTLIST_SHARE = 20, 0.015
_FAVOURITES = 3


@dataclass(frozen=True)
class Decision:
    accepted: bool
    identity: str | None
    score: float
    reason: Reason

    @property
    def try_again(self) -> bool:
        """The image was unusable, which says nothing about who presented it."""
        return self.reason not in (Reason.MATCH, Reason.NO_MATCH)


@dataclass(frozen=True)
class Ranking:
    names: list[str]
    scores: np.ndarray
    votes: np.ndarray  # the ELM's outputs

    def decide(self, false_accept_rate: float) -> Decision:
        """An ELM always names someone, so it chooses only among those whose score passes."""
        passing = self.scores >= threshold(false_accept_rate, len(self.names))
        if not passing.any():
            return Decision(False, None, float(self.scores.max(initial=0)), Reason.NO_MATCH)
        chosen = int(np.argmax(np.where(passing, self.votes, -np.inf)))
        return Decision(True, self.names[chosen], float(self.scores[chosen]), Reason.MATCH)

    def only(self, name: str) -> "Ranking":
        at = [self.names.index(name)]
        return Ranking([name], self.scores[at], self.votes[at])


def rank(
    template: Template,
    blocks: Iterable[Block],
    calibration: Calibration,
    among: Collection[str] | None = None,
) -> Ranking:
    """Scores those named in `among`, or else a shortlist. The rest get 0."""
    blocks = list(blocks)
    if not blocks:
        return Ranking([], np.empty(0), np.empty(0))
    probe, cohort = Probe(template), Cohort(blocks, calibration)
    names = list(chain.from_iterable(block.names for block in blocks))
    if among is None and len(names) > _FAVOURITES:
        sketching = (partial(probe.likeness, block.sketches) for block in blocks)
        sample, *likeness = shared_out([partial(cohort.sample_strengths, template), *sketching])
        listed = shortlist(likeness, cohort.captures, _SHORTEST_LIST + int(SHORTLIST_SHARE * len(names)))
        found = _until_the_owner(probe, cohort, listed)
    else:
        sample = cohort.sample_strengths(template)
        listed = np.flatnonzero([among is None or name in among for name in names])
        found = cohort.best_strengths(probe, listed)
    matched, (strengths, scores) = listed[: len(found)], np.zeros((2, len(names)))
    gain, excess = cohort.probe_gain(sample)
    strengths[matched] = gain * found
    scores[matched] = score(strengths[matched], cohort.captures[matched], calibration)
    return Ranking(names, scores / (1 + excess), _votes(strengths, blocks, matched))


def _until_the_owner(probe: Probe, cohort: Cohort, listed: np.ndarray) -> np.ndarray:
    """Once the favourites hold the owner, and end with a stranger, the rest of the list is strangers too."""
    favourites = cohort.best_strengths(probe, listed[:_FAVOURITES])
    if favourites.max() > SURELY_THE_SAME > favourites[-1]:
        return favourites
    return np.append(favourites, cohort.best_strengths(probe, listed[_FAVOURITES:]))


def _votes(strengths: np.ndarray, blocks: Sequence[Block], matched: np.ndarray) -> np.ndarray:
    """Only the blocks of the strongest are asked. A stranger's vote is about 0 in any case."""
    strongest = matched[np.argsort(-strengths[matched])[:_SHORTEST_LIST]]
    votes, ends = np.zeros(len(strengths)), np.cumsum([len(block.names) for block in blocks])
    for number in np.unique(np.searchsorted(ends, strongest, side="right")):
        own = slice(ends[number] - len(blocks[number].names), ends[number])
        votes[own] = elm.outputs(strengths[own], blocks[number].fit.head)
    return votes
