"""The [camera] section, and the wrapper around every real camera."""

import math
import threading
import time
from contextlib import closing

import numpy as np
import pytest

from camera_fakes import Section, fault, opened, until
from edge_vein.capture.cameras import reopening, worker
from edge_vein.capture.cameras.reopening import ReopeningCamera
from edge_vein.capture.cameras.source import Stamp
from edge_vein.errors import VeinError
from edge_vein.terminal.cameras import CameraFault, CameraStarting

V4L2 = 'kind = "v4l2"\ndevice = "/dev/video0"\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "camera.kind is missing"),
        ('kind = "usb"', "camera.kind is 'usb'.*'v4l2'"),
        ('kind = "v4l2"', "camera.device is missing"),
        ('kind = "argus"\ndevice = "x"', "camera.device is not a known key"),
        ('kind = "picamera2"\ngain = 0.5', "camera.gain is 0.5"),
        (V4L2 + "width = 9000", "camera.width is 9000"),
        (V4L2 + 'format = "RGB3"\nbits = 10', "camera.format is 'RGB3'"),
        (V4L2 + "fps = 60", "camera.max_exposure_ms is 20.*only 16.7 ms"),
        (V4L2 + "bits = 10", "camera.bits is 10.*YUYV sample holds 8"),
        (V4L2 + 'format = "Y12"\nshift = 6', "camera.shift is 6.*bits plus shift is 18"),
    ],
)
def test_wrong_key_is_named_as_it_is_in_the_file(tmp_path, text, cause):
    (tmp_path / "door.toml").write_text(f"[camera]\n{text}")
    with pytest.raises(VeinError, match=cause):
        Section.load(tmp_path / "door.toml")


def test_virtual_camera_needs_no_starting(tmp_path):
    (tmp_path / "feed").touch()
    with opened(tmp_path, kind="virtual", feed="feed") as camera:
        assert camera.read().ndim == 2


class Device:
    """Its own source. Each frame is filled with the exposure's share."""

    def __init__(self):
        self.error = None
        self.opening, self.running = threading.Event(), threading.Event()
        self.opening.set()
        self.running.set()
        self.opened = self.closed = self.grabbed = 0
        self.share = None

    def open(self):
        self.opening.wait()
        self.opened += 1
        self.share = None
        return self

    def grab(self):
        self.running.wait()
        if self.error:
            raise self.error
        self.grabbed += 1
        return Stamp(time.monotonic(), 1 / 30)

    def retrieve(self):
        return np.full((2, 2), self.share, np.float32)

    def set_exposure(self, share):
        self.share = share

    def close(self):
        self.closed += 1


def camera_threads():
    return sum(thread.name == "camera" for thread in threading.enumerate())


@pytest.fixture
def device(monkeypatch):
    monkeypatch.setattr(worker, "FIRST_RETRY_S", 0.001)
    monkeypatch.setattr(worker, "LAST_RETRY_S", 0.001)
    device = Device()
    yield device
    device.opening.set()
    device.running.set()
    assert until(lambda: camera_threads() == 0 and device.opened == device.closed)


def wrapped(device):
    return closing(ReopeningCamera("The camera", device.open))


def test_slow_start_is_quiet_until_it_has_taken_too_long(device, monkeypatch):
    device.opening.clear()
    with wrapped(device) as camera:
        with pytest.raises(CameraStarting):
            camera.read()
        monkeypatch.setattr(worker, "START_PATIENCE_S", 0)
        with pytest.raises(CameraFault, match="gives no frames"):
            camera.read()
        device.opening.set()
        assert until(camera.read)[0, 0] == 1


def test_fault_lasts_until_a_frame_comes_and_exposure_survives_it(device):
    with wrapped(device) as camera:
        camera.set_exposure(0.25)
        for _ in range(50):
            assert until(camera.read)[0, 0] == 0.25
            device.error = RuntimeError("gone")
            assert "Check its cable" in fault(camera, "RuntimeError: gone")
            for _ in range(3):
                with pytest.raises(CameraFault):
                    camera.read()
            device.error = None
        assert device.opened >= 50
        assert camera_threads() == 1


def test_hung_driver_does_not_hold_up_any_call(device, monkeypatch):
    monkeypatch.setattr(reopening, "CLOSE_TIMEOUT_S", 0.05)
    with wrapped(device) as camera:
        until(camera.read)
        device.running.clear()
        began = time.monotonic()
        for _ in range(20):
            camera.set_exposure(0.5)
            with pytest.raises(CameraFault, match="gives no frames"):
                camera.read()
    assert time.monotonic() - began < 3
    with pytest.raises(CameraFault, match="is closed"):
        camera.read()


def test_frame_that_came_late_is_not_handed_to_the_next_reader(device):
    with wrapped(device) as camera:
        until(camera.read)
        device.running.clear()
        fault(camera, "gives no frames")
        camera.set_exposure(0.5)
        device.running.set()
        assert until(camera.read)[0, 0] == 0.5


def test_reader_that_gives_up_before_the_thread_wakes_leaves_no_lasting_fault(device, monkeypatch):
    with wrapped(device) as camera:
        until(camera.read)
        with monkeypatch.context() as patch:
            patch.setattr(worker, "READ_TIMEOUT_S", 0)
            fault(camera, "gives no frames")
        assert until(camera.read)[0, 0] == 1


def test_camera_that_is_late_twice_running_is_reopened(device, monkeypatch):
    with wrapped(device) as camera:
        until(camera.read)
        monkeypatch.setattr(worker, "READ_TIMEOUT_S", 0.02)
        monkeypatch.setattr(device, "retrieve", lambda: time.sleep(0.15) or np.zeros((2, 2), np.float32))
        assert until(lambda: fault(camera, "gives no frames") and device.opened > 1)


def test_driver_that_never_returns_costs_a_bounded_number_of_threads(device, monkeypatch):
    monkeypatch.setattr(reopening, "STUCK_S", 0.05)
    device.running.clear()
    with wrapped(device) as camera:
        assert "reboot" in fault(camera, "keeps hanging")
        assert camera_threads() == reopening.MOST_STUCK_THREADS + 1
        device.running.set()
        assert until(camera.read)[0, 0] == 1
        assert until(lambda: camera_threads() == 1)


def test_no_frame_is_taken_unless_asked_for(device):
    with wrapped(device) as camera:
        until(camera.read)
        grabbed = device.grabbed
        camera.set_exposure(0.5)
        until(lambda: device.share == 0.5)
        time.sleep(0.1)
        assert device.grabbed == grabbed


def test_any_share_is_brought_into_range(device):
    with wrapped(device) as camera:
        for share in (7, -1, 0, math.nan, math.inf):
            camera.set_exposure(share)
            assert 0 < until(camera.read)[0, 0] <= 1
