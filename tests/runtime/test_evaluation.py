import json
import shutil

import cv2
import numpy as np
import pytest

from edge_vein import Recognizer
from edge_vein.capture.dataset import Dataset
from edge_vein.cli.main import main
from edge_vein.evaluation.bounds import rate_bounds, share_bounds
from edge_vein.evaluation.figures import figures as figures_of
from edge_vein.evaluation.figures import identity_scores
from edge_vein.evaluation.rates import REFUSED, error_rates
from edge_vein.evaluation.trial import run_trial
from edge_vein.inference.bundle import NETWORK, Bundle
from edge_vein.inference.network import Network


def evaluate(capsys, *arguments):
    assert main(["evaluate", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_eer_of_two_gaussians_two_deviations_apart():
    genuine, impostor = np.random.default_rng(0).normal([[12], [10]], 1, (2, 100_000))
    assert error_rates(genuine, impostor)["eer_percent"] == pytest.approx(15.87, abs=0.3)


def test_refused_images_are_misses_at_every_threshold():
    rates = error_rates(np.array([REFUSED, 9, 9, 9]), np.array([REFUSED] * 99 + [1]))
    assert rates["eer_percent"] == rates["fnmr_percent_at_1e-4"] == 25


def test_bounds_are_wider_when_one_person_makes_all_the_errors():
    people = np.repeat(np.arange(20), 10)
    assert share_bounds(np.arange(200) % 20 == 0, people)[0] > 0
    assert share_bounds(people == 0, people) == pytest.approx([0, 15], abs=1)


def test_rate_bounds_are_those_of_sets_with_people_repeated():
    rng, people = np.random.default_rng(1), np.arange(60) // 4
    same = people[:, None] == people
    scores = rng.normal(10 + same * rng.uniform(1, 4, 15)[people])
    resampled = []
    for _ in range(400):
        rows = np.concatenate([np.flatnonzero(people == drawn) for drawn in rng.integers(15, size=15)])
        strangers = scores[np.ix_(rows, rows)][~same[np.ix_(rows, rows)]]
        resampled.append(error_rates(scores[rows][same[rows]], strangers))
    for rate, bounds in rate_bounds(scores, same, people, people).items():
        expected = np.quantile([each[rate] for each in resampled], (0.025, 0.975))
        assert bounds == pytest.approx(expected, rel=0.15)


def test_part_of_a_trial_is_the_trial_of_that_part(finger_folder, tmp_path):
    folder = shutil.copytree(finger_folder, tmp_path / "set")
    cv2.imwrite(str(folder / "00001" / "04.jpg"), np.zeros((240, 320), np.uint8))
    cv2.imwrite(str(folder / "00002" / "01.jpg"), np.zeros((240, 320), np.uint8))
    bundle, part = Bundle.load(), Dataset.open(folder, "held-out")
    network, calibration = Network(bundle.files[NETWORK]), bundle.manifest.calibration
    sliced, alone = run_trial(Dataset.open(folder), network).within(part), run_trial(part, network)
    np.testing.assert_array_equal(sliced.strengths, alone.strengths)
    assert sliced.refusals == {"too dark": 1}
    assert figures_of(sliced, calibration) == figures_of(alone, calibration)


def test_evaluation_scores_as_the_recognizer_does(finger_folder, finger_files, state):
    bundle = Bundle.load()
    trial = run_trial(Dataset.open(finger_folder), Network(bundle.files[NETWORK]))
    with Recognizer.open(state) as recognizer:
        for number, files in enumerate(finger_files):
            recognizer.enroll(str(number), files[:3])
        scores = recognizer.scores(finger_files[0][3])
    assert list(scores.values()) == pytest.approx(
        identity_scores(trial, bundle.manifest.calibration_for("finger"))[0]
    )


def test_identity_that_cannot_enrol_counts_as_a_miss_and_shows_in_the_report(finger_folder, tmp_path, capsys):
    folder = shutil.copytree(finger_folder, tmp_path / "set")
    spoilt = (folder / "00001").rename(folder / "0<b>")
    for name in ("01.jpg", "02.jpg", "03.jpg"):
        cv2.imwrite(str(spoilt / name), np.zeros((240, 320), np.uint8))
    figures = evaluate(capsys, folder, "--report", tmp_path / "report.html")
    assert figures["unusable"] == {"too dark": 3}
    assert (figures["rank1_percent"], figures["enrolled"]["eer_percent"]) == (95, 5)
    assert (figures["usable_percent"], figures["bounds"]["rank1_percent"][1]) == (97.5, 100)
    assert figures["half_enrolled"] == figures["half_enrolled_without_elm"]
    assert figures["one_enrolled"]["owner_refused_percent"] >= 5
    assert figures["refused_percent_at_10000_identities"] >= figures["one_enrolled"]["owner_refused_percent"]
    page = (tmp_path / "report.html").read_text()
    assert page.count("<svg") == 2 and page.count("<img") == 32
    assert "0&lt;b&gt;/04.jpg" in page and "0<b>" not in page


@pytest.mark.parametrize(
    ("name", "eer", "refused"),
    [
        ("sdumla", 1, 6),
        ("fvusm", 1, 6),
        ("polyu-palm", 0.1, 1),
        ("casia-palm", 2, 6),
        ("wilches-dorsal", 2, 6),
        ("vera", 2, 4),
        ("utfvp", 0.1, 1),
        ("bosphorus-dorsal", 2, 6),
        ("small-scut-palm", 2, 7),
    ],
)
def test_shipped_bundle_keeps_its_promises_on_real_people(data, capsys, name, eer, refused):
    figures = evaluate(capsys, data / name)
    half, one = figures["half_enrolled"], figures["one_enrolled"]
    assert figures["pair"]["eer_percent"] <= eer
    assert sum(figures["unusable"].values()) <= 0.002 * figures["images"]
    assert figures["enrolled"]["fnmr_percent_at_1e-4"] <= 6
    assert half["members_refused_percent"] <= refused
    assert half["strangers_let_in"] + half["wrong_names"] <= 1
    assert one["owner_refused_percent"] <= 5
    assert all(
        count <= float(rate) * one["stranger_attempts"] for rate, count in one["strangers_let_in"].items()
    )


@pytest.mark.parametrize("name", ["small-mmcbnu", "small-fvusm-frames", "small-diy-finger"])
def test_unseen_sensor_works_from_its_sensor_file_alone(data, capsys, name):
    figures = evaluate(capsys, data / name)
    assert figures["unusable"] == {} and figures["rank1_percent"] == 100
    assert figures["one_enrolled"]["owner_refused_percent"] <= 5
    assert figures["one_enrolled"]["strangers_let_in"]["1e-4"] == 0
