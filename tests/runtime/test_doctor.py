"""`edge-vein doctor`, on a model of a camera and its light, and on the files of a Jetson."""

import re
import sys
from itertools import count
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from camera_fakes.optics import Bench
from edge_vein.capture.images import read_grey
from edge_vein.cli import doctor
from edge_vein.cli.main import main
from edge_vein.doctor import computer
from edge_vein.doctor.optics import coin_stretch
from edge_vein.terminal.virtual_door import VirtualDoor
from fake_gpu import FakeGpu
from vein_bridge.panel import Input

REAL = 'state = "state"\n[camera]\nkind = "v4l2"\ndevice = "video"\n[panel]\nkind = "serial"\nport = "tty"\n'
GREY = np.full((120, 160), 150, np.float32)


@pytest.fixture
def examine(tmp_path, monkeypatch, capsys):
    """Gives each part's line."""
    monkeypatch.setattr(doctor, "_PERSON_SECONDS", 0.5)
    monkeypatch.setattr(computer, "ROOT", tmp_path / "root")

    def examine(bench, *options, settings=""):
        (tmp_path / "door.toml").write_text(REAL + settings)
        monkeypatch.setattr(doctor, "open_camera", lambda *_: bench)
        monkeypatch.setattr(doctor, "open_panel", lambda *_: bench)
        main(["doctor", "--config", str(tmp_path / "door.toml"), *map(str, options)])
        lines = re.findall(r"(?m)^(ok|note|FAIL) +([^:]+): (.*)", capsys.readouterr().out)
        return {part: f"{verdict} {text}" for verdict, part, text in lines}

    return examine


@pytest.mark.parametrize(
    ("scene", "rig", "light", "exposure"),
    [
        (GREY, {}, "ok", "ok"),
        (GREY * 40, {}, "ok", "ok"),  # the LEDs shine straight into the lens
        (GREY, {"dims": False}, "ok", "ok"),
        (GREY, {"lights": False, "daylight": 1}, "FAIL The picture is no brighter", "ok"),
        (GREY, {"exposes": False}, "ok", "note .* The light dims"),
        (GREY, {"exposes": False, "dims": False}, "ok", "FAIL .* does not follow"),
        (GREY, {"automatic": True}, "FAIL", "FAIL .* set by hand"),
        (GREY * 0, {}, "FAIL", "FAIL .* all black"),
    ],
)
def test_light_and_exposure_are_measured(examine, scene, rig, light, exposure):
    found = examine(Bench(scene, **rig))
    assert re.match(light, found["light"]) and re.match(exposure, found["exposure"])


def coin(stretch, dark=True, seed=0):
    chance, (y, x) = np.random.default_rng(seed), np.indices((240, 320))
    across, down = chance.uniform(-20, 20, 2)
    disc = np.hypot((x - 160 - across) / stretch, y - 120 - down) < chance.uniform(25, 65)
    return np.where(disc == dark, 30, 140 + x / 8).astype(np.float32)


@pytest.mark.parametrize("seed", range(8))
def test_coins_stretch_is_measured_to_2_percent(seed):
    stretch = np.random.default_rng(seed).uniform(0.7, 1.4)
    assert coin_stretch(coin(stretch, seed % 2, seed)) == pytest.approx(stretch, rel=0.02)


def test_stretched_frames_fail(examine, fingers):
    assert examine(Bench(coin(1)), "--coin")["aspect"].startswith("ok")
    assert examine(Bench(coin(0.75)), "--coin")["aspect"].startswith("FAIL The coin is 0.7")
    for other in (cv2.rectangle(GREY.copy(), (40, 30), (120, 90), 20, -1), read_grey(fingers[0][0])):
        assert "Nothing round" in examine(Bench(other), "--coin")["aspect"]


@pytest.mark.parametrize(
    ("inputs", "verdicts"),
    [
        ("press,exit,exit,door opened,door closed", ["ok", "ok", "ok"]),
        ("hold,exit", ["FAIL .* did not release", "FAIL .* did not release", "FAIL It did not change"]),
        ("", ["FAIL No press", "note No press", "FAIL It did not change"]),
        ("press,exit,exit,door opened", ["ok", "ok", "FAIL .* not back"]),
    ],
)
def test_inputs_must_release(examine, inputs, verdicts):
    bench, polls = Bench(GREY), iter([[], [Input(each) for each in inputs.split(",") if each]])
    bench.poll = lambda: next(polls, [])
    found = examine(bench, "--inputs", settings="door_contact = true")
    assert all(map(re.match, verdicts, (found[part] for part in ("button", "exit button", "door contact"))))


@pytest.mark.parametrize(
    ("spoil", "verdict"),
    [
        (lambda frame: frame * 6, "ok usable"),
        (lambda frame: cv2.GaussianBlur(frame, (0, 0), 10) * 6, "FAIL Out of focus"),
        (lambda frame: frame * 2000, "FAIL Too bright"),
        (lambda frame: frame / 5, "FAIL Too dark"),
        (lambda frame: np.rot90(frame) * 6, "FAIL .* sensor.rotate = 90"),
    ],
    ids=["good", "blurred", "overexposed", "dark", "upright"],
)
def test_spoilt_frame_gets_its_own_remedy(examine, fingers, tmp_path, monkeypatch, spoil, verdict):
    monkeypatch.setattr(doctor, "time", SimpleNamespace(monotonic=count(0, 0.01).__next__))  # 50 frames
    found = examine(Bench(spoil(read_grey(fingers[0][0]))), "--save", tmp_path / "out")["finger"]
    assert re.match(verdict, found) and ("rotate" in found) == ("rotate" in verdict)


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def test_jetson_is_named_with_its_power_mode_and_missing_drivers(examine, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    usb = "sys/bus/usb/devices/1-2"
    files = {
        "proc/device-tree/model": "NVIDIA Jetson AGX Orin Developer Kit\0",
        "etc/nv_tegra_release": "# R36 (release), REVISION: 4.3, GCID: 38968081, BOARD: generic\n",
        "etc/nvpmodel.conf": "< POWER_MODEL ID=0 NAME=MAXN >\n< POWER_MODEL ID=2 NAME=MODE_30W >\n"
        "< PM_CONFIG DEFAULT=2 >\n",
        "sys/devices/system/cpu/online": "0-7\n",
        "sys/devices/system/cpu/present": "0-11\n",
        "sys/module/nvidia/version": "",
        "sys/module/nvgpu/version": "",
        f"{usb}/idVendor": "1a86\n",
        f"{usb}/idProduct": "7523\n",
    }
    write(tmp_path / "root", files)
    found = examine(Bench(GREY))
    assert found["computer"].startswith("ok NVIDIA Jetson AGX Orin Developer Kit; ")
    assert found["JetPack"] == "ok JetPack 6, with Jetson Linux 36.4.3"
    assert found["power mode"] == "ok MODE_30W, with cores 0-7 of 0-11 online"
    assert "lacks ch341" in found["drivers"] and "jetson-io" in found["drivers"]
    assert "uvm" not in found["drivers"] and found["GPU"].startswith("note TensorRT is not installed")

    changed = {"etc/nv_tegra_release": "# R36 (release), REVISION: 3.0", "sys/module/ch341/version": ""}
    write(tmp_path / "root", changed | {"var/lib/nvpmodel/status": "pmode:0000 fmode:quiet"})
    found = examine(Bench(GREY))
    assert "Flash JetPack 6.1" in found["JetPack"] and "MAXN" in found["power mode"]
    assert "remove brltty" in found["drivers"]

    write(tmp_path / "root", {f"{usb}/1-2:1.0/ttyUSB0/uevent": "", "sys/class/video4linux/video0/name": ""})
    assert examine(Bench(GREY))["drivers"].startswith("ok")


def test_tensorrt_is_tried(examine, tmp_path, monkeypatch):
    gpu = FakeGpu(tmp_path / "gpu").install(monkeypatch)
    assert examine(Bench(GREY))["GPU"] == "ok TensorRT gives the reference outputs"
    gpu.set(failing=["init"])
    write(tmp_path / "root", {"sys/module/nvidia/version": ""})
    found = examine(Bench(GREY))
    assert "no GPU can be used" in found["GPU"] and "nvidia-modprobe" in found["drivers"]


def test_report_has_the_results_and_no_name_or_secret(tmp_path, finger_files, monkeypatch, capsys):
    monkeypatch.setattr(doctor, "_PERSON_SECONDS", 0)
    door, report = VirtualDoor(tmp_path / "zelda's door"), tmp_path / "report.txt"
    door.config.write_text(door.config.read_text() + '[mqtt]\nhost = "192.0.2.7"\nid = "zelda"\n')
    assert main(["enroll", "Zelda", str(finger_files[0][0]), "--state", str(door.state)]) == 0
    options = ["--report", str(report), "--save", str(tmp_path / "zelda")]
    assert main(["doctor", "--config", str(door.config), *options]) == 2
    text = report.read_text()
    assert "FAIL  store: No administrator" in text and "onnxruntime 1." in text and "kind = virtual" in text
    assert not re.search(rf"(?i)zelda|192\.0\.2|{tmp_path.name}", text)
