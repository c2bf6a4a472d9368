"""What a user may do to the folders and options of vein-train and vein-export."""

import json
import shutil

import pytest
import torch

from edge_vein import Sensor, VeinError
from edge_vein.inference.bundle import MANIFEST, Bundle
from edge_vein.synthesis.people import write_set
from vein_export.cli import main as vein_export
from vein_models import workers
from vein_models.cli import main as vein_train
from vein_models.run import Run


def call(main, *arguments):
    return main(list(map(str, arguments)))


def train(out, *more):
    return call(vein_train, "capsnet", *more, "--out", out, "--size", "narrow", "--steps", 1)


@pytest.fixture(scope="module")
def regions(tmp_path_factory):
    folder = tmp_path_factory.mktemp("regions")
    write_set(folder, Sensor(framing="roi"), identities=6, seed=3)
    return folder


@pytest.fixture(scope="module")
def run(tmp_path_factory, regions):
    folder = tmp_path_factory.mktemp("run")
    assert train(folder, regions) == 0
    return folder


def test_identities_that_training_saw_never_calibrate_though_the_set_shrinks(regions, tmp_path, capsys):
    folder = shutil.copytree(regions, tmp_path / "set")
    assert train(tmp_path / "run", folder) == 0
    for kept_back in ("00005", "00006"):
        shutil.rmtree(folder / kept_back)
    assert call(vein_export, tmp_path / "run", "--out", tmp_path / "bundle") == 2
    assert "Training saw nearly every identity" in capsys.readouterr().err


def test_a_run_does_not_resume_on_other_identities(regions, tmp_path, capsys):
    folder = shutil.copytree(regions, tmp_path / "set")
    assert train(tmp_path / "run", folder) == 0
    (folder / "00001").rename(folder / "00007")
    assert train(tmp_path / "run", folder) == 2
    assert "other settings (identities)" in capsys.readouterr().err


def test_a_run_that_lists_no_identities_resumes_and_exports(run, regions, tmp_path):
    stored = shutil.copytree(run, tmp_path / "run")
    (stored / "run.json").write_text(Run(run).recipe.model_dump_json(exclude={"identities"}))
    assert train(stored, regions) == 0 and call(vein_export, stored, "--out", tmp_path / "bundle") == 0


def test_a_set_named_twice_counts_once(regions, tmp_path):
    twice = regions, regions / ".." / regions.name
    assert train(tmp_path, *twice) == 0 and Run(tmp_path).recipe.classes == 4
    assert call(vein_export, tmp_path, "--out", tmp_path / "bundle", "--calibrate-on", *twice) == 0
    assert Bundle.load(tmp_path / "bundle").manifest.calibration.identities == 2


def test_no_modality_borrows_the_calibration_of_another(run, regions, tmp_path):
    write_set(tmp_path / "palms", Sensor(modality="palm", framing="roi"), identities=3, seed=3)
    assert call(vein_export, run, "--out", tmp_path / "bundle", "--calibrate-on", tmp_path / "palms") == 0
    manifest = Bundle.load(tmp_path / "bundle").manifest
    measured = {each: manifest.calibration_for(each).measured_on for each in manifest.modalities}
    assert measured == {"finger": [regions.name], "palm": ["palms"]}


def test_another_programs_checkpoint_is_left_alone(regions, tmp_path, capsys):
    torch.save({"step": 0}, tmp_path / "checkpoint.pt")
    theirs = (tmp_path / "checkpoint.pt").read_bytes()
    assert train(tmp_path, regions) == 2 and "but no run" in capsys.readouterr().err
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [theirs]


def test_a_damaged_bundle_is_replaced_but_another_programs_manifest_is_not(run, regions, tmp_path, capsys):
    bundle, site = tmp_path / "bundle", tmp_path / "site"
    assert call(vein_export, run, "--out", bundle) == 0
    site.mkdir()
    for folder in (bundle, site):
        (folder / MANIFEST).write_text("{}")
    assert call(vein_export, run, "--out", bundle) == 0 and Bundle.load(bundle).manifest.method == "capsnet"
    assert call(vein_export, run, "--out", site) == 2
    assert call(vein_train, "adapt", bundle, regions, "--out", site) == 2
    assert capsys.readouterr().err.count("but no bundle") == 2
    assert [file.read_text() for file in site.iterdir()] == ["{}"]


def test_choosing_people_of_no_set_is_refused(run, tmp_path, capsys):
    assert call(vein_export, run, "--out", tmp_path, "--people", "tuning") == 2
    assert "--calibrate-on" in capsys.readouterr().err


def test_fine_tuning_names_a_method_that_it_does_not_know(run, regions, tmp_path, capsys):
    recipe = json.loads((run / "run.json").read_text())
    (tmp_path / "run.json").write_text(json.dumps(recipe | {"method": "newer"}))
    assert call(vein_train, "finetune", tmp_path, regions, "--out", tmp_path / "tuned") == 2
    assert "'newer', which is not a known method" in capsys.readouterr().err


def test_a_seed_may_be_of_any_size(regions, tmp_path):
    assert train(tmp_path, regions, "--seed", 2**70) == 0 and Run(tmp_path).recipe.seed == 2**70


def test_more_processes_than_gpus_are_refused(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert workers.device() == torch.device("cuda", 1)
    monkeypatch.setenv("LOCAL_RANK", "2")
    with pytest.raises(VeinError, match="--nproc-per-node to 2"):
        workers.device()
