"""Measures the shortlist and the ELM of a gallery that holds a whole set."""

import numpy as np

from edge_vein.evaluation.decisions import NO_ONE, enrol, examine_each, let_in, without_elm
from edge_vein.evaluation.figures import identity_scores
from edge_vein.evaluation.trial import Trial
from edge_vein.imaging.reasons import Reason
from edge_vein.inference.bundle import Calibration
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE, threshold


def everyone_enrolled(trial: Trial, calibration: Calibration) -> dict[str, str]:
    gallery, owners = enrol(trial.enrolled), trial.probes.owners
    evidence = examine_each(trial, gallery, calibration)
    passing = identity_scores(trial, calibration)[trial.own] >= threshold(
        DEFAULT_FALSE_ACCEPT_RATE, len(gallery.ids)
    )
    listed = np.array([str(owner) in each.scores for owner, each in zip(owners, evidence, strict=True)])
    fake = np.array([each.reason is Reason.SUSPECTED_FAKE for each in evidence])
    wrong = (
        np.sum((named != NO_ONE) & (named != owners))
        for named in map(let_in, (evidence, without_elm(evidence)))
    )
    return {
        "Owners' attempts; of them, scores that pass": f"{len(owners)}; {passing.sum()}",
        "Of those, lost by the shortlist": str(np.sum(passing & ~listed)),
        "Refused as a suspected fake": str(fake.sum()),
        "Refused because marks could explain the match": str(
            np.sum(passing & listed & ~fake & (let_in(evidence) == NO_ONE))
        ),
        "Told to clean the window": str(sum(each.reason is Reason.DIRTY_WINDOW for each in evidence)),
        "Wrong names let in, with / without ELM": " / ".join(map(str, wrong)),
    }
