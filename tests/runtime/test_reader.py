from collections import deque

import cv2
import numpy as np
import pytest

import fakes
from edge_vein import Reason, Recognizer, Sensor
from edge_vein.capture.dataset import Dataset
from edge_vein.capture.images import read_grey
from edge_vein.imaging.reasons import Unusable
from edge_vein.imaging.region import cut_tissue
from edge_vein.terminal import empty_views
from reading import named, presentations, reader_of

DARK = np.zeros((240, 320), np.uint8)
LIFT = [DARK] * 4


def reasons(recognizer, frames):
    return [presented.reason for presented in presentations(recognizer, frames)]


def test_finger_left_on_the_sensor_counts_once(recognizer, fingers):
    assert reasons(recognizer, [fingers[0][4]] * 50) == [Reason.MATCH]
    assert reasons(recognizer, [fingers[5][4]] * 50 + LIFT) == [Reason.NO_MATCH]


def test_frames_that_alternate_lit_and_dark_are_one_presentation(recognizer, fingers):
    assert reasons(recognizer, [fingers[0][4], DARK] * 20) == [Reason.MATCH]


def test_second_finger_counts_only_after_a_lift(recognizer, fingers):
    stranger, member = [fingers[5][0]] * 40, [fingers[0][4]] * 20
    assert reasons(recognizer, stranger + member) == [Reason.NO_MATCH]
    assert reasons(recognizer, stranger + LIFT + member) == [Reason.NO_MATCH, Reason.MATCH]


def test_short_presentation_is_decided_at_the_lift(recognizer, fingers):
    assert reasons(recognizer, [fingers[5][0]] * 2 + LIFT) == [Reason.NO_MATCH]


def test_moving_finger_is_scored_once_it_settles(recognizer, fingers):
    sliding = [np.roll(fingers[0][4], shift, 1) for shift in (-60, -40, -20, 0, 0)]
    assert reasons(recognizer, sliding[:-1]) == []
    assert reasons(recognizer, sliding) == [Reason.MATCH]


def test_finger_that_slides_in_slowly_has_a_chance_left(recognizer, fingers):
    sliding = [
        np.pad(fingers[0][4][:, cut:], ((0, 0), (0, cut)), constant_values=10) for cut in range(300, -1, -3)
    ]
    assert Reason.MATCH in reasons(recognizer, sliding + sliding[-1:] * 40)


def test_light_that_drops_out_is_not_a_lift(recognizer, fingers):
    held, again = [fingers[0][4]] * 8, [fingers[0][5]] * 8
    assert reasons(recognizer, (held + LIFT * 2) * 3) == [Reason.MATCH]
    assert reasons(recognizer, held + LIFT + again) == [Reason.MATCH] * 2
    assert reasons(recognizer, held + LIFT * 7 + held) == [Reason.MATCH] * 2


@pytest.mark.parametrize("rows", [np.linspace(0, 150, 240), 10 + 200 * (abs(np.arange(240) - 120) < 50)])
def test_sensor_that_never_looks_empty_still_sees_a_lift(recognizer, fingers, rows):
    empty = [np.tile(rows[:, None], 320).astype(np.uint8)] * 40
    assert reasons(recognizer, ([fingers[0][4]] * 4 + empty) * 2) == [Reason.MATCH] * 2


@pytest.mark.parametrize(
    "sensor", [Sensor(), Sensor(framing="roi"), Sensor(modality="palm"), Sensor(modality="dorsal")]
)
def test_an_empty_sensor_stays_silent(state, sensor):
    rng = np.random.default_rng(0)
    with Recognizer.open(state, sensor) as recognizer:
        for pattern in (fakes.blank, fakes.noise, fakes.ramp, fakes.glow) * 2:
            scene = fakes.picture(rng, pattern, (240, 320))
            assert (
                reasons(
                    recognizer,
                    LIFT + [cv2.add(scene, rng.integers(3, size=scene.shape, dtype="u1")) for _ in range(28)],
                )
                == []
            )


def test_a_finger_whose_veins_are_too_faint_to_enrol_is_scored_all_the_same(recognizer, fingers, monkeypatch):
    monkeypatch.setattr("edge_vein.imaging.region.shows_veins", lambda *_: False)
    assert recognizer.identify(fingers[0][4]).identity == "ada"
    assert reasons(recognizer, LIFT + [fingers[0][4]] * 60) == [Reason.MATCH]
    assert reasons(recognizer, LIFT + [fingers[5][4]] * 60) == [Reason.NO_VEINS]


def test_best_lit_frame_is_kept_for_enrolment(recognizer, fingers):
    good = fingers[5][0]
    (presented,) = presentations(recognizer, [good // 4] * 2 + [good] * 9 + [good // 3] * 40)
    assert np.array_equal(presented.sample.grey, good)


def test_badly_placed_finger_is_advised_once_and_may_be_put_right(recognizer, fingers):
    member = fingers[0][4]
    tip = np.where(np.arange(320) < 110, member, 10).astype(np.uint8)
    assert reasons(recognizer, [tip] * 5 + [member] * 2 + LIFT) == [Reason.MATCH]
    assert reasons(recognizer, [tip] * 5 + LIFT * 2) == [Reason.MOVE_FURTHER_IN]
    assert reasons(recognizer, [tip] * 60 + [member] * 2) == [Reason.MOVE_FURTHER_IN, Reason.MATCH]


def test_each_frame_gets_a_third_of_the_false_accept_rate(recognizer, fingers):
    probe = fingers[0][4]
    just_enough = 2 * 10 ** -recognizer.scores(probe)["ada"]  # two are enrolled
    recognizer.false_accept_rate = 2.9 * just_enough
    assert reasons(recognizer, [probe] * 40) == [Reason.NO_MATCH]
    recognizer.false_accept_rate = 3.1 * just_enough
    assert reasons(recognizer, [probe] * 40) == [Reason.MATCH]


@pytest.mark.parametrize("translucency", [1 / 25, 1 / 6, 1, 6, 25])
@pytest.mark.parametrize("empty_level", [0, 255])
def test_exposure_follows_thick_and_thin_fingers(recognizer, fingers, translucency, empty_level):
    """A stand-in camera: linear, clipped, and two frames late."""
    reader, decided = reader_of(recognizer), []
    shares = deque([reader.exposure.share] * 2, 2)
    for number in range(80):
        lit = cv2.multiply(fingers[0][4], translucency * shares[0] ** 2 / 0.15)
        frame = np.full_like(lit, empty_level) if number < 10 else lit
        decided += filter(None, [reader.see(frame.astype(np.float32))])
        shares.append(reader.exposure.share)
    assert [named(recognizer, presented) for presented in decided] == ["ada"]


def test_real_strangers_with_three_different_frames_keep_the_promise(data, state):
    """At a lenient rate, so that this many attempts can show a breach."""
    fingers = list(Dataset.open(data / "sdumla").identities.values())
    with Recognizer.open(state, false_accept_rate=0.01) as recognizer:
        for number, files in enumerate(fingers[:18]):
            recognizer.enroll(str(number), files[:3])
        placed = ([read_grey(file) for file in files[3:]] for files in fingers[18:])
        frames = (f for a, b, c in placed for f in [a] * 2 + [b] * 9 + [c] * 15 + LIFT)
        outcomes = reasons(recognizer, frames)
    assert len(outcomes) == 300 and outcomes.count(Reason.MATCH) <= 3


def test_an_empty_sensor_is_outlined_once_and_a_faint_finger_is_still_seen(fingers, monkeypatch):
    outlined, views, rng = [], empty_views.EmptyViews(), np.random.default_rng(0)
    monkeypatch.setattr(empty_views, "cut_tissue", lambda *given: outlined.append(1) or cut_tissue(*given))
    for level in (6, 250) * 5:
        with pytest.raises(Unusable) as raised:
            views.cut_tissue(rng.normal(level, 1.5, DARK.shape).astype(np.float32), Sensor())
        assert not raised.value.present
        assert raised.value.reason is (Reason.TOO_DARK if level == 6 else Reason.TOO_BRIGHT)
    with pytest.raises(Unusable):
        views.cut_tissue(6 + fingers[0][4].astype(np.float32) / 40, Sensor())
    assert len(outlined) == 3
