"""A camera and a light that see one scene. Brightness is the product of the two shares, a few frames late."""

from collections import deque

import numpy as np


class Bench:
    """Both the camera and the panel."""

    def __init__(self, scene, *, exposes=True, lights=True, dims=True, automatic=False, daylight=0.02):
        self.scene, self._light, self._exposure = scene, 0, 1
        self._exposes, self._lights, self._dims = exposes, lights, dims
        self._automatic, self._daylight = automatic, daylight
        self._gains, self._chance = deque([0], 3), np.random.default_rng(0)

    def set_light(self, brightness):
        self._light = self._lights * (brightness if self._dims else brightness > 0)

    def set_exposure(self, share):
        self._exposure = share if self._exposes else 1

    def poll(self):
        return []

    def read(self):
        self._gains.append(1 if self._automatic else (self._light + self._daylight) * self._exposure)
        noise = self._chance.standard_normal(self.scene.shape, np.float32)
        return np.clip(self.scene * np.float32(self._gains[0]) + noise, 0, 255)

    def close(self):
        pass
