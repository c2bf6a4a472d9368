"""From image files to decisions on an emulated Orin, Numba's loops included, with cores turned off."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from edge_vein import Sensor
from edge_vein.synthesis.people import write_set
from simulated.orin import on_orin

RECOGNISE = Path(__file__).with_name("recognise.py")


@pytest.fixture(autouse=True)
def compiled_once(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "numba"))


@pytest.mark.parametrize(
    ("present", "online", "enrolled", "strangers", "enrol_there"),
    [(8, 4, 12, 8, True), (12, 8, 3, 1, False), (6, 4, 3, 1, True)],
)
def test_fingers_get_this_machines_decisions(
    tmp_path, monkeypatch, present, online, enrolled, strangers, enrol_there
):
    compare(tmp_path, monkeypatch, present, online, "finger", enrolled, strangers, enrol_there)


@pytest.mark.parametrize("modality", ["palm", "dorsal"])
def test_whole_hands_get_this_machines_decisions(tmp_path, monkeypatch, modality):
    compare(tmp_path, monkeypatch, 8, 4, modality, 3, 1, True)


def compare(tmp_path, monkeypatch, present, online, modality, enrolled, strangers, enrol_there):
    write_set(tmp_path / "set", Sensor(modality=modality), enrolled + strangers, seed=7)
    job = str(enrolled), tmp_path / "set"
    with monkeypatch.context() as patch:
        patch.delenv("NUMBA_CACHE_DIR")
        here = json.loads(subprocess.check_output([sys.executable, RECOGNISE, tmp_path / "here", *job]))[2]
    if not enrol_there:  # a store may have been filled on another machine
        shutil.copytree(tmp_path / "here", tmp_path / "there")
    process = on_orin(tmp_path, present, range(online), RECOGNISE, tmp_path / "there", *job)
    assert process.returncode == 0, process.stderr
    *platform, there = json.loads(process.stdout)
    assert platform == ["aarch64", "10"]
    assert [probe[:2] for probe in there] == [probe[:2] for probe in here]
    accepted = [owner == named for owner, named, _ in there if named]
    assert all(accepted) and len(accepted) >= 0.75 * 3 * enrolled
    differences = [abs(a[2] - b[2]) / max(abs(b[2]), 10) for a, b in zip(there, here, strict=True)]
    assert np.median(differences) < 0.03
    print(
        f"{modality}, {online} of {present} cores: {len(there)} the same, {len(accepted)} accepted; "
        f"scores differ by {np.median(differences):.1%}, and at most {max(differences):.1%}"
    )


def test_onnxruntime_alone_aborts_there(tmp_path):
    """Or the tests above would show nothing."""
    script = "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); import onnxruntime"
    assert on_orin(tmp_path, 8, range(4), "-c", script).returncode == -signal.SIGABRT


def test_gap_among_the_online_cores_names_the_command(tmp_path):
    process = on_orin(tmp_path, 12, [0, 1, 2, 3, 8, 9, 10, 11], "-m", "edge_vein.cli.main", "bench")
    assert process.returncode == 2 and process.stderr.endswith("sudo nvpmodel -m 0\n"), process.stderr
