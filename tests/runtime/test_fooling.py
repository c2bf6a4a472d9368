"""Patterns that are known to fool vein matchers, against galleries of real people."""

import os
from dataclasses import replace

import numpy as np
import pytest

import fakes
from edge_vein import Recognizer
from edge_vein.capture.dataset import Dataset
from edge_vein.capture.images import read_grey
from edge_vein.imaging.reasons import Unusable
from edge_vein.imaging.region import cut_tissue

TRIES = int(os.environ.get("EDGE_VEIN_FOOLING_TRIES", 600))
MEMBERS = 12


def painted(pattern):
    def paint(rng, tissues):
        shape = tissues[0].pixels.shape
        return np.clip(pattern(rng, shape) + rng.choice([0, 1, 3]) * rng.standard_normal(shape), 0, 255)

    return paint


def average(rng, tissues):
    chosen = rng.choice(len(tissues), rng.integers(8, min(60, len(tissues))), replace=False)
    return np.mean([tissues[i].pixels for i in chosen], axis=0)


def sliver(rng, tissues):
    pixels = tissues[rng.integers(len(tissues))].pixels
    kept = np.roll(np.arange(len(pixels)) < rng.uniform(0.1, 0.5) * len(pixels), rng.integers(len(pixels)))
    return np.where(kept[:, None], pixels, rng.choice([0, 255, np.median(pixels)]))


FOOLERS = {
    **{pattern.__name__: painted(pattern) for pattern in (*fakes.PATTERNS, fakes.scribbles, fakes.mottle)},
    "average": average,
    "sliver": sliver,
}


@pytest.mark.parametrize("name", ["sdumla", "fvusm", "polyu-palm", "wilches-dorsal"])
def test_patterns_do_no_better_than_real_strangers(data, state, name):
    """Each is put where the finder would have put real tissue, so that no refusal of the outline hides it."""
    dataset, rng = Dataset.open(data / name, "tuning"), np.random.default_rng(0)
    people = list(dataset.identities.values())
    strangers = [
        cut_tissue(read_grey(f), dataset.sensor) for files in people[MEMBERS:92] for f in files[:6:2]
    ]
    with Recognizer.open(state, dataset.sensor) as recognizer:
        for number, files in enumerate(people[:MEMBERS]):
            recognizer.enroll(str(number), files[:3])

        def best_score(tissue):
            try:
                return recognizer.rank(
                    recognizer.describe(recognizer.probe_region(tissue, tissue.pixels))
                ).scores.max()
            except Unusable:
                return 0

        # The level that one real stranger in twenty reaches.
        level = np.quantile([best_score(tissue) for tissue in strangers], 0.95)
        for kind, make in FOOLERS.items():
            outlines = rng.choice(strangers, -(-TRIES // len(FOOLERS)))
            made = (replace(t, pixels=make(rng, strangers).astype(np.float32)) for t in outlines)
            scores = np.array([best_score(tissue) for tissue in made])
            print(f"{name} {kind}: {np.mean(scores > level):.1%} pass {level:.1f}, best {scores.max():.1f}")
            assert scores.max() < np.log10(MEMBERS / recognizer.false_accept_rate), kind
            assert np.mean(scores > level) <= 0.05 + 2 * np.sqrt(0.05 / len(scores)), kind
