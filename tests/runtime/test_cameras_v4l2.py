"""The V4L2 source, against a stand-in for OpenCV's capture and the driver's controls."""

import ctypes
import errno
import itertools
import math
import struct
from collections import deque
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from camera_fakes import fault, opened, until
from edge_vein.capture.cameras import fresh, v4l2, v4l2_controls, worker
from edge_vein.capture.cameras.fresh import MAX_AGE_S, FreshFrames
from edge_vein.capture.cameras.v4l2 import V4l2Config, V4l2Source
from edge_vein.terminal.cameras import CameraFault

SIZE = {"width": 40, "height": 32}
PICTURE = np.random.default_rng(0).integers(0, 256, (32, 40), np.uint8)


class Driver:
    """Fills four buffers and then drops frames until one is taken, on a clock that the test moves."""

    def __init__(self):
        self.now, self.period, self.clock_error = 1000.0, 1 / 30, 0.0
        self.properties, self.substitutes = {}, {}
        self.payloads = itertools.repeat(PICTURE.tobytes())
        self.paths, self.released, self.converted, self.plugged = [], 0, 0, True
        self.queue, self.number, self.latest = deque(), None, None

    def __call__(self, path, backend):
        assert backend == cv2.CAP_V4L2
        self.paths.append(path)
        return self

    def monotonic(self):
        return self.now

    def isOpened(self):
        return self.plugged

    def set(self, key, value):
        self.properties[key] = self.substitutes.get(key, value)

    def get(self, key):
        if key == cv2.CAP_PROP_POS_MSEC:
            return 1000 * (self.number * self.period + self.clock_error)
        return float(self.properties[key])

    def grab(self):
        latest = math.floor(self.now / self.period + 1e-6)
        if self.latest is not None:
            self.queue.extend(range(self.latest + 1, latest + 1)[: 4 - len(self.queue)])
        if not self.queue:
            self.queue.append(latest := latest + 1)
            self.now = latest * self.period
        self.latest, self.number = latest, self.queue.popleft()
        return self.plugged

    def retrieve(self):
        assert self.properties[cv2.CAP_PROP_CONVERT_RGB] == 0
        self.converted += 1
        return True, np.frombuffer(next(self.payloads), np.uint8)[None]

    def release(self):
        self.released += 1


@pytest.fixture
def driver(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", driver := Driver())
    monkeypatch.setenv("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "3")
    return driver


@pytest.fixture
def source(driver, tmp_path, monkeypatch):
    """Opens a source that runs on the driver's clock."""
    monkeypatch.setattr(fresh, "time", driver)
    monkeypatch.setattr(v4l2, "time", driver)
    (tmp_path / "video0").touch()

    def open_source(**keys):
        config = V4l2Config(kind="v4l2", device="video0", **{"format": "GREY", **SIZE, **keys})
        return closing(V4l2Source(config, tmp_path))

    return open_source


def words(bits, shift=0):
    samples = np.round(PICTURE / 255 * (2**bits - 1)).astype("<u2")
    return (samples << shift | samples >> (bits - shift)).tobytes()


@pytest.mark.parametrize(
    ("keys", "payload", "tolerance"),
    [
        ({"format": "GREY"}, PICTURE.tobytes(), 0),
        ({"format": "GREY"}, np.pad(PICTURE, ((0, 0), (0, 24))).tobytes(), 0),
        ({"format": "Y10"}, words(10), 0.13),
        ({"format": "Y10", "shift": 6}, words(10, 6), 0.13),
        ({"format": "Y12"}, words(12), 0.04),
        ({"format": "Y16"}, words(16), 0.001),
        ({"format": "Y16", "bits": 12}, words(12), 0.04),
        ({"format": "YUYV"}, np.dstack([PICTURE, ~PICTURE]).tobytes(), 0),
        ({"format": "UYVY"}, np.dstack([~PICTURE, PICTURE]).tobytes(), 0),
        ({"format": "NV12"}, PICTURE.tobytes() + bytes(640), 0),
        ({"format": "YU12"}, PICTURE.tobytes() + bytes(640), 0),
        ({"format": "MJPG"}, bytes(cv2.imencode(".jpg", PICTURE, (cv2.IMWRITE_JPEG_QUALITY, 100))[1]), 2),
        ({"video_range": True}, np.round(PICTURE / 255 * 219 + 16).astype(np.uint8).tobytes(), 0.6),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_every_format_gives_the_same_grey_levels(driver, source, keys, payload, tolerance):
    driver.payloads = itertools.repeat(payload)
    with source(**keys) as camera:
        frame = FreshFrames(camera).next(driver.now)
    assert (frame.dtype, frame.shape) == (np.float32, PICTURE.shape)
    assert np.abs(frame - PICTURE).max() <= tolerance


def test_dark_deep_frame_stays_dark_and_keeps_its_fraction(driver, source):
    driver.payloads = itertools.repeat(np.full(PICTURE.shape, 200, "<u2").tobytes())
    with source(format="Y16") as camera:
        assert FreshFrames(camera).next(driver.now) == pytest.approx(200 / 257)


@pytest.mark.parametrize("clock_error", [0, -37.5, 1e9])
def test_only_a_fresh_frame_is_converted_whatever_the_drivers_clock(driver, source, clock_error):
    driver.clock_error = clock_error
    with source() as camera:
        frames = FreshFrames(camera)
        for pause in (0, 0.04, 0.125, 0.2, 5, 3600):
            driver.now = asked_at = driver.now + pause
            frames.next(asked_at)
            assert driver.number * driver.period >= asked_at - MAX_AGE_S - 1e-4
            assert driver.now - asked_at < (0.07 if pause else 0.3)
    assert driver.converted == 6


def numbers_read(driver, source, pause):
    with source() as camera:
        frames, numbers = FreshFrames(camera), []
        for _ in range(40):
            frames.next(driver.now)
            numbers.append(driver.number)
            driver.now += pause
    return np.array(numbers)


def test_reader_that_keeps_up_gets_every_frame(driver, source):
    assert set(np.diff(numbers_read(driver, source, 0.03))) == {1}


@pytest.mark.parametrize("true_fps", [15, 30, 60])
@pytest.mark.parametrize("pause", [0.04, 2 / 30, 0.125, 4 / 30, 0.2])
def test_slow_reader_sees_lit_and_dark_frames_in_turn(driver, source, true_fps, pause):
    driver.period = 1 / true_fps
    assert set(np.diff(numbers_read(driver, source, pause)[5:]) % 2) == {1}


@pytest.mark.parametrize("pixel_format", ["GREY", "MJPG"])
def test_damaged_frames_are_passed_over_until_there_is_nothing_else(driver, source, pixel_format):
    whole = PICTURE.tobytes() if pixel_format == "GREY" else bytes(cv2.imencode(".jpg", PICTURE)[1])
    driver.payloads = itertools.chain([b"", whole[:99], whole], itertools.repeat(b"noise"))
    with source(format=pixel_format) as camera:
        frames = FreshFrames(camera)
        assert frames.next(driver.now).shape == PICTURE.shape
        with pytest.raises(CameraFault, match="only damaged"):
            frames.next(driver.now)


def test_mode_that_the_driver_substitutes_is_refused(driver, source):
    driver.substitutes = {
        cv2.CAP_PROP_FOURCC: int.from_bytes(b"YUYV", "little"),
        cv2.CAP_PROP_FRAME_WIDTH: 64,
    }
    with pytest.raises(CameraFault, match="gives YUYV at 64x32, not GREY at 40x32"):
        source()
    assert driver.released == 1


def kernel_controls(monkeypatch, ranges, refused=()):
    """Answers the two ioctls, with the numbers and offsets of linux/videodev2.h on a 64-bit machine."""
    values = {}

    def ioctl(descriptor, request, argument):
        if request == 0xC0E85667:
            if (limits := ranges.get(struct.unpack_from("I", argument)[0])) is None:
                raise OSError(errno.EINVAL, "Invalid argument")
            least, most, default = limits
            return struct.pack_into("qqQq", argument, 40, least, most, 1, default)
        assert request == 0xC0205648
        entry = ctypes.string_at(struct.unpack_from("P", argument, 24)[0], 20)
        control, _, _, value = struct.unpack("=IIIq", entry)
        if control in refused:
            raise OSError(errno.EIO, "Input/output error")
        values[control] = value

    monkeypatch.setattr(v4l2_controls, "fcntl", SimpleNamespace(ioctl=ioctl))
    return values


@pytest.mark.parametrize(
    ("ranges", "keys", "expected"),
    [
        (
            {0x9A0901: (0, 3, 3), 0x9A0902: (3, 2047, 250), 0x980912: (0, 1, 1), 0x980913: (0, 255, 64)},
            {},
            {0x9A0901: 1, 0x9A0902: 50, 0x980912: 0, 0x980913: 64},
        ),
        (
            {0x9A2009: (16, 170, 16), 0x9A200A: (13, 683709, 2495), 0x9A2065: (0, 1, 0)},
            {"gain": 999},
            {0x9A2009: 170, 0x9A200A: 5000, 0x9A2065: 1},
        ),
        ({0x980911: (4, 1000, 500)}, {}, {0x980911: 250}),
    ],
    ids=["usb", "jetson", "lines"],
)
def test_exposure_and_gain_are_manual_in_the_drivers_units(source, monkeypatch, ranges, keys, expected):
    values = kernel_controls(monkeypatch, ranges)
    with source(**keys) as camera:
        camera.set_exposure(0.25)
    assert values == expected


def test_refused_control_is_one_warning(source, monkeypatch, caplog):
    kernel_controls(monkeypatch, {0x9A0902: (3, 2047, 250)}, refused={0x9A0902})
    with source() as camera:
        camera.set_exposure(0.25)
        camera.set_exposure(0.5)
    assert ["refused 50" in record.message for record in caplog.records] == [True]


def test_replugged_camera_is_found_where_its_link_now_leads(driver, tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "FIRST_RETRY_S", 0.001)
    monkeypatch.setattr(worker, "LAST_RETRY_S", 0.001)
    link, descriptors = tmp_path / "by-id", len(list(Path("/proc/self/fd").iterdir()))
    with opened(tmp_path, kind="v4l2", device="by-id", format="GREY", **SIZE) as camera:
        for node in (tmp_path / f"video{number}" for number in range(10)):
            assert "Plug it in" in fault(camera, "by-id is not there")
            node.touch()
            driver.plugged = True
            link.symlink_to(node)
            assert np.array_equal(until(camera.read), PICTURE)
            assert driver.paths[-1] == str(node.resolve())
            link.unlink()
            driver.plugged = False
    assert driver.released == len(driver.paths)
    assert len(list(Path("/proc/self/fd").iterdir())) <= descriptors


@pytest.mark.parametrize(("device", "cause"), [("file", "cannot capture video"), (".", "Is a directory")])
def test_real_opencv_refuses_what_is_no_camera(tmp_path, monkeypatch, device, cause):
    monkeypatch.setenv("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", "3")
    (tmp_path / "file").touch()
    with opened(tmp_path, kind="v4l2", device=device) as camera:
        assert "camera.device" in fault(camera, cause)
