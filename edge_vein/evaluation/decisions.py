"""Puts a trial's templates through the gallery that a door uses: shortlist, ELM and threshold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge_vein.evaluation.trial import Captures, Trial, on_all_cores
from edge_vein.inference.bundle import Calibration
from edge_vein.matching.block import BLOCK_SIZE, Block, Identity
from edge_vein.matching.cohort import Cohort
from edge_vein.matching.gallery import Ranking, rank
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE

NO_ONE = -1


def enrol(captures: Captures) -> list[Block]:
    """Each identity is named by its number. One with no usable image is left out."""
    members = []
    for owner in np.unique(captures.owners):
        if templates := list(filter(None, captures.only(captures.owners == owner).templates)):
            members.append(Identity(str(owner), templates))
    groups = [members[start : start + BLOCK_SIZE] for start in range(0, len(members), BLOCK_SIZE)]
    return on_all_cores(Block, groups, "fit")


def at_one_site(trial: Trial, calibration: Calibration) -> Trial:
    """With the strengths that a door gives when everyone is enrolled, and each picture's level is known."""
    cohort, stored = Cohort(enrol(trial.enrolled), calibration), np.flatnonzero(trial.enrolled.usable)
    strengths = trial.strengths.copy()
    strengths[:, stored] *= cohort.capture_gains(np.arange(len(stored)))
    excess = np.zeros((len(strengths), 1))
    for row, probe in enumerate(trial.probes.templates):
        if probe:
            gain, excess[row] = cohort.probe_gain(cohort.sample_strengths(probe))
            strengths[row] *= gain
    return replace(trial, strengths=strengths, excess=excess)


def enrol_half(captures: Captures) -> list[Block]:
    """Every second identity, so the strangers include members' own other fingers."""
    return enrol(captures.only(is_member(captures)))


def is_member(captures: Captures) -> np.ndarray:
    return captures.owners % 2 == 0


def rank_each(probes: Captures, blocks: Sequence[Block], calibration: Calibration) -> list[Ranking]:
    """A refused image ranks no one."""
    empty = Ranking([], np.empty(0), np.empty(0))
    return on_all_cores(lambda t: rank(t, blocks, calibration) if t else empty, probes.templates, "decide")


def without_elm(rankings: Sequence[Ranking]) -> list[Ranking]:
    """The highest score chooses the name."""
    return [replace(ranking, votes=ranking.scores) for ranking in rankings]


def let_in(rankings: Sequence[Ranking]) -> np.ndarray:
    """The number of the identity that each decision accepts, or NO_ONE."""
    return np.array([int(each.decide(DEFAULT_FALSE_ACCEPT_RATE).identity or NO_ONE) for each in rankings])
