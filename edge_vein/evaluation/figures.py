"""The figures of a trial: as papers report them, and as a door would decide."""

from typing import Any

import numpy as np

from edge_vein.evaluation.bounds import rate_bounds, share_bounds
from edge_vein.evaluation.decisions import (
    NO_ONE,
    enrol_half,
    examine_each,
    is_member,
    let_in,
    without_elm,
)
from edge_vein.evaluation.rates import REFUSED, error_rates, percent
from edge_vein.evaluation.trial import Trial
from edge_vein.inference.bundle import Calibration
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE, score, threshold

_LARGE_SITE = 10_000


def figures(trial: Trial, calibration: Calibration) -> dict[str, Any]:
    evidence = examine_each(trial, enrol_half(trial.enrolled), calibration)
    return score_figures(trial, calibration) | {
        "half_enrolled": _half_enrolled(trial, let_in(evidence)),
        "half_enrolled_without_elm": _half_enrolled(trial, let_in(without_elm(evidence))),
    }


def score_figures(trial: Trial, calibration: Calibration) -> dict[str, Any]:
    """Those that need no shortlist."""
    pairs, scores = pair_scores(trial, calibration), identity_scores(trial, calibration)
    own, people = trial.own, trial.people
    right_name = (scores.argmax(axis=1) == trial.probes.owners) & (scores[own] > REFUSED)
    probing, enrolled = people[trial.probes.owners], people[trial.enrolled.owners]
    refused_at_large_site = scores[own] < threshold(DEFAULT_FALSE_ACCEPT_RATE, _LARGE_SITE)
    pair_rates = error_rates(pairs[trial.same], pairs[~trial.same])
    return {
        "people": len(set(people)),
        "identities": scores.shape[1],
        "images": len(trial.enrolled.files) + len(trial.probes.files),
        "unusable": trial.refusals,
        "usable_percent": percent(np.append(trial.enrolled.usable, trial.probes.usable).mean()),
        "pair": pair_rates,
        "pair_alone": pair_rates,  # scripts written for release 0.1.0 read it
        "enrolled": error_rates(scores[own], scores[~own]),
        "rank1_percent": percent(right_name.mean()),
        "one_enrolled": _one_enrolled(scores[own], scores[~own]),
        "refused_percent_at_10000_identities": percent(refused_at_large_site.mean()),
        "bounds": {
            "pair": rate_bounds(pairs, trial.same, probing, enrolled),
            "enrolled": rate_bounds(scores, own, probing, people),
            "rank1_percent": share_bounds(right_name, probing),
            "refused_percent_at_10000_identities": share_bounds(refused_at_large_site, probing),
        },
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


def _half_enrolled(trial: Trial, named: np.ndarray) -> dict[str, Any]:
    owners, member, accepted = trial.probes.owners, is_member(trial.probes), named != NO_ONE
    return {
        "member_attempts": int(member.sum()),
        "members_refused_percent": percent(np.mean(~accepted[member])),
        "members_refused_bounds": share_bounds(~accepted[member], trial.people[owners[member]]),
        "wrong_names": int(np.sum(member & accepted & (named != owners))),
        "stranger_attempts": int(np.sum(~member)),
        "strangers_let_in": int(np.sum(~member & accepted)),
    }
