"""Whole hands, from the frame to the decision."""

from contextlib import suppress

import cv2
import numpy as np
import pytest

import fakes
from edge_vein import EnrollmentError, Reason, Recognizer, Sensor
from edge_vein.capture.dataset import Dataset
from edge_vein.capture.images import read_grey
from edge_vein.cli.main import main
from edge_vein.imaging.hand.silhouette import find_silhouette
from edge_vein.recognition.enrolment import kept_frame
from edge_vein.synthesis.hands.holder import Holder
from edge_vein.synthesis.people import captures
from reading import named, presentations, reader_of

MEMBERS = 4


@pytest.fixture(scope="module", params=["palm", "dorsal"])
def door(request, tmp_path_factory):
    """A recognizer with the first four of six people enrolled, each under their number."""
    people = [Holder.of(request.param, 11, number) for number in range(6)]
    with Recognizer.open(tmp_path_factory.mktemp("state"), Sensor(modality=request.param)) as recognizer:
        for number, person in enumerate(people[:MEMBERS]):
            recognizer.enroll(str(number), [person.frame(n).pixels for n in range(3)])
        yield recognizer, people


def turned(image, degrees, scale=1.0):
    """On a canvas large enough to lose nothing."""
    side = int(np.hypot(*image.shape))
    matrix = cv2.getRotationMatrix2D((image.shape[1] / 2, image.shape[0] / 2), degrees, scale)
    matrix[:, 2] += (side - np.array(image.shape[::-1])) / 2
    return cv2.warpAffine(image, matrix, (side, side))


def on_speckles(frame, rng):
    image, hand = frame.pixels, frame.cover > 127
    grain = cv2.GaussianBlur(rng.standard_normal(image.shape), (0, 0), 1)
    speckles = np.median(image[hand]) * (0.4 + 0.25 * grain / grain.std())
    return np.clip(np.where(hand, image, speckles), 0, 255).astype(np.uint8)


VIEWS = {
    "any angle": lambda person, rng: person.frame(4, angle=rng.uniform(0, 360), distance=1.1).pixels,
    "nearer": lambda person, rng: person.frame(4, distance=0.8).pixels,
    "farther": lambda person, rng: person.frame(4, distance=1.25).pixels,
    "fingers closer": lambda person, rng: person.frame(4, spread=0 if person.hand.dorsal else 0.5).pixels,
    "sleeve": lambda person, rng: person.frame(5, sleeve=True).pixels,
    "turned frame": lambda person, rng: turned(person.frame(4).pixels, rng.uniform(0, 360)),
    "upside down": lambda person, rng: np.rot90(person.frame(4).pixels, 2),
    "speckles": lambda person, rng: on_speckles(person.frame(4), rng),
    "bright wall": lambda person, rng: np.where((f := person.frame(4)).cover > 127, f.pixels, 235).astype(
        "u1"
    ),
    "small camera": lambda person, rng: cv2.resize(person.frame(4).pixels, (400, 300)),
}


@pytest.mark.parametrize("view", VIEWS)
def test_members_get_in_and_strangers_do_not(door, view):
    (recognizer, people), rng = door, np.random.default_rng(0)
    names = [recognizer.identify(VIEWS[view](person, rng)).identity for person in people]
    assert names == ["0", "1", "2", "3", None, None]


def test_closed_fingers_are_scored_and_a_stranger_is_told_to_spread_them(door):
    recognizer, people = door
    decisions = [recognizer.identify(person.frame(4, spread=0).pixels) for person in people]
    assert [decision.identity for decision in decisions] == ["0", "1", "2", "3", None, None]
    assert decisions[-1].reason == (
        Reason.SPREAD_FINGERS if recognizer.sensor.modality == "palm" else Reason.NO_MATCH
    )


def test_the_mirror_image_of_a_hand_is_a_stranger(door):
    recognizer, people = door
    assert {recognizer.identify(p.frame(4).pixels[::-1]).reason for p in people} == {Reason.NO_MATCH}


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"distance": 3.3, "brightness": 120, "sleeve": False}, Reason.COME_CLOSER),
        ({"offset": (0, 0.5), "angle": 90}, Reason.MOVE_HAND_TO_CENTRE),
        ({"brightness": 900}, Reason.TOO_BRIGHT),
    ],
)
def test_a_badly_held_hand_gets_advice_unless_it_is_known_all_the_same(door, change, advice):
    recognizer, people = door
    for number, person in enumerate(people):
        decision = recognizer.identify(person.frame(4, **change).pixels)
        assert decision.reason == advice or decision.identity == str(number)


@pytest.mark.parametrize("pattern", fakes.PATTERNS)
def test_a_hand_shape_without_veins_is_not_usable(door, pattern):
    (recognizer, people), rng = door, np.random.default_rng(0)
    for person in people:
        shape = find_silhouette(person.frame(sleeve=False).pixels.astype(np.float32)).mask
        cover = cv2.GaussianBlur(cv2.resize(shape.astype(np.float32), (480, 360)), (0, 0), 1.5)
        glove = 8 + cover * (60 + 0.6 * pattern(rng, cover.shape)) + rng.standard_normal(cover.shape)
        assert recognizer.identify(np.clip(glove, 0, 255).astype(np.uint8)).try_again


@pytest.mark.parametrize("level", [0.5, 0.8, 1.0])
def test_the_grain_of_a_rest_behind_the_hand_lets_no_stranger_in(state, level):
    rng, people = np.random.default_rng(0), [Holder.of("dorsal", 11, number) for number in range(6)]
    grain = cv2.GaussianBlur(rng.standard_normal((576, 768)), (0, 0), 4)
    rest = np.full(grain.shape, 10.0)
    rest[40:-40, 80:-80] = (level * 130 * (1 + 0.03 * grain / grain.std()))[40:-40, 80:-80]

    def on_rest(person, number):
        frame = person.frame(number, brightness=130, sleeve=False)
        return np.where(frame.cover > 0.5 * frame.cover.max(), frame.pixels, rest).astype(np.uint8)

    with Recognizer.open(state, Sensor(modality="dorsal")) as recognizer:
        assert recognizer.identify(rest.astype(np.uint8)).reason == Reason.NO_HAND
        with suppress(EnrollmentError):
            recognizer.enroll("ada", [on_rest(people[0], number) for number in range(3)])
        assert not any(recognizer.identify(on_rest(person, 4)).accepted for person in people[1:])


def test_a_far_hand_can_be_encoded_again_from_its_kept_frame(door):
    recognizer, people = door
    for person in people:
        frame = person.frame(4, distance=1.7, brightness=120).pixels
        kept = cv2.imdecode(np.frombuffer(kept_frame(frame, recognizer.sensor), "u1"), 0)
        assert recognizer.identify(kept).try_again == recognizer.identify(frame).try_again


def test_any_image_gets_a_decision(door):
    recognizer, rng = door[0], np.random.default_rng(0)
    for pattern in fakes.PATTERNS * 6:
        shape = tuple(np.exp(rng.uniform(np.log(32), np.log(900), 2)).astype(int) + 1)
        assert recognizer.identify(fakes.picture(rng, pattern, shape, rng.random() < 0.5)).try_again
    for shape in ((32, 30_000), (30_000, 32)):
        assert recognizer.identify(fakes.picture(rng, fakes.glow, shape)).try_again


def test_a_hand_that_trembles_in_the_air_counts_once_each_time_it_comes(door):
    (recognizer, people), rng = door, np.random.default_rng(0)

    def visit(person, number):
        for step in range(14):
            arriving = max(0.6 - 0.15 * step, 0)
            offset = rng.normal((arriving, 0), 0.004)
            yield person.frame(number, offset=tuple(offset), angle=rng.normal(90, 1)).pixels
        yield from [person.empty()] * 16

    frames = (*visit(people[0], 4), *visit(people[5], 4), *visit(people[0], 5))
    outcomes = presentations(recognizer, frames)
    assert [(named(recognizer, each), each.reason.try_again) for each in outcomes] == [
        ("0", False),
        (None, False),
        ("0", False),
    ]


def test_an_empty_scene_is_idle(door):
    recognizer, people = door
    for person in people:
        reader, empty = reader_of(recognizer), read_grey(person.empty())
        assert not any(reader.see(empty) for _ in range(30)) and reader.idle


def test_ready_cut_backs_of_hands_are_read(state):
    sensor = Sensor(modality="dorsal", framing="roi")
    member, stranger = (captures(sensor, 11, number) for number in range(2))
    with Recognizer.open(state, sensor) as recognizer:
        recognizer.enroll("ada", member[:3])
        assert [recognizer.identify(image).identity for image in (member[4], stranger[4])] == ["ada", None]


@pytest.mark.parametrize("modality", ["palm", "dorsal"])
def test_demo_enrols_a_hand_with_the_button(capsys, modality):
    assert main(["demo", "--modality", modality]) == 0
    assert capsys.readouterr().out.count("door unlocked") == 1


@pytest.mark.parametrize("name", ["casia-palm", "wilches-dorsal"])
def test_real_frames_turned_and_scaled_lose_no_member_and_gain_no_stranger(data, state, name):
    dataset, rng = Dataset.open(data / name, "tuning"), np.random.default_rng(0)
    people = list(dataset.identities.values())[:24]
    with Recognizer.open(state, dataset.sensor) as recognizer:
        for number, files in enumerate(people[::2]):
            recognizer.enroll(str(number), files[:3])
        for number, files in enumerate(people):
            changed = turned(read_grey(files[4]), rng.uniform(0, 360), rng.uniform(0.75, 1.25))
            owner = None if number % 2 else str(number // 2)  # resampling may lift one who was just refused
            assert recognizer.identify(changed).identity in (recognizer.identify(files[4]).identity, owner)
