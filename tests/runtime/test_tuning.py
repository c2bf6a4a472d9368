"""The tuning figures move the right way and name the right remedy, whatever the sensor or its size."""

from collections import Counter

import cv2
import numpy as np
import pytest

from edge_vein import Sensor
from edge_vein.capture.dataset import Dataset
from edge_vein.capture.images import read_grey
from edge_vein.synthesis.people import captures
from edge_vein.tuning.figures import assess
from edge_vein.tuning.views import views
from fakes import PATTERNS, picture

REAL_SETS = (
    *("sdumla", "utfvp", "vera", "small-mmcbnu", "small-fvusm-frames", "small-diy-finger"),
    *("casia-palm", "small-scut-palm", "wilches-dorsal", "bosphorus-dorsal"),
)


def taken(scene):
    """A camera adds its noise after the lens has blurred."""
    noise = np.random.default_rng(0).normal(0, 2, scene.shape)
    return np.clip(scene + noise, 0, 255).astype(np.float32)


def blurred(grey, sigma):
    return taken(cv2.GaussianBlur(grey, (0, 0), sigma))


def value(assessment, name):
    return next(figure.value for figure in assessment.figures if figure.name == name)


def spoilings(grey, sigma=10):
    return {"Out of focus": blurred(grey, sigma), "Too bright": taken(grey * 4), "Too dark": taken(grey / 6)}


@pytest.fixture(scope="module")
def frame(fingers):
    return read_grey(fingers[0][0])


@pytest.mark.parametrize("name", REAL_SETS)
def test_real_frames_get_the_right_remedy(data, name):
    dataset = Dataset.open(data / name)
    files = [file for files in dataset.identities.values() for file in files]
    greys, sensor = list(map(read_grey, files[:: len(files) // 4][:4])), dataset.sensor
    assert sum(not assess(grey, sensor).advice for grey in greys) >= 3
    named = Counter()
    for grey in greys:
        sharp, soft, softer = (value(assess(blurred(grey, s), sensor), "sharpness") for s in (0.5, 3, 10))
        assert sharp > soft > softer
        for remedy, spoilt in spoilings(grey).items():
            advice = " ".join(assess(spoilt, sensor).advice)
            named[remedy] += advice.startswith(remedy)
            assert "rotate" not in advice
    assert named["Too bright"] == named["Too dark"] == 4 and named["Out of focus"] >= 3


@pytest.mark.parametrize("modality", ["finger", "palm", "dorsal"])
def test_synthetic_frames_get_the_right_remedy(modality):
    sensor = Sensor(modality=modality)
    grey = read_grey(captures(sensor, 7, 1, 1)[0])
    assert assess(grey, sensor).advice == [] and list(views(grey, sensor)) == ["frame", "region"]
    for remedy, spoilt in spoilings(grey, len(grey) / 24).items():
        assert assess(spoilt, sensor).advice[0].startswith(remedy)


def test_figures_do_not_depend_on_the_cameras_size(frame):
    small, large = (assess(cv2.resize(frame, None, fx=zoom, fy=zoom), Sensor()) for zoom in (1, 4))
    for ours, theirs in zip(small.figures, large.figures, strict=True):
        assert ours.value == pytest.approx(theirs.value, rel=0.15)


@pytest.mark.parametrize(("side", "ends"), [("left", (0.1, 1.2)), ("right", (1.2, 0.1))])
def test_dim_end_is_named(frame, side, ends):
    uneven = assess(taken(frame * np.geomspace(*ends, frame.shape[1])), Sensor())
    assert f"dim towards the {side}" in uneven.advice[0]


def test_washed_out_veins_are_faint_and_not_out_of_focus(frame):
    washed = cv2.GaussianBlur(
        cv2.morphologyEx(frame, cv2.MORPH_CLOSE, np.ones((15, 15))), (0, 0), 12, sigmaY=1
    )
    (advice,) = assess(washed, Sensor()).advice
    assert advice.startswith("Faint veins")


@pytest.mark.parametrize(
    ("shown", "turns", "configured", "setting"),
    [
        ("finger", 1, {}, "Set sensor.rotate = 90."),
        ("finger", 0, {"rotate": 270}, "Set sensor.rotate = 0."),
        ("finger", 1, {"rotate": 270}, None),
        ("finger", 0, {"modality": "palm"}, 'Set sensor.modality = "finger".'),
        ("palm", 0, {}, 'sensor.modality = "palm"'),
    ],
)
def test_settings_are_suggested(shown, turns, configured, setting):
    grey = np.rot90(read_grey(captures(Sensor(modality=shown), 7, 1, 1)[0]), turns).copy()
    suggestion = assess(grey, Sensor(**configured)).suggestion
    assert setting in suggestion if setting else not suggestion


@pytest.mark.parametrize("seed", range(12))
def test_any_picture_gets_finite_figures(seed):
    chance = np.random.default_rng(seed)
    grey = read_grey(picture(chance, chance.choice(PATTERNS), tuple(chance.integers(32, 400, 2)), seed % 2))
    sensor = Sensor(modality=("finger", "palm", "dorsal")[seed % 3], framing=("frame", "roi")[seed % 4 == 0])
    assert all(np.isfinite(figure.value) for figure in assess(grey, sensor).figures)
    assert views(grey, sensor)["frame"].ndim == 2
