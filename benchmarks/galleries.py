"""Measures a gallery that holds a whole set: its shortlist, its ELM, and rank-1 from five captures."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from edge_vein.capture.dataset import Dataset
from edge_vein.evaluation.bounds import share_bounds
from edge_vein.evaluation.decisions import NO_ONE, enrol, let_in, rank_each, without_elm
from edge_vein.evaluation.trial import Trial, on_all_cores, read_captures
from edge_vein.inference.backends import Describer
from edge_vein.inference.bundle import Calibration
from edge_vein.matching.gallery import SHORTLIST_SHARE, Ranking, rank
from edge_vein.matching.shortlist import shortlist
from edge_vein.matching.template import Probe, as_enrolled


def everyone_enrolled(trial: Trial, calibration: Calibration) -> dict[str, str]:
    blocks = enrol(trial.enrolled)
    names = [name for block in blocks for name in block.names]
    probes = trial.probes.only(trial.probes.usable & np.isin(trial.probes.owners.astype(str), names))
    templates, owners = list(filter(None, probes.templates)), probes.owners
    places = [names.index(str(owner)) for owner in owners]
    rankings = rank_each(probes, blocks, calibration)
    lost = np.array([ranking.scores[place] == 0 for ranking, place in zip(rankings, places, strict=True)])
    # An owner on the shortlist has the score that a full search would give, so only the others need one.
    full = [
        rank(template, blocks, calibration, among=names) if missing else ranking
        for template, ranking, missing in zip(templates, rankings, lost, strict=True)
    ]
    accepted = let_in(without_elm(full)) == owners
    sketches, captures = (
        np.concatenate([block.sketches for block in blocks]),
        np.concatenate([b.captures for b in blocks]),
    )
    length = max(1, round(SHORTLIST_SHARE * len(names)))
    lists = on_all_cores(
        lambda t: shortlist([Probe(t).likeness(sketches)], captures, length), templates, "shortlist"
    )
    cut = np.array([place not in chosen for place, chosen in zip(places, lists, strict=True)])
    both = rankings, without_elm(rankings)
    wrong = (np.sum((named != NO_ONE) & (named != owners)) for named in map(let_in, both))
    cut_to = f"Cut to {SHORTLIST_SHARE:.1%}"
    return {
        "True matches, of which a full search accepts": f"{len(owners)}, {accepted.sum()}",
        "Shortlist loses: of all, of those accepted": f"{lost.sum()}, {np.sum(lost & accepted)}",
        f"{cut_to}, its length": str(length),
        f"{cut_to}, it loses: of all, of those accepted": f"{cut.sum()}, {np.sum(cut & accepted)}",
        "Wrong names let in, with / without ELM": " / ".join(map(str, wrong)),
        "Wrong first choices, by ELM / by score": " / ".join(
            str(np.sum(first_choices(each) != owners)) for each in both
        ),
    }


def five_enrol_one_probes(
    trial: Trial, network: Describer, calibration: Calibration, groups: Mapping[str, Dataset]
) -> dict[str, dict[str, str]]:
    """Each capture probes in turn. Every group's probes meet the whole set."""
    fingers = list(trial.dataset.identities.values())
    probes = read_captures(fingers, trial.dataset.sensor, network)
    stored = replace(probes, templates=[each and as_enrolled(each) for each in probes.templates])
    owners, folds = probes.owners, np.concatenate([np.arange(len(files)) for files in fingers])
    by_elm, by_score = np.empty((2, len(folds)), bool)
    for fold in np.unique(folds):
        probing = folds == fold
        rankings = rank_each(probes.only(probing), enrol(stored.only(~probing)), calibration)
        by_elm[probing] = first_choices(rankings) == owners[probing]
        by_score[probing] = first_choices(without_elm(rankings)) == owners[probing]

    def cell(right: np.ndarray, group: Dataset) -> str:
        among = np.array([name in group.identities for name in trial.dataset.identities])[owners]
        low, high = share_bounds(right[among], trial.people[owners[among]])
        return f"{100 * right[among].mean():.4g}" + (f" ({low:.4g} to {high:.4g})" if low < high else "")

    return {
        title: {"Rank-1 by score, %": cell(by_score, group), "Rank-1 by ELM, %": cell(by_elm, group)}
        for title, group in groups.items()
    }


def first_choices(rankings: Sequence[Ranking]) -> np.ndarray:
    """Who would be named with no threshold, as in a closed-set experiment."""
    return np.array([int(each.names[each.votes.argmax()]) if each.names else NO_ONE for each in rankings])
