"""USB and other V4L2 cameras, through OpenCV."""

import os
import statistics
import time
from collections import deque
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from edge_vein.capture.cameras.pixels import LAYOUTS, PixelFormat, grey_levels, grey_plane
from edge_vein.capture.cameras.source import FRAME_PATIENCE_S, CameraFault, SourceConfig, Stamp
from edge_vein.capture.cameras.v4l2_controls import Controls
from edge_vein.settings import Location

_BUFFERS = 4  # OpenCV's default
_SHORTEST_PERIOD_S = 0.001


class V4l2Config(SourceConfig):
    kind: Literal["v4l2"]
    device: Location
    format: PixelFormat = "YUYV"
    bits: int | None = Field(default=None, ge=8, le=16, strict=True)
    shift: int = Field(default=0, ge=0, le=8, strict=True)
    gain: int | None = Field(default=None, ge=0, lt=2**31, strict=True)

    @field_validator("bits", "shift")
    @classmethod
    def _fits_a_sample(cls, value: int | None, info: ValidationInfo) -> int | None:
        keys = {**info.data, str(info.field_name): value}
        if layout := LAYOUTS.get(keys.get("format", "")):
            needed = (keys.get("bits") or layout.bits) + keys.get("shift", 0)
            if needed > layout.word_bits:
                raise ValueError(
                    f"bits plus shift is {needed}, and a {keys['format']} sample holds {layout.word_bits}. "
                    "Lower one, or change format"
                )
        return value


class V4l2Source:
    def __init__(self, config: V4l2Config, home: Path) -> None:
        self._config = config
        self._clock = _DriverClock(1 / config.fps)
        # OpenCV reads this once, and would wait 10 s for a frame before the device could be closed.
        os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", str(FRAME_PATIENCE_S))
        with ExitStack() as handles:
            device, descriptor = _open_node(home / config.device)
            handles.callback(os.close, descriptor)
            self._capture = cv2.VideoCapture(device, cv2.CAP_V4L2)
            handles.callback(self._capture.release)
            self._negotiate()
            self._controls = Controls(descriptor, config.gain)
            self._handles = handles.pop_all()

    def grab(self) -> Stamp:
        if not self._capture.grab():
            raise CameraFault(
                "stopped sending frames. Check its cable, and that no other program uses it; "
                "it is being reopened."
            )
        return self._clock.stamp(self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)

    def retrieve(self) -> np.ndarray | None:
        config = self._config
        self._clock.caught_up()
        retrieved, buffer = self._capture.retrieve()
        plane = grey_plane(buffer, config.format, config.width, config.height) if retrieved else None
        if plane is None:
            return None
        bits = config.bits or LAYOUTS[config.format].bits
        return grey_levels(plane, config.video_range, bits, config.shift)

    def set_exposure(self, share: float) -> None:
        self._controls.set_exposure(self._config.exposure_us(share), share)

    def close(self) -> None:
        self._handles.close()

    def _negotiate(self) -> None:
        capture, config = self._capture, self._config
        if not capture.isOpened():
            raise CameraFault(
                "cannot capture video. Stop any other program that uses it, and check camera.device: "
                "a USB camera's frames come from the name that ends in index0."
            )
        fourcc = int.from_bytes(config.format.ljust(4).encode(), "little")
        capture.set(cv2.CAP_PROP_FOURCC, fourcc)
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, config.width)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, config.height)
        capture.set(cv2.CAP_PROP_FPS, config.fps)
        capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)  # OpenCV's conversion keeps only 8 bits
        # Drivers substitute what they cannot do, and OpenCV reports success.
        given = int(capture.get(cv2.CAP_PROP_FOURCC))
        width, height = (
            int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)),
            int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)),
        )
        if (given, width, height) != (fourcc, config.width, config.height):
            name = (given % 2**32).to_bytes(4, "little").decode("ascii", "replace").strip()
            raise CameraFault(
                f"gives {name} at {width}x{height}, not {config.format} at {config.width}x{config.height}. "
                "Set camera.format, width and height to a mode from: v4l2-ctl --list-formats-ext"
            )


class _DriverClock:
    """Puts a driver's time stamps on the monotonic clock. Most are on it already, but not all."""

    def __init__(self, period: float) -> None:
        self._gaps = deque([period], maxlen=15)  # measured, since drivers do not always keep to fps
        self._previous: float | None = None
        self._offset = 0.0
        self._dropped = 0

    def stamp(self, driver_time: float) -> Stamp:
        if self._previous is not None:
            self._gaps.append(driver_time - self._previous)
        self._previous = driver_time
        lag = time.monotonic() - driver_time
        # No frame comes from the future, and one from beyond the whole queue has only just arrived.
        if lag < self._offset or self._dropped > _BUFFERS + 1:
            self._offset = lag
        self._dropped += 1
        return Stamp(driver_time + self._offset, max(statistics.median_low(self._gaps), _SHORTEST_PERIOD_S))

    def caught_up(self) -> None:
        self._dropped = 0


def _open_node(name: Path) -> tuple[str, int]:
    """OpenCV does not say why a device failed to open."""
    try:
        device = str(name.resolve(strict=True))  # after a replug a link may lead to another node
        return device, os.open(device, os.O_RDWR | os.O_NONBLOCK)
    except FileNotFoundError:
        raise CameraFault("is not there. Plug it in, or correct camera.device.") from None
    except PermissionError:
        raise CameraFault("may not be opened by this user. Add the user to the device's group.") from None
    except OSError as error:
        raise CameraFault(f"cannot be opened: {error.strerror}. Check its cable and camera.device.") from None
