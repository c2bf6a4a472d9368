"""Puts a trial's templates through the gallery that a door uses: shortlist, ELM and threshold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge_vein.evaluation.trial import Captures, on_all_cores
from edge_vein.inference.bundle import Calibration
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE
from edge_vein.recognition.gallery import Gallery, Member
from edge_vein.recognition.ranking import Ranking, rank

NO_ONE = -1


def enrol(captures: Captures) -> Gallery:
    """Each identity is named by its number. One with no usable image is left out."""
    members = []
    for owner in np.unique(captures.owners):
        if templates := list(filter(None, captures.only(captures.owners == owner).templates)):
            members.append(Member(str(owner), templates))
    return Gallery.of(members)


def enrol_half(captures: Captures) -> Gallery:
    """Every second identity, so the strangers include members' own other fingers."""
    return enrol(captures.only(is_member(captures)))


def is_member(captures: Captures) -> np.ndarray:
    return captures.owners % 2 == 0


def rank_each(probes: Captures, gallery: Gallery, calibration: Calibration) -> list[Ranking]:
    """A refused image ranks no one."""
    empty = Ranking([], np.empty(0), np.empty(0), 0)
    return on_all_cores(lambda t: rank(t, gallery, calibration) if t else empty, probes.templates, "decide")


def without_elm(rankings: Sequence[Ranking]) -> list[Ranking]:
    """The highest score chooses the name."""
    return [replace(ranking, votes=ranking.scores) for ranking in rankings]


def let_in(rankings: Sequence[Ranking]) -> np.ndarray:
    """The number of the identity that each decision accepts, or NO_ONE."""
    return np.array([int(next(iter(each.passing(DEFAULT_FALSE_ACCEPT_RATE)), NO_ONE)) for each in rankings])
