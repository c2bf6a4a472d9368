from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
import pytest

import fakes
from edge_vein import EnrollmentError, Reason, Recognizer, Sensor
from edge_vein.capture.dataset import Dataset
from edge_vein.capture.images import read_grey, to_jpeg
from edge_vein.imaging.reasons import Unusable
from edge_vein.imaging.region import find_region
from edge_vein.synthesis.anatomy import grow_finger
from edge_vein.synthesis.render import Build, finger_frame


def moved(image, right=0, down=0):
    return cv2.warpAffine(image, np.float32([[1, 0, right], [0, 1, down]]), image.shape[::-1], borderValue=10)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda image: np.full_like(image, 60), Reason.NO_FINGER),
        (lambda image: image // 20, Reason.TOO_DARK),
        (lambda image: cv2.multiply(image, 5), Reason.TOO_BRIGHT),
        (lambda image: moved(image, down=90), Reason.MOVE_TO_CENTRE),
        (lambda image: moved(image, down=-90), Reason.MOVE_TO_CENTRE),
        (lambda image: moved(image, right=-200), Reason.MOVE_FURTHER_IN),
    ],
)
def test_bad_placement_gets_advice(recognizer, fingers, spoil, reason):
    for finger in fingers[:6]:
        image = spoil(finger[4])
        decision = recognizer.identify(image)
        assert (decision.accepted, decision.reason, decision.try_again) == (False, reason, True)
        assert recognizer.scores(image) == {}
        with pytest.raises(EnrollmentError, match=str(reason)):
            recognizer.enroll("cy", [image])


@pytest.mark.parametrize(
    "change",
    [
        lambda image: moved(image, down=35),
        lambda image: moved(image, right=50, down=-35),
        lambda image: image // 3,
        lambda image: np.where(image < 35, 230, image).astype(np.uint8),  # light leaks around the finger
        lambda image: cv2.warpAffine(image, cv2.getRotationMatrix2D((160, 120), 8, 1), (320, 240)),
        lambda image: cv2.resize(image, (1280, 960)),
        lambda image: np.where(image < 35, 255 - image, image),
        lambda image: cv2.resize(image, (160, 120), interpolation=cv2.INTER_AREA),
        lambda image: image[40:-40],  # the finger nearly fills the frame
    ],
)
def test_owner_is_known_in_another_place_light_or_size(recognizer, fingers, change):
    assert [recognizer.identify(change(finger[4])).identity for finger in fingers[:3]] == ["ada", "bo", None]


def test_rotate_turns_anticlockwise(state, fingers):
    upright = np.rot90(fingers[0][0], -1)
    turned = find_region(upright.astype(np.float32), Sensor(rotate=90))
    assert np.array_equal(turned.flat, find_region(fingers[0][0].astype(np.float32), Sensor()).flat)
    with Recognizer.open(state, Sensor(rotate=90)) as recognizer:
        assert recognizer.enroll("ada", [upright]) == 1


@pytest.mark.parametrize("pattern", fakes.PATTERNS)
@pytest.mark.parametrize(
    ("sensor", "shape", "on_tube"),
    [
        (Sensor(), (240, 320), False),
        (Sensor(), (240, 320), True),
        (Sensor(framing="roi"), (100, 300), False),
        (Sensor(modality="palm", framing="roi"), (128, 128), False),
    ],
)
def test_image_without_veins_could_never_enrol(pattern, sensor, shape, on_tube):
    rng = np.random.default_rng(0)
    for _ in range(60):
        image = fakes.picture(rng, pattern, shape, on_tube)
        for form in (image, cv2.imdecode(np.frombuffer(to_jpeg(image), np.uint8), 0)):
            with suppress(Unusable):
                assert not find_region(form.astype(np.float32), sensor).has_veins


def test_a_veinless_finger_is_named_as_such(recognizer):
    rng = np.random.default_rng(0)
    anatomy = grow_finger(rng)
    tube = finger_frame(rng, replace(anatomy, depths=(), creases=0 * anatomy.creases), Build(60, 0.2))
    assert (recognizer.identify(tube).reason, recognizer.scores(tube)) == (Reason.NO_VEINS, {})
    with pytest.raises(EnrollmentError, match="no vein pattern"):
        recognizer.enroll("tube", [tube])


@pytest.mark.parametrize("modality", ["finger", "dorsal"])
def test_real_frames_from_unusual_sensors_enrol(data, tmp_path, modality):
    for number, file in enumerate(sorted((data / "refused" / modality).iterdir())):
        with Recognizer.open(tmp_path / str(number), Sensor(modality=modality)) as recognizer:
            assert recognizer.enroll("ada", [file]) == 1


def with_artefact(kind, image):
    rng, (rows, columns) = np.random.default_rng(0), image.shape
    y, x = np.indices(image.shape)
    radius = np.hypot(x / columns - 0.5, y / rows - 0.5)
    smear = cv2.GaussianBlur(rng.standard_normal(image.shape), (0, 0), 3)
    specks = sum(np.exp(-((y - v) ** 2 + (x - u) ** 2) / 18) for v, u in rng.random((15, 2)) * image.shape)
    return {
        "corners": image * (radius < 0.52),
        "border": np.pad(image[8:-8, 8:-8], 8, constant_values=20),
        "vignette": image * (1 - np.clip(5 * (radius - 0.4), 0, 0.8)),
        "dust": image * (1 - 0.15 * specks),
        "smear": image * (1 + 0.02 * smear / smear.std()),
    }[kind].astype(np.uint8)


@pytest.mark.parametrize(
    ("kind", "enrolled"),
    [("corners", 1), ("border", 1), ("vignette", 1), ("dust", 1), ("smear", 2), ("smear", 4)],
)
@pytest.mark.parametrize("name", ["fvusm", "polyu-palm", "sdumla"])
def test_what_the_sensor_adds_to_everyone_lets_no_stranger_in(data, state, name, kind, enrolled):
    dataset = Dataset.open(data / name, "tuning")
    people = [
        [with_artefact(kind, read_grey(f)) for f in files[:4]]
        for files in list(dataset.identities.values())[:40]
    ]
    with Recognizer.open(state, dataset.sensor) as recognizer:
        for number, images in enumerate(people[:enrolled]):
            with suppress(EnrollmentError):
                recognizer.enroll(str(number), images[:3])
        assert not any(recognizer.identify(images[3]).accepted for images in people[enrolled:])
        # An artefact that outweighs the veins may lock the owner out too.
        assert kind in ("smear", "vignette") or recognizer.identify(people[0][3]).identity == "0"
