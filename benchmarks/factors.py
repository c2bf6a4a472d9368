"""Refusals and strangers with one vein, a card and a vein, and two veins, at a large site's thresholds."""

import argparse
from pathlib import Path

import numpy as np
from tables import print_rows

from edge_vein.access.search import search
from edge_vein.access.situation import Situation
from edge_vein.capture.dataset import Dataset
from edge_vein.directory.snapshot import Snapshot
from edge_vein.evaluation.decisions import enrol
from edge_vein.evaluation.figures import identity_scores
from edge_vein.evaluation.trial import Trial, on_all_cores, run_trial
from edge_vein.imaging.reasons import Unusable
from edge_vein.inference.bundle import DEFAULT_BUNDLE, Bundle
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE, threshold
from edge_vein.recognition.pipeline import BundlePipeline, Pipeline
from edge_vein.terminal.attempt import FRAMES_SCORED

PEOPLE = 100_000
_RATE = DEFAULT_FALSE_ACCEPT_RATE
_FIRST_RATE = search(Snapshot(), Situation(None, factors="two-veins"), _RATE, 2 * PEOPLE)[0]
# The least score of each step, as the daemon sets it for one frame of an attempt. The second vein is sought
# among the owner's two and those of one wrong candidate.
ALONE, AFTER_CARD, FIRST, SECOND = range(4)
LEAST = np.array(
    [
        threshold(rate / FRAMES_SCORED, candidates)
        for rate, candidates in ((_RATE, PEOPLE), (_RATE, 1), (_FIRST_RATE, 2 * PEOPLE), (_RATE, 4))
    ]
)


def owners_pass(trial: Trial, pipeline: Pipeline) -> np.ndarray:
    """(probe, step), through the whole pipeline. ALONE and FIRST seek the owner among the whole set."""
    gallery = enrol(trial.enrolled)

    def passes(probe: int) -> list[bool]:
        owner = str(trial.probes.owners[probe])
        try:
            sample = pipeline.sample(trial.probes.files[probe])
        except Unusable:
            return [False] * len(LEAST)
        among = [None if step in (ALONE, FIRST) else [owner] for step in range(len(LEAST))]
        return [
            owner in pipeline.judge(sample, gallery, len(ids or gallery.ids) / 10**least, ids).matches
            for ids, least in zip(among, LEAST, strict=True)
        ]

    return np.array(on_all_cores(passes, range(len(trial.probes.files)), "decide"))


def measure(folder: Path) -> dict[str, str]:
    """Strangers are counted by score alone, since the pipeline's later checks only refuse more."""
    dataset = Dataset.open(folder)
    pipeline = BundlePipeline(dataset.sensor, Bundle.load(DEFAULT_BUNDLE))
    trial = run_trial(dataset, pipeline.network)
    passed, scores = owners_pass(trial, pipeline), identity_scores(trial, pipeline.calibration)
    people, owners = trial.people, trial.probes.owners
    strangers = people[owners][:, None] != people
    row = {
        "Refused: one vein": _share(~passed[:, ALONE]),
        "Card and vein": _share(~passed[:, AFTER_CARD]),
        "Two veins": "",
        "Strangers in: with a card": _count(scores[strangers] >= LEAST[AFTER_CARD]),
        "With two veins": "",
    }
    # Each person's identities go in twos, and each probe of one with the same-numbered probe of the other.
    own = [np.flatnonzero(people == person) for person in np.unique(people)]
    if pairs := [pair for ids in own for pair in zip(ids[::2], ids[1::2], strict=False)]:
        tries = [
            t for a, b in pairs for t in zip(*(np.flatnonzero(owners == id) for id in (a, b)), strict=False)
        ]
        (first, second), (one, other) = np.array(tries).T, np.array(pairs).T
        opens = np.zeros((len(first), len(one)), bool)
        for a, b in ((one, other), (other, one)):
            opens |= (scores[first][:, a] >= LEAST[FIRST]) & (scores[second][:, b] >= LEAST[SECOND])
        row["Two veins"] = _share(~(passed[first, FIRST] & passed[second, SECOND]))
        row["With two veins"] = _count(opens[strangers[first][:, one]])
    return row


def _share(marks: np.ndarray) -> str:
    return f"{100 * marks.mean():.1f}% of {marks.size:,}"


def _count(marks: np.ndarray) -> str:
    return f"{marks.sum()} of {marks.size:,}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", metavar="DIR", type=Path, nargs="+")
    print_rows("Set", {folder.name: measure(folder) for folder in parser.parse_args().folders})
