"""Puts a trial's images through the pipeline that a door uses, with its shortlist, ELM and liveness check."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge_vein.capture.images import read_grey
from edge_vein.evaluation.trial import Captures, Trial, on_all_cores
from edge_vein.imaging.reasons import Unusable
from edge_vein.inference.bundle import Calibration
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE
from edge_vein.recognition.gallery import Gallery, Member
from edge_vein.recognition.pipeline import Evidence, Pipeline

NO_ONE = -1


def enrol(captures: Captures) -> Gallery:
    """Each identity is named by its number. One with no usable image is left out."""
    members = []
    for owner in np.unique(captures.owners):
        if references := list(filter(None, captures.only(captures.owners == owner).references)):
            members.append(Member(str(owner), references))
    return Gallery.of(members)


def enrol_half(captures: Captures) -> Gallery:
    """Every second identity, so the strangers include members' own other fingers."""
    return enrol(captures.only(is_member(captures)))


def is_member(captures: Captures) -> np.ndarray:
    return captures.owners % 2 == 0


def examine_each(
    trial: Trial, gallery: Gallery, calibration: Calibration, read: Callable[[Path], np.ndarray] = read_grey
) -> list[Evidence]:
    """Each probe meets a door that has seen no other."""
    pipeline = Pipeline(trial.dataset.sensor, trial.network, calibration)

    def examine(file: Path) -> Evidence:
        try:
            evidence = pipeline.judge(pipeline.sample(read(file)), gallery, DEFAULT_FALSE_ACCEPT_RATE)
        except Unusable as unusable:
            return Evidence(unusable.reason)
        return replace(evidence, sample=None)

    return on_all_cores(examine, trial.probes.files, "decide")


def without_elm(evidence: Sequence[Evidence]) -> list[Evidence]:
    """The highest score chooses the name."""
    return [
        replace(e, matches=tuple(sorted(e.matches, key=e.scores.__getitem__, reverse=True))) for e in evidence
    ]


def let_in(evidence: Sequence[Evidence]) -> np.ndarray:
    """The number of the identity that each decision accepts, or NO_ONE."""
    return np.array([int(each.credential or NO_ONE) for each in evidence])
