"""From a new sensor's captures to a door, by the commands that the tools advise."""

import re
import shutil

import numpy as np
import pytest
import torch

from edge_vein import Recognizer, Sensor
from edge_vein.cli.main import main as edge_vein
from edge_vein.directory.operations import model
from edge_vein.imaging.region import REGION_SHAPES
from edge_vein.inference.bundle import DEFAULT_BUNDLE, NETWORK, Bundle
from edge_vein.inference.network import Network
from edge_vein.inference.reference import relative_error
from edge_vein.synthesis.people import write_set
from vein_export.cli import main as vein_export
from vein_models.cli import main as vein_train
from vein_models.data import unlabelled
from vein_models.describer import TorchDescriber
from vein_models.new_sensor import adapt
from vein_models.veincode.network import build_network
from vein_models.veincode.shipped import load_shipped

REGIONS = Sensor(framing="roi")


def call(main, *arguments):
    return main(list(map(str, arguments)))


@pytest.fixture(scope="module")
def collected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("collected")
    write_set(folder, REGIONS, identities=6, seed=21)
    return folder


@pytest.fixture(scope="module")
def narrow(tmp_path_factory, collected):
    """A bundle that is calibrated on two identities."""
    run = tmp_path_factory.mktemp("run")
    assert call(vein_train, "siamese-nmf", collected, "--out", run, "--size", "narrow", "--steps", 2) == 0
    assert call(vein_export, run, "--out", run / "bundle") == 0
    return run / "bundle"


@pytest.fixture
def door(state, collected):
    with Recognizer.open(state, REGIONS) as recognizer:
        for home in sorted(collected.glob("0*")):
            recognizer.enroll(home.name, sorted(home.iterdir())[:3])
    return state


def test_the_shipped_weights_are_read_back_as_the_same_network():
    reference, network = Bundle.load().reference(REGION_SHAPES["finger"]), build_network()
    pictures = torch.from_numpy(reference.flat)[None, None]
    load_shipped(network, pictures)
    assert (
        relative_error(TorchDescriber(network, "flat").describe(reference.flat), reference.descriptors) < 0.05
    )
    in_training = network[:-2].train()(pictures)
    load_shipped(network, pictures)
    torch.testing.assert_close(in_training, network[:-2].eval()(pictures), atol=0.02, rtol=0.01)


def test_the_shipped_model_is_fine_tuned_as_adapt_advises(collected, door, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for shipped in ("shipped", shutil.copytree(DEFAULT_BUNDLE, "copy")):
        assert call(vein_train, "adapt", shipped, collected, "--out", "adapted") == 2
        advice = re.search("vein-train (finetune .*)", capsys.readouterr().err)[1]
        assert advice == "finetune shipped DIR --out TUNED"
    assert call(vein_train, "finetune", "shipped", collected, "--out", "tuned", "--steps", 2) == 0
    assert "Before" in capsys.readouterr().out
    assert (
        call(vein_train, "finetune", "copy", collected, "--out", "tuned", "--steps", 2) == 0
    )  # the same run
    assert call(vein_export, "tuned", "--out", "bundle") == 0
    tuned, reference = Bundle.load("bundle"), Bundle.load().reference(REGION_SHAPES["finger"])
    assert tuned.manifest.trained_on.startswith(f"{Bundle.load().manifest.trained_on}; then collected")
    described = Network(tuned.files[NETWORK]).describe(reference.flat)
    assert 0.9 < np.corrcoef(described.ravel(), reference.descriptors.ravel())[0, 1] < 0.9999
    assert call(edge_vein, "model", "bundle", "--state", door, "--force") == 0
    assert call(edge_vein, "status", "--state", door) == 0
    printed = capsys.readouterr().out
    assert "The new model, veincode, would let in 6 of 6 owners" in printed and "newer" not in printed


def test_a_bundle_that_adapt_calls_fit_for_a_door_is_tried_and_a_poor_one_refused(
    narrow, collected, door, tmp_path, monkeypatch, capsys
):
    for module in (adapt, model):
        monkeypatch.setattr(module, "FEWEST_CALIBRATION_IDENTITIES", 6)
    assert call(edge_vein, "model", narrow, "--state", door) == 2
    assert "calibrated on 2 identities" in capsys.readouterr().err
    assert call(vein_train, "adapt", narrow, collected, "--out", tmp_path / "b", "--check-on", collected) == 0
    assert "now bounds the strangers" in capsys.readouterr().out
    assert call(edge_vein, "model", tmp_path / "b", "--state", door) == 2
    error = capsys.readouterr().err
    assert "clearly worse" in error and "calibrated on" not in error


def test_linked_folders_and_files_are_read_once(collected, tmp_path):
    for entry in collected.iterdir():
        (tmp_path / entry.name).symlink_to(entry)
    (tmp_path / "again").symlink_to(collected / "00001")
    (tmp_path / "again.jpg").symlink_to(collected / "00002" / "01.jpg")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert len(unlabelled(tmp_path, 300)[1]) == len(unlabelled(collected, 300)[1]) == 36


def test_a_set_of_links_to_loose_images_is_trained_on_and_exported(collected, tmp_path):
    (loose := tmp_path / "loose").mkdir()
    for file in collected.glob("*/*.jpg"):
        (link := tmp_path / "set" / file.parent.name / file.name).parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(shutil.copy(file, loose / f"{file.parent.name}-{file.name}"))
    shutil.copy(collected / "sensor.toml", tmp_path / "set")
    assert (
        call(vein_train, "finetune", "shipped", tmp_path / "set", "--out", tmp_path / "run", "--steps", 1)
        == 0
    )
    assert call(vein_export, tmp_path / "run", "--out", tmp_path / "bundle") == 0
    assert Bundle.load(tmp_path / "bundle").manifest.calibration.identities == 2
