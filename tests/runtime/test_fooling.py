"""Patterns that are known to fool vein matchers, against galleries of real people."""

import os
from dataclasses import replace

import cv2
import numpy as np
import pytest

import fakes
from edge_vein import Recognizer
from edge_vein.capture.dataset import Dataset
from edge_vein.capture.images import read_grey
from edge_vein.imaging.reasons import Unusable
from edge_vein.imaging.region import cut_tissue, find_region, prepare
from edge_vein.recognition.ranking import rank
from edge_vein.recognition.sample import read_sample
from reading import matcher_of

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


def in_place_of_the_tissue(tissue, pixels, sensor):
    """Where the finder would have put real tissue, so that no refusal of the outline hides it."""
    return tissue.frame, prepare(replace(tissue, pixels=pixels), sensor)


def on_the_skin(tissue, pixels, sensor):
    """A whole frame: a stranger's finger or hand, painted over."""
    frame, size = tissue.frame.copy(), np.multiply(pixels.shape[::-1], 3).tolist()
    x, y = np.moveaxis(cv2.resize(np.ascontiguousarray(tissue.places), size).round().astype(int), 2, 0)
    frame[y.clip(0, len(frame) - 1), x.clip(0, len(frame[0]) - 1)] = cv2.resize(pixels, size)
    return frame, find_region(frame, sensor)


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        *((name, in_place_of_the_tissue) for name in ("sdumla", "fvusm", "polyu-palm", "wilches-dorsal")),
        *((name, on_the_skin) for name in ("sdumla", "wilches-dorsal")),
    ],
)
def test_patterns_do_no_better_than_real_strangers(data, state, name, shown):
    dataset, rng = Dataset.open(data / name, "tuning"), np.random.default_rng(0)
    people, sensor = list(dataset.identities.values()), dataset.sensor
    strangers = [cut_tissue(read_grey(f), sensor) for files in people[MEMBERS:92] for f in files[:6:2]]
    with Recognizer.open(state, sensor) as recognizer:
        for number, files in enumerate(people[:MEMBERS]):
            recognizer.enroll(str(number), files[:3])
        matcher = matcher_of(recognizer)

        def best_score(show, tissue, pixels):
            try:
                frame, region = show(tissue, pixels.astype(np.float32), sensor)
            except Unusable:
                return 0
            template = read_sample(frame, sensor, matcher.pipeline.network, region).template
            return rank(template, matcher.gallery, matcher.pipeline.calibration).scores.max()

        # The level that one real stranger in twenty reaches.
        level = np.quantile(
            [best_score(in_place_of_the_tissue, each, each.pixels) for each in strangers], 0.95
        )
        for kind, make in FOOLERS.items():
            outlines = rng.choice(strangers, -(-TRIES // len(FOOLERS)))
            scores = np.array([best_score(shown, tissue, make(rng, strangers)) for tissue in outlines])
            print(f"{name} {kind}: {np.mean(scores > level):.1%} pass {level:.1f}, best {scores.max():.1f}")
            assert scores.max() < np.log10(MEMBERS / recognizer.false_accept_rate), kind
            assert np.mean(scores > level) <= 0.05 + 2 * np.sqrt(0.05 / len(scores)), kind
