"""Raspberry Pi cameras, through picamera2."""

import concurrent.futures
import math
import os
import time
from contextlib import ExitStack
from typing import Any, Literal

import numpy as np
from pydantic import Field

from edge_vein.capture.cameras.pixels import grey_levels
from edge_vein.capture.cameras.source import FRAME_PATIENCE_S, CameraFault, SourceConfig, Stamp

_NO_NOISE_REDUCTION = 0
_MOST_FRAMES_TO_SETTLE = 12  # it takes seven or eight, and a time past the sensor's limits never comes
_LINE_US = 50  # a sensor rounds exposure to whole lines


class Picamera2Config(SourceConfig):
    kind: Literal["picamera2"]
    index: int = Field(default=0, ge=0, le=15, strict=True)
    gain: float = Field(default=1, ge=1, le=64, strict=True)
    lens_position: float | None = Field(default=None, ge=0, le=35, strict=True)


class Picamera2Source:
    def __init__(self, config: Picamera2Config) -> None:
        self._config = config
        self._request: Any = None
        self._exposure_us, self._changed_at = config.exposure_us(1), -math.inf
        with ExitStack() as handles:
            self._camera = _open(config.index)
            handles.callback(self._camera.close)
            self._camera.configure(
                self._camera.create_preview_configuration(
                    main={"format": "YUV420", "size": (config.width, config.height)},
                    controls=self._manual_controls(),
                )
            )
            width, height = self._camera.camera_configuration()["main"]["size"]
            if (width, height) != (config.width, config.height):
                raise CameraFault(f"gives {width}x{height}. Set camera.width and height to that.")
            self._camera.start()
            # Closing queues behind any capture that never finished.
            handles.callback(self._camera.cancel_all_and_flush)
            handles.callback(self._release)
            self._handles = handles.pop_all()

    def grab(self) -> Stamp:
        self._release()
        try:
            self._request = self._camera.capture_request(wait=FRAME_PATIENCE_S)
        except (TimeoutError, concurrent.futures.TimeoutError):  # two classes before Python 3.11
            raise CameraFault(
                "stopped sending frames. Check its ribbon cable; it is being reopened."
            ) from None
        metadata = self._request.get_metadata()
        taken_at, period = metadata["SensorTimestamp"] / 1e9, metadata["FrameDuration"] / 1e6
        exposed = math.isclose(metadata["ExposureTime"], self._exposure_us, rel_tol=0.05, abs_tol=_LINE_US)
        return Stamp(
            taken_at, period, exposed or taken_at > self._changed_at + _MOST_FRAMES_TO_SETTLE * period
        )

    def retrieve(self) -> np.ndarray:
        config = self._config
        planes = self._request.make_array("main")
        self._release()
        return grey_levels(planes[: config.height, : config.width], config.video_range)

    def set_exposure(self, share: float) -> None:
        self._exposure_us, self._changed_at = self._config.exposure_us(share), time.monotonic()
        self._camera.set_controls({"ExposureTime": self._exposure_us})

    def close(self) -> None:
        self._handles.close()

    def _release(self) -> None:
        request, self._request = self._request, None
        if request is not None:
            request.release()

    def _manual_controls(self) -> dict[str, object]:
        config, frame_us = self._config, round(1e6 / self._config.fps)
        controls: dict[str, object] = {
            "AeEnable": False,
            "ExposureTime": config.exposure_us(1),
            "AnalogueGain": config.gain,
            "FrameDurationLimits": (frame_us, frame_us),
            "AwbEnable": False,
            "ColourGains": (1.0, 1.0),
            "NoiseReductionMode": _NO_NOISE_REDUCTION,
            "Sharpness": 0.0,
        }
        if config.lens_position is not None:
            controls |= {"AfMode": 0, "LensPosition": config.lens_position}
        # A monochrome or fixed-focus camera lacks some of these, and picamera2 refuses unknown ones.
        return {name: value for name, value in controls.items() if name in self._camera.camera_controls}


def _open(index: int) -> Any:
    try:
        from picamera2 import Picamera2
    except ImportError as error:
        raise CameraFault(
            f"needs picamera2 ({error}). Run: apt install python3-picamera2, "
            "and create the virtual environment with --system-site-packages."
        ) from None
    if index >= len(Picamera2.global_camera_info()):
        raise CameraFault(
            "is not there. Check its ribbon cable, and camera.index against: rpicam-hello --list-cameras"
        )
    camera = Picamera2.__new__(Picamera2)  # in two steps, to reach a pipe that a failed start leaves open
    try:
        camera.__init__(index)
    except RuntimeError as error:
        if not camera.is_open:
            os.close(camera.notifyme_w)
        raise CameraFault(
            f"cannot be opened ({error.__cause__ or error}). Stop any other program that uses it."
        ) from None
    return camera
