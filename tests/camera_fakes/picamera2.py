"""Stand-ins for picamera2. A daemon with this folder on its path takes `Picamera2` for a real camera."""

import concurrent.futures
import os
import time

import numpy as np


class Pi:
    """A monochrome camera, and its own request. A pixel is 10 grey levels for each millisecond."""

    camera_controls = (
        "AeEnable",
        "ExposureTime",
        "AnalogueGain",
        "FrameDurationLimits",
        "NoiseReductionMode",
    )

    def __init__(self):
        self.calls, self.held, self.hung, self.controls = [], 0, False, {}

    def __call__(self, index):
        self.calls.append(["open"][index])
        return self

    def create_preview_configuration(self, main, controls):
        return {"main": {**main, "size": tuple(side & ~1 for side in main["size"])}, "controls": controls}

    def configure(self, configuration):
        self.configuration, self.controls = configuration, {}
        self.set_controls(configuration["controls"])

    def camera_configuration(self):
        return self.configuration

    def set_controls(self, controls):
        assert set(controls) <= set(self.camera_controls)
        self.controls |= controls

    def start(self):
        self.calls.append("start")

    def capture_request(self, wait):
        assert wait is not True and wait > 0
        if self.hung:
            raise concurrent.futures.TimeoutError
        self.held += 1
        return self

    def get_metadata(self):
        return {"SensorTimestamp": time.monotonic_ns(), "FrameDuration": 33333}

    def make_array(self, stream):
        width, height = self.configuration[stream]["size"]
        planes = np.full((height * 3 // 2, 64), 255, np.uint8)
        planes[:height, :width] = self.controls["ExposureTime"] // 100
        return planes

    def release(self):
        self.held -= 1

    def cancel_all_and_flush(self):
        self.calls.append("cancel")

    def close(self):
        self.calls.append("close")


class Picamera2(Pi):
    """Shows the `view` in the file $FAKE_VIEW, under fresh `noise` of that height. With none it is frozen."""

    def __init__(self, index):
        super().__init__()
        self._chance = np.random.default_rng(index)

    def make_array(self, stream):
        with np.load(os.environ["FAKE_VIEW"]) as scene:
            return scene["view"] + scene["noise"] * self._chance.random(scene["view"].shape)
