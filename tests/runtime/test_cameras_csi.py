"""The Argus and picamera2 sources, against stand-ins for GStreamer and picamera2."""

import os
import re
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import camera_fakes
from camera_fakes import fault, opened, until
from camera_fakes.picamera2 import Pi
from edge_vein.capture.cameras import argus_pipeline, fresh, picamera, worker

ARGUS = {"kind": "argus", "python": sys.executable, "width": 42, "height": 32}
PICAMERA2 = {"kind": "picamera2", "width": 40, "height": 32}


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(worker, "FIRST_RETRY_S", 0.05)
    monkeypatch.setattr(worker, "LAST_RETRY_S", 0.05)


@pytest.fixture
def jetson(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(camera_fakes.__file__).parent))
    monkeypatch.setenv("FAKE_ARGUS", str(tmp_path))
    (tmp_path / "log").touch()
    yield tmp_path
    assert until(lambda: not any(Path(f"/proc/{pid}").exists() for pid in children(tmp_path)))


def children(jetson):
    return [int(pid) for pid in re.findall(r"pid (\d+)", (jetson / "log").read_text())]


def last_run(jetson):
    return (jetson / "log").read_text().split("pid ")[-1].splitlines()[1:]


def test_argus_changes_exposure_without_restarting(jetson):
    with opened(**ARGUS, sensor_id=1, gain=2.5) as camera:
        frame = until(camera.read)
        assert (frame.dtype, frame.shape, frame.min(), frame.max()) == (np.float32, (32, 42), 200, 200)
        camera.set_exposure(0.25)
        assert until(camera.read).max() == 50
    pipeline, *told = last_run(jetson)
    for part in ("sensor-id=1", 'gainrange="2.5 2.5"', 'ispdigitalgainrange="1 1"', "tnr-mode=0 ee-mode=0"):
        assert part in pipeline
    assert told[-4:] == [
        "exposuretimerange=20000000 20000000",
        "PLAYING",
        "exposuretimerange=5000000 5000000",
        "NULL",
    ]


def test_argus_that_cannot_change_exposure_keeps_the_longest_and_says_so(jetson, caplog):
    (jetson / "clamps").touch()
    with opened(**ARGUS) as camera:
        for share in (0.1, 0.5, 0.25):
            camera.set_exposure(share)
            assert until(camera.read).max() == 200
    assert last_run(jetson)[1:] == ["exposuretimerange=20000000 20000000", "PLAYING", "NULL"]
    assert "only the light" in caplog.text


@pytest.mark.parametrize(
    ("keys", "mode"),
    [
        ({"width": 320, "height": 240}, 3),
        ({"width": 320, "height": 240, "fps": 20}, 0),
        ({"width": 320, "height": 180}, 2),
        ({"width": 320, "height": 240, "fps": 60, "max_exposure_ms": 15}, 4),
        ({"width": 201, "height": 240, "sensor_mode": 2}, 2),
    ],
)
def test_argus_keeps_a_round_thing_round_and_in_the_middle(jetson, keys, mode):
    (jetson / "coin").touch()
    with opened(**ARGUS | keys) as camera:
        frame = until(camera.read)
    rows, columns = np.nonzero(frame == 0)
    assert frame.shape == (keys["height"], keys["width"]) and f"sensor-mode={mode} " in last_run(jetson)[0]
    assert rows.std() / columns.std() == pytest.approx(1, abs=0.015)
    assert (rows.mean(), columns.mean()) == pytest.approx(np.divide(frame.shape, 2), abs=1.5)


def test_argus_mode_that_is_too_slow_lists_the_others(jetson):
    with opened(**ARGUS, sensor_mode=0) as camera:
        assert "0: 3280x2464 at 21 fps; 1: " in fault(camera, "camera.fps and sensor_mode")


@pytest.mark.parametrize(
    ("failure", "cause", "remedy"),
    [("unplugged", "No cameras available", "ribbon cable"), ("no-plugin", "no element", "apt install")],
)
def test_argus_failure_is_explained_and_outlived(jetson, failure, cause, remedy):
    (jetson / failure).touch()
    with opened(**ARGUS) as camera:
        assert remedy in fault(camera, cause)
        camera.set_exposure(0.5)
        (jetson / failure).unlink()
        assert until(camera.read).max() == 100


def test_argus_child_that_dies_or_hangs_is_replaced(jetson, monkeypatch):
    monkeypatch.setattr(argus_pipeline, "FRAME_PATIENCE_S", 1)
    monkeypatch.setattr(argus_pipeline, "_GRACE_S", 0.1)
    with opened(**ARGUS) as camera:
        until(camera.read)
        os.kill(children(jetson)[-1], signal.SIGKILL)
        assert "nvargus-daemon" in fault(camera, "lost its GStreamer process")
        until(camera.read)
        (jetson / "hung").touch()
        fault(camera, "gives no frames")
        (jetson / "hung").unlink()
        assert until(camera.read).max() == 200
    assert len(children(jetson)) >= 3


def test_argus_without_its_python_names_the_key(tmp_path):
    with opened(tmp_path, kind="argus", python="absent") as camera:
        assert "camera.python" in fault(camera, "cannot run")


@pytest.fixture
def pi(monkeypatch):
    class Recorded(Pi):
        def set_controls(self, controls):
            super().set_controls(controls)
            Recorded.controls = self.controls

    Recorded.calls = []
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=Recorded))
    yield Recorded
    assert (Recorded.held, Recorded.calls.count("close")) == (0, Recorded.calls.count("open"))


def test_picamera2_passes_over_frames_that_lack_the_new_exposure(pi, monkeypatch):
    monkeypatch.setattr(fresh, "SETTLING_S", 10)
    monkeypatch.setattr(worker, "READ_TIMEOUT_S", 20)
    monkeypatch.setattr(picamera, "_MOST_FRAMES_TO_SETTLE", 30)
    with opened(**PICAMERA2) as camera:
        until(camera.read)
        for share, level in ((0.25, 50), (0.7503, 150), (0.001, 2)):  # the last is past the sensor's limit
            camera.set_exposure(share)
            assert camera.read().max() == level


def test_picamera2_at_a_low_frame_rate_does_not_keep_its_reader_waiting(pi, monkeypatch):
    monkeypatch.setattr(worker, "READ_TIMEOUT_S", 20)
    pi.frame_seconds = 0.1
    with opened(**PICAMERA2) as camera:
        until(camera.read)
        camera.set_exposure(0.25)
        assert camera.read().max() == 200


def test_picamera2_gives_the_grey_plane_with_manual_controls(pi):
    with opened(**PICAMERA2, gain=2) as camera:
        camera.set_exposure(0.25)
        frame = until(camera.read)
    assert (frame.dtype, frame.shape, frame.min(), frame.max()) == (np.float32, (32, 40), 50, 50)
    assert pi.controls == {
        "AeEnable": False,
        "ExposureTime": 5000,
        "AnalogueGain": 2,
        "FrameDurationLimits": (33333, 33333),
        "NoiseReductionMode": 0,
    }


def test_picamera2_that_hangs_is_cancelled_closed_and_reopened(pi):
    with opened(**PICAMERA2) as camera:
        camera.set_exposure(0.5)
        until(camera.read)
        pi.hung = True
        assert "ribbon cable" in fault(camera, "stopped sending")
        pi.hung = False
        assert until(camera.read).max() == 100
    assert pi.calls[:6] == ["open", "start", "cancel", "close", "open", "start"]


@pytest.mark.parametrize(
    ("keys", "cause", "key"),
    [({"index": 1}, "is not there", "camera.index"), ({"width": 41}, "gives 40x32", "camera.width")],
)
def test_picamera2_fault_names_the_key(pi, keys, cause, key):
    with opened(**PICAMERA2 | keys) as camera:
        assert key in fault(camera, cause)


def test_absent_picamera2_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    with opened(**PICAMERA2) as camera:
        assert "--system-site-packages" in fault(camera, "needs picamera2")
