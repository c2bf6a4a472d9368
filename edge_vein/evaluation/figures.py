"""The figures of a trial: as papers report them, and as a door would decide."""

from typing import Any

import numpy as np

from edge_vein.evaluation.rates import REFUSED, error_rates, percent
from edge_vein.evaluation.trial import Trial
from edge_vein.inference.bundle import Calibration
from edge_vein.matching.gallery import BLOCK_SIZE, Block, Identity, rank
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE, score, threshold


def figures(trial: Trial, calibration: Calibration) -> dict[str, Any]:
    pairs, scores = pair_scores(trial, calibration), identity_scores(trial, calibration)
    own = trial.probes.owners[:, None] == np.arange(scores.shape[1])
    right_name = (scores.argmax(axis=1) == trial.probes.owners) & (scores[own] > REFUSED)
    return {
        "identities": scores.shape[1],
        "images": len(trial.enrolled.files) + len(trial.probes.files),
        "unusable": trial.refusals,
        "pair": error_rates(pairs[trial.same], pairs[~trial.same]),
        "enrolled": error_rates(scores[own], scores[~own]),
        "rank1_percent": percent(right_name.mean()),
        "half_enrolled": _half_enrolled(trial, calibration),
        "one_enrolled": _one_enrolled(scores[own], scores[~own]),
    }


def pair_scores(trial: Trial, calibration: Calibration) -> np.ndarray:
    return np.where(trial.compared, score(trial.strengths, 1, calibration), REFUSED)


def identity_scores(trial: Trial, calibration: Calibration) -> np.ndarray:
    """(probe, identity), each identity with all its usable enrolment images."""
    starts = np.unique(trial.enrolled.owners, return_index=True)[1]
    captures = np.add.reduceat(trial.enrolled.usable.astype(int), starts)
    scores = score(np.maximum.reduceat(trial.strengths, starts, axis=1), np.maximum(captures, 1), calibration)
    return np.where(trial.probes.usable[:, None] & (captures > 0), scores, REFUSED)


def _one_enrolled(genuine: np.ndarray, impostor: np.ndarray) -> dict[str, Any]:
    """Each identity in turn is the only one enrolled."""
    return {
        "owner_refused_percent": percent(np.mean(genuine < threshold(DEFAULT_FALSE_ACCEPT_RATE, 1))),
        "stranger_attempts": len(impostor),
        "strangers_let_in": {f"1e-{n}": int(np.sum(impostor >= threshold(10**-n, 1))) for n in (2, 3, 4)},
    }


def _half_enrolled(trial: Trial, calibration: Calibration) -> dict[str, Any]:
    """Every second identity is enrolled, so the strangers include members' own other fingers."""
    names, enrolled = list(trial.dataset.identities), trial.enrolled
    members = []
    for owner in range(0, len(names), 2):
        candidates = (enrolled.templates[i] for i in np.flatnonzero(enrolled.owners == owner))
        if templates := [template for template in candidates if template]:
            members.append(Identity(names[owner], templates))
    blocks = [Block(members[start : start + BLOCK_SIZE]) for start in range(0, len(members), BLOCK_SIZE)]
    decisions = [
        rank(template, blocks, calibration).decide(DEFAULT_FALSE_ACCEPT_RATE) if template else None
        for template in trial.probes.templates
    ]
    accepted = np.array([bool(decision and decision.accepted) for decision in decisions])
    truth = (names[owner] for owner in trial.probes.owners)
    right = np.array([bool(d and d.identity == name) for d, name in zip(decisions, truth, strict=True)])
    member = trial.probes.owners % 2 == 0
    return {
        "member_attempts": int(member.sum()),
        "members_refused_percent": percent(np.mean(~accepted[member])),
        "wrong_names": int(np.sum(member & accepted & ~right)),
        "stranger_attempts": int(np.sum(~member)),
        "strangers_let_in": int(np.sum(~member & accepted)),
    }
