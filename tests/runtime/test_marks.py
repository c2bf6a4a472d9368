"""A smear on the window is in every frame, and must not make strangers alike."""

import cv2
import numpy as np
import pytest

from edge_vein import Recognizer, Sensor
from edge_vein.capture.dataset import Dataset
from edge_vein.capture.images import read_grey
from edge_vein.cli.main import main
from edge_vein.imaging.region import cut_tissue
from edge_vein.terminal.reader import Reader


def smeared(frames, depth=0.1):
    frames = np.array(list(frames))
    noise = cv2.GaussianBlur(
        np.random.default_rng(0).standard_normal(frames.shape[1:]), (0, 0), max(frames.shape[1:]) / 150
    )
    return list(np.clip(frames * (1 + depth * noise / noise.std()), 0, 255).astype(np.uint8))


def let_in(recognizer, frames):
    return sum(recognizer.identify(frame).accepted for frame in frames)


@pytest.fixture(scope="module")
def strangers(fingers):
    return smeared(finger[3] for finger in fingers[10:])


def test_the_smear_would_let_strangers_in(state, fingers, strangers):
    with Recognizer.open(state) as recognizer:
        recognizer.enroll("ada", smeared(fingers[0][:3]))
        assert any(recognizer.rank(recognizer.encode(frame)).decide(1e-4).accepted for frame in strangers)


@pytest.mark.parametrize("captures", [1, 3])
@pytest.mark.parametrize(("before", "since"), [(0, 1), (0, 2), (0, 9), (8, 1), (7, 2)])
def test_no_stranger_gets_in_whenever_the_smear_came(state, fingers, strangers, before, since, captures):
    with Recognizer.open(state) as recognizer:
        for number, finger in enumerate(fingers[: before + since]):
            recognizer.enroll(str(number), (smeared if number >= before else list)(finger[:captures]))
        assert let_in(recognizer, strangers) == 0
    with Recognizer.open(state) as reopened:
        assert let_in(reopened, strangers) == 0


def test_the_newest_finger_stays_the_newest_through_a_restore(state, tmp_path, fingers):
    with Recognizer.open(state) as recognizer:
        for number, finger in enumerate(fingers[:18]):
            recognizer.enroll(str(number), finger[:1])
        recognizer.remove("0")
        recognizer.enroll("in the first block", fingers[18][:1])
        before = recognizer.register.roll.marks
    (secret := tmp_path / "secret").write_text("five words chosen at random")
    for verb, folder in (("backup", state), ("restore", tmp_path / "new")):
        assert (
            main([verb, str(tmp_path / "saved"), "--state", str(folder), "--passphrase-file", str(secret)])
            == 0
        )
    with Recognizer.open(tmp_path / "new") as restored:
        assert restored.register.roll.marks == before


def test_real_fingers_when_only_the_newest_is_smeared(data, tmp_path):
    dataset = Dataset.open(data / "fvusm", "tuning")
    people = [list(map(read_grey, files[:3])) for files in dataset.identities.values()]
    strangers = smeared((frames[0] for frames in people[-4:]), 0.04)
    with Recognizer.open(tmp_path / "state", dataset.sensor) as recognizer:
        for number, frames in enumerate(people[:7]):
            recognizer.enroll(str(number), frames)
        for frames in people[7:19]:
            recognizer.enroll("newest", smeared(frames, 0.04))
            assert let_in(recognizer, strangers) == 0
            recognizer.remove("newest")


def test_the_door_takes_the_smear_out_too(state, fingers, strangers):
    with Recognizer.open(state) as recognizer:
        recognizer.enroll("ada", smeared(fingers[0][:3]))
        readers = [(Reader(recognizer), read_grey(frame)) for frame in strangers]
        outcomes = [outcome for reader, frame in readers for _ in range(30) if (outcome := reader.see(frame))]
    assert len(outcomes) == len(strangers) and not any(each.decision.accepted for each in outcomes)


def test_owners_get_in_through_a_light_smear_and_once_it_is_wiped(state, fingers):
    with Recognizer.open(state) as recognizer:
        for number, finger in enumerate(fingers[:8]):
            recognizer.enroll(str(number), smeared(finger[:3], 0.02))
        probes = [finger[3] for finger in fingers[:8]]
        assert let_in(recognizer, smeared(probes, 0.02)) == let_in(recognizer, probes) == 8


def test_a_clean_sensor_is_left_alone_even_with_one_finger_under_two_names(recognizer, fingers):
    recognizer.enroll("bo again", fingers[1][:3])
    for grey in map(read_grey, (*fingers[0], *fingers[1])):
        tissue = cut_tissue(grey, Sensor())
        assert recognizer.register.roll.marks.removed(tissue, grey) is tissue


def test_a_removed_finger_is_no_longer_a_witness(recognizer):
    ada = recognizer.register.roll.marks.enrolled[1]
    recognizer.remove("bo")
    assert recognizer.register.roll.marks.enrolled == [ada]


def test_real_palms_behind_a_sharp_smear(data, state):
    dataset = Dataset.open(data / "casia-palm", "tuning")
    palms = [smeared(map(read_grey, files[:4]), 0.04) for files in dataset.identities.values()]
    with Recognizer.open(state, dataset.sensor) as recognizer:
        for number, frames in enumerate(palms[:10]):
            recognizer.enroll(str(number), frames[:3])
        assert let_in(recognizer, [frame for frames in palms[10:] for frame in frames[2:]]) == 0
