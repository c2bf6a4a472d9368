"""Scores one probe against a gallery."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

import numpy as np

from edge_vein.inference.bundle import Calibration
from edge_vein.matching import elm
from edge_vein.matching.cores import shared_out
from edge_vein.matching.score import score, threshold
from edge_vein.matching.template import Probe, Stack, Template
from edge_vein.recognition.gallery import Gallery
from edge_vein.recognition.parameters import FAVOURITES, SHORTEST_LIST, SHORTLIST_SHARE, SURELY_THE_SAME

_MATCHED_AT_ONCE = 8  # members


@dataclass(frozen=True)
class Ranking:
    """Those who were matched in full."""

    ids: list[str]
    scores: np.ndarray
    votes: np.ndarray  # the ELM's outputs
    candidates: int  # how many shared the false-accept rate

    def passing(self, false_accept_rate: float) -> dict[str, float]:
        """Their scores, the ELM's choice first. An ELM always names someone, so it only sets the order."""
        least = threshold(false_accept_rate, self.candidates)
        return {
            self.ids[i]: float(self.scores[i]) for i in np.argsort(-self.votes) if self.scores[i] >= least
        }


def rank(
    template: Template, gallery: Gallery, calibration: Calibration, among: Collection[str] | None = None
) -> Ranking:
    """Scores those in `among`, or else a shortlist."""
    probe = Probe(template)
    if among is None and len(gallery.ids) > FAVOURITES:
        listed = shortlist(probe, gallery, SHORTEST_LIST + int(SHORTLIST_SHARE * len(gallery.ids)))
        strengths = _until_the_owner(probe, gallery, listed)
    else:
        listed = np.flatnonzero([among is None or id in among for id in gallery.ids])
        strengths = _best_strengths(probe, gallery, listed)
    matched = listed[: len(strengths)]
    ids, scores = [gallery.ids[i] for i in matched], score(strengths, gallery.captures[matched], calibration)
    return Ranking(ids, scores, _votes(ids, strengths, gallery), len(gallery.ids if among is None else among))


def shortlist(probe: Probe, gallery: Gallery, length: int) -> np.ndarray:
    """The places of the members who are worth a full search, likeliest first."""
    likeness = shared_out([partial(probe.likeness, block.sketches) for block in gallery.blocks.values()])
    return np.argsort(-_best_of_each(np.concatenate(likeness), gallery.captures))[:length]


def _until_the_owner(probe: Probe, gallery: Gallery, listed: np.ndarray) -> np.ndarray:
    """Once the favourites hold the owner, and end with a stranger, the rest of the list is strangers too."""
    favourites = _best_strengths(probe, gallery, listed[:FAVOURITES])
    if favourites.max() > SURELY_THE_SAME > favourites[-1]:
        return favourites
    return np.append(favourites, _best_strengths(probe, gallery, listed[FAVOURITES:]))


def _best_strengths(probe: Probe, gallery: Gallery, places: np.ndarray) -> np.ndarray:
    def match(some: np.ndarray) -> np.ndarray:
        stack = Stack([template for i in some for template in gallery.members[i].templates])
        return _best_of_each(probe.strengths(stack), gallery.captures[some])

    parts = [places[start : start + _MATCHED_AT_ONCE] for start in range(0, len(places), _MATCHED_AT_ONCE)]
    return np.concatenate([np.empty(0), *shared_out([partial(match, part) for part in parts])])


def _best_of_each(values: np.ndarray, captures: np.ndarray) -> np.ndarray:
    """From a value for each capture, the best for each member."""
    return np.maximum.reduceat(values, np.cumsum(captures) - captures)


def _votes(ids: list[str], strengths: np.ndarray, gallery: Gallery) -> np.ndarray:
    """Only the blocks of the strongest are asked. A stranger's vote is about 0 in any case."""
    found = dict(zip(ids, strengths, strict=True))
    votes: dict[str, float] = {}
    for number in {gallery.block_of[ids[i]] for i in np.argsort(-strengths)[:FAVOURITES]}:
        own = [member.id for member in gallery.blocks[number].members]
        outputs = elm.outputs(np.array([found.get(id, 0) for id in own]), gallery.blocks[number].head)
        votes.update(zip(own, outputs, strict=True))
    return np.array([votes.get(id, 0) for id in ids])
