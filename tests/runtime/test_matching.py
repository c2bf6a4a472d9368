from functools import partial

import cv2
import numpy as np
import pytest

from edge_vein.inference.bundle import Calibration
from edge_vein.matching import align, elm
from edge_vein.matching.cores import shared_out
from edge_vein.matching.grid import Grid
from edge_vein.matching.score import score
from edge_vein.matching.template import Probe, Stack
from edge_vein.recognition.gallery import Gallery, Member
from edge_vein.recognition.ranking import Ranking, rank
from edge_vein.recognition.sample import Origin, Reference

CALIBRATION = Calibration(location=3, scale=0.8, identities=100, measured_on=[])


def template(descriptors, valid=True):
    return Grid.from_descriptors(descriptors, np.broadcast_to(valid, (72, 160)))


def strength(first, second):
    return Probe(first).strengths(Stack([second]))[0]


def gallery_of(templates):
    references = (Reference(each, b"", b"", Origin.THIS_SENSOR) for each in templates)
    return Gallery.of(Member(str(number), [each]) for number, each in enumerate(references))


def random_descriptors(seed):
    return np.random.default_rng(seed).standard_normal((18, 40, 32), np.float32)


@pytest.mark.parametrize("seed", range(5))
def test_agreement_equals_a_plain_count(seed):
    first, second = np.random.default_rng(seed).integers(0, 2**32, (2, 2, 6, 8), np.uint32)
    got = align.agreement(align.as_words(first), align.at_every_shift(second, (2, 3))).reshape(5, 7)

    def ternary(cells):
        signs, masks = np.unpackbits(cells[..., None].view(np.uint8), axis=-1).astype(int)
        return (2 * signs - 1) * masks

    padded = np.pad(ternary(second), ((2, 2), (3, 3), (0, 0)))
    want = [[np.sum(ternary(first) * padded[y : y + 6, x : x + 8]) for x in range(7)] for y in range(5)]
    assert np.array_equal(got, want)


@pytest.mark.parametrize("shift", [(0, 0), (8, 0), (-8, 13), (3, -13)])
def test_any_shift_within_reach_is_found(shift):
    descriptors = random_descriptors(0)
    enrolled, overlap = template(descriptors), np.prod(1 - np.abs(shift) / (16, 38))
    found = strength(template(np.roll(descriptors, shift, (0, 1))), enrolled)
    assert found == pytest.approx(strength(enrolled, enrolled) * np.sqrt(overlap), rel=0.1)
    assert strength(template(random_descriptors(1)), template(descriptors)) < 5


def test_a_tilted_pattern_is_followed():
    descriptors = random_descriptors(0)
    tilted = np.hstack([np.roll(strip, n - 4, 0) for n, strip in enumerate(np.split(descriptors, 10, 1))])
    assert strength(template(tilted), template(descriptors)) > 0.8 * strength(
        template(tilted), template(tilted)
    )


def test_a_sliver_or_nothing_cannot_match_strongly():
    descriptors, sliver = random_descriptors(0), np.zeros((72, 160), bool)
    assert strength(template(descriptors, sliver), template(descriptors)) == 0
    sliver[:4, :16] = True
    assert strength(template(descriptors, sliver), template(descriptors)) < 5


def test_score_is_minus_log10_of_the_false_match_rate():
    best_of_three = np.random.default_rng(0).gumbel(3, 0.8, (1_000_000, 3)).max(axis=1)
    scores = score(best_of_three, 3, CALIBRATION)
    for level in (1, 2, 3):
        assert np.mean(scores >= level) == pytest.approx(10.0**-level, rel=0.1)


def test_score_is_finite_and_never_falls():
    scores = score(np.linspace(0, 2000, 20_000), 32, CALIBRATION)
    assert np.isfinite(scores).all() and scores[0] == 0 and (np.diff(scores) >= 0).all()


def test_elm_learns_to_discount_an_identity_that_resembles_others():
    enrolment = np.array([[100.0, 4, 20], [4, 100, 20], [4, 4, 100]])
    weights = elm.fit(enrolment, np.arange(3))
    assert np.allclose(elm.outputs(enrolment, weights), np.eye(3))
    assert elm.outputs(np.array([19.0, 4, 20]), weights).argmax() == 0


def test_elm_chooses_only_among_those_who_pass():
    def decide(scores):
        votes = {"a": 0.1, "b": 0.5, "c": 0.9}
        return list(Ranking(dict.fromkeys(votes), np.array(scores), votes.get, 3).passing(1e-4))

    assert decide([9.0, 8.0, 4.4]) == ["b", "a"]
    assert decide([4.4, 4.4, 4.4]) == []


def hand(descriptors):
    return Grid.from_descriptors(descriptors, np.ones((128, 128), bool))


@pytest.mark.parametrize(
    ("degrees", "scale", "shift"), [(14, 1, 0), (-14, 1, 4), (0, 1.08, -4), (9, 0.92, 2)]
)
def test_a_hand_is_found_turned_scaled_and_shifted(degrees, scale, shift):
    descriptors, other = np.random.default_rng(0).standard_normal((2, 32, 32, 32), np.float32)
    matrix = cv2.getRotationMatrix2D((15.5, 15.5), degrees, scale) + np.array([[0, 0, shift]] * 2)
    moved = hand(cv2.warpAffine(descriptors, matrix, (32, 32), flags=cv2.INTER_NEAREST))
    assert strength(moved, hand(descriptors)) > 0.4 * strength(hand(descriptors), hand(descriptors))
    assert strength(moved, hand(other)) < 5


def test_a_hand_with_every_bit_trusted_does_not_overflow():
    full = hand(np.random.default_rng(0).choice(np.float32([-9, 9]), (32, 32, 32)))
    bits = np.unpackbits(full.cells[1].view(np.uint8)).sum()
    assert bits > 0.97 * 30 * 30 * 32
    assert strength(full, full) == pytest.approx(bits / np.sqrt(bits + 1000) / 1.15**2, rel=0.01)


@pytest.mark.parametrize(("make", "shape"), [(template, (18, 40, 32)), (hand, (32, 32, 32))])
def test_shortlist_gives_the_decision_and_score_of_a_full_search(make, shape):
    rng = np.random.default_rng(0)
    people = rng.standard_normal((96, *shape), np.float32)
    gallery = gallery_of(map(make, people))
    for number in rng.choice(96, 12):
        probe = make(np.roll(people[number], rng.integers(-4, 5, 2), (0, 1)) + rng.normal(0, 1.5, shape))
        quick = rank(probe, gallery, CALIBRATION)
        full = rank(probe, gallery, CALIBRATION, among=set(gallery.ids))
        assert quick.passing(1e-4) == full.passing(1e-4) and list(full.passing(1e-4)) == [str(number)]
        assert len(quick.ids) < 40 < len(full.ids)


@pytest.mark.parametrize(("along", "across"), [(1.12, 1), (0.89, 1), (1, 1.12), (1, 0.89)])
def test_a_finger_that_looks_longer_or_broader_is_followed(along, across):
    descriptors = random_descriptors(0)
    matrix = np.array([[along, 0, 19.5 * (1 - along)], [0, across, 8.5 * (1 - across)]])
    stretched = template(cv2.warpAffine(descriptors, matrix, (40, 18), flags=cv2.INTER_NEAREST))
    assert strength(stretched, template(descriptors)) > 0.4 * strength(stretched, stretched)


def test_a_finger_under_more_names_than_are_matched_first_is_scored_under_each():
    people = [random_descriptors(seed if seed > 5 else 0) for seed in range(16)]
    ranking = rank(template(people[0]), gallery_of(map(template, people)), CALIBRATION)
    assert sorted(ranking.passing(1e-14)) == list("012345")


def test_shared_jobs_keep_their_order_and_their_errors():
    jobs = [partial(pow, number, 2) for number in range(200)]
    assert shared_out(jobs) == [number**2 for number in range(200)]
    with pytest.raises(ZeroDivisionError):
        shared_out([*jobs, partial(divmod, 1, 0), *jobs])
