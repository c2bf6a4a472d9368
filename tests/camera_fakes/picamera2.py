"""Stand-ins for picamera2. A daemon with this folder on its path takes `Picamera2` for a real camera."""

import concurrent.futures
import os
import time
from collections import deque

import numpy as np


class Pi:
    """A monochrome camera, and its own request. A pixel is 10 grey levels for each millisecond.

    As on a Pi, a new exposure shows only some frames later, in whole lines, and never below a least one.
    """

    camera_controls = (
        "AeEnable",
        "ExposureTime",
        "AnalogueGain",
        "FrameDurationLimits",
        "NoiseReductionMode",
    )
    calls, held, hung, frame_seconds, frames_late = None, 0, False, 0.001, 7

    @staticmethod
    def global_camera_info():
        return [{"Model": "ov9281", "Id": "/base/soc/i2c0mux/i2c@1/ov9281@60", "Num": 0}]

    def __init__(self, index):
        self.controls = {}
        self._call("open")

    def _call(self, name):
        if self.calls is not None:
            self.calls.append(name)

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
        self._call("start")
        self._exposures = deque([self.controls["ExposureTime"]], self.frames_late + 1)

    def capture_request(self, wait):
        assert wait is not True and wait > 0
        if self.hung:
            raise concurrent.futures.TimeoutError
        time.sleep(self.frame_seconds)
        self._exposures.append(max(200, self.controls["ExposureTime"] // 20 * 20))
        type(self).held += 1
        return self

    def get_metadata(self):
        return {
            "SensorTimestamp": time.monotonic_ns(),
            "FrameDuration": 33333,
            "ExposureTime": self._exposures[0],
        }

    def make_array(self, stream):
        width, height = self.configuration[stream]["size"]
        planes = np.full((height * 3 // 2, 64), 255, np.uint8)
        planes[:height, :width] = self._exposures[0] // 100
        return planes

    def release(self):
        type(self).held -= 1

    def cancel_all_and_flush(self):
        self._call("cancel")

    def close(self):
        self._call("close")


class Picamera2(Pi):
    """Shows the `view` in the file $FAKE_VIEW, under fresh `noise` of that height. With none it is frozen."""

    def __init__(self, index):
        super().__init__(index)
        self._chance = np.random.default_rng(index)

    def make_array(self, stream):
        with np.load(os.environ["FAKE_VIEW"]) as scene:
            return scene["view"] + scene["noise"] * self._chance.random(scene["view"].shape)
