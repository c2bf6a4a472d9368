"""A smear on the window is in every frame, and must not make strangers alike."""

import numpy as np
import pytest

from edge_vein import Reason, Recognizer
from edge_vein.capture.dataset import Dataset
from edge_vein.capture.images import read_grey
from edge_vein.recognition.ranking import rank
from edge_vein.synthesis.smears import behind, mottling, streaks
from reading import matcher_of, presentations

LIFT = [np.zeros((240, 320), np.uint8)] * 30


def smeared(frames, depth=0.1):
    frames = np.array(list(frames))
    return list(behind(mottling(frames.shape[1:], depth), frames))


def let_in(recognizer, frames):
    return sum(recognizer.identify(frame).accepted for frame in frames)


@pytest.fixture(scope="module")
def strangers(fingers):
    return smeared(finger[3] for finger in fingers[10:])


def test_the_smear_would_let_strangers_in(state, fingers, strangers):
    with Recognizer.open(state) as recognizer:
        recognizer.enroll("ada", smeared(fingers[0][:3]))
        pipeline, gallery = (matcher := matcher_of(recognizer)).pipeline, matcher.gallery
        rankings = (
            rank(pipeline.sample(frame).template, gallery, pipeline.calibration) for frame in strangers
        )
        assert any(ranking.passing(1e-4) for ranking in rankings)


@pytest.mark.parametrize("captures", [1, 3])
@pytest.mark.parametrize("order", ["s", "ss", "s" * 9, "ccccccccs", "sscccccccc", "ccc"])
def test_no_stranger_gets_in_whenever_the_smear_came(state, fingers, strangers, order, captures):
    with Recognizer.open(state) as recognizer:
        for number, window in enumerate(order):
            recognizer.enroll(str(number), (smeared if window == "s" else list)(fingers[number][:captures]))
        assert let_in(recognizer, strangers) == 0
    with Recognizer.open(state) as reopened:
        assert let_in(reopened, strangers[::-1]) == 0


def test_the_door_refuses_them_too_and_knows_why_until_it_is_wiped(state, fingers, strangers):
    with Recognizer.open(state) as recognizer:
        recognizer.enroll("ada", smeared(fingers[0][:3]))
        outcomes = presentations(recognizer, [f for frame in strangers for f in [frame] * 20 + LIFT])
        assert [each.reason for each in outcomes] == [Reason.DIRTY_WINDOW] * len(strangers)
        assert matcher_of(recognizer).pipeline.window.dirty
        recognizer.identify(fingers[11][0])
        assert not matcher_of(recognizer).pipeline.window.dirty


def test_owners_get_in_through_a_light_smear_and_once_it_is_wiped(state, fingers):
    with Recognizer.open(state) as recognizer:
        for number, finger in enumerate(fingers[:8]):
            recognizer.enroll(str(number), smeared(finger[:3], 0.02))
        probes = [finger[3] for finger in fingers[:8]]
        assert let_in(recognizer, smeared(probes, 0.02)) == let_in(recognizer, probes) == 8


def test_a_smear_that_comes_later_is_learnt_and_an_erasure_forgets_it(recognizer, fingers):
    owner, *others = smeared((finger[4] for finger in fingers[:1] + fingers[10:16]), 0.12)
    assert not recognizer.identify(owner)
    assert let_in(recognizer, others) == 0
    decision = recognizer.identify(owner)
    assert (decision.identity, decision.score) == ("ada", recognizer.scores(owner)["ada"])
    recognizer.remove("bo")
    assert not recognizer.identify(owner)


def test_mottling_is_refused_until_others_show_that_it_lies_on_the_window(recognizer, fingers):
    owner, *others = smeared((finger[4] for finger in fingers[:1] + fingers[10:13]), 0.05)
    assert recognizer.identify(owner).reason == Reason.DIRTY_WINDOW
    assert let_in(recognizer, others) == 0
    assert recognizer.identify(owner).identity == "ada"


def test_the_empty_picture_shows_the_marks_before_anyone_has(recognizer, fingers):
    owner, empty = smeared([fingers[0][4], np.full((240, 320), 120)], 0.12)
    assert [each.reason for each in presentations(recognizer, [empty] * 6 + [owner] * 20)] == [Reason.MATCH]


def test_a_finger_that_lies_exactly_as_it_was_enrolled_is_no_smear(recognizer, fingers):
    for frame in fingers[0][:3]:
        for probe in (frame, frame // 2, (frame * np.linspace(0.8, 1.1, 320)).astype(np.uint8)):
            assert recognizer.identify(probe).identity == "ada"
    assert {recognizer.identify(finger[0]).reason for finger in fingers[2:]} == {Reason.NO_MATCH}


@pytest.mark.parametrize("name", ["sdumla", "fvusm", "polyu-palm", "casia-palm"])
def test_real_strangers_and_blank_frames_stay_out_with_one_enrolled(data, tmp_path, name):
    dataset = Dataset.open(data / name, "held-out")
    frames = np.array([read_grey(files[0]) for files in list(dataset.identities.values())[:10]])
    frames[-1] = np.median(frames)
    for kind, marks in enumerate((mottling(frames.shape[1:], 0.045, 5), streaks(frames.shape[1:], 0.2, 5))):
        with Recognizer.open(tmp_path / str(kind), dataset.sensor) as recognizer:
            for number in range(3):
                recognizer.enroll("ada", behind(marks, frames[number]))
                assert let_in(recognizer, behind(marks, frames[3:])) == 0
                recognizer.remove("ada")
