"""Measures that the picture follows the light and the exposure, and that it is not stretched."""

import time
from functools import cached_property

import cv2
import numpy as np

from edge_vein.doctor.findings import Caution, ask
from edge_vein.errors import VeinError
from edge_vein.terminal.rig import Rig

_SETTLING_FRAMES = 8
_SHARES = (1 / 64, 1 / 16, 1 / 4, 1)
_LEAST_RISE, _LEAST_RATIO = 3, 1.15  # an image processor's gamma flattens a fourfold change to about 1.8
_MOST_STRETCH = 0.05
_COIN_AREAS = (0.01, 0.6)  # shares of the frame


class Optics:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig

    @cached_property
    def _levels(self) -> list[float]:
        return [self._level(1, share) for share in _SHARES]

    @property
    def _exposure(self) -> float:
        """The share at which a change has most room to show."""
        return _SHARES[int(np.argmin(np.abs(np.subtract(self._levels, 128))))]

    def light(self) -> str:
        """Off between two ons, so that a cloud or a passing hand is not taken for the light."""
        on, off, on_again = (self._level(light, self._exposure) for light in (1, 0, 1))
        if not _rises(off, min(on, on_again)):
            raise VeinError(
                f"The picture is no brighter with it on ({off:.0f}, then {on:.0f} of 255). Check the light's "
                "power and wires, shade the sensor from daylight, and check the camera for an IR filter."
            )
        return f"it raises the picture from {off:.0f} to {on:.0f} of 255"

    def exposure(self) -> str:
        levels = self._levels
        seen = (
            f"from 1/64 of the longest to all of it, the picture is {', '.join(f'{v:.0f}' for v in levels)}"
        )
        if _rises(levels[0], levels[-1]) and min(np.diff(levels)) > -_LEAST_RISE:
            return f"{seen} of 255"
        problem = f"The picture does not follow it: {seen} of 255."
        if max(levels) < 2 * _LEAST_RISE or min(levels) > 250:
            raise VeinError(f"{problem} It is all black or all white. Lay a finger or paper on the sensor.")
        if _rises(self._level(0, 1), dim := self._level(0.25, 1)) and _rises(dim, levels[-1]):
            raise Caution(f"{problem} The light dims, so it alone will suit each finger.")
        raise VeinError(
            f"{problem} Nor does a dimmed light change it. Use a camera whose exposure can be set by hand, "
            "or the serial panel, which dims the light."
        )

    def aspect(self, seconds: float) -> str:
        ask("Lay a coin flat on the sensor, in the middle of the picture.")
        deadline = time.monotonic() + seconds
        stretches: list[float] = []
        while len(stretches) < 5:
            if (stretch := coin_stretch(self._rig.frame(1, self._exposure))) is not None:
                stretches.append(stretch)
            elif time.monotonic() > deadline:
                raise VeinError("Nothing round was seen. Try a disc of black card, wholly in the picture.")
        ratio = float(np.median(stretches))
        if abs(np.log(ratio)) > _MOST_STRETCH:
            raise VeinError(
                f"The coin is {ratio:.2f} times as wide as it is high. If it lies square to the lens, the "
                "frames are stretched: set camera.width and height to the shape of one of the camera's modes."
            )
        return f"the coin is {ratio:.2f} times as wide as it is high"

    def _level(self, light: float, exposure: float) -> float:
        return float([self._rig.frame(light, exposure) for _ in range(_SETTLING_FRAMES)][-1].mean())


def coin_stretch(frame: np.ndarray) -> float | None:
    """Width over height of the largest ellipse that is wholly in the frame, dark or bright."""
    smooth = cv2.GaussianBlur(frame, (0, 0), 1).astype(np.uint8)
    _, bright = cv2.threshold(smooth, 0, 1, cv2.THRESH_OTSU)
    outlines, _ = cv2.findContours(bright, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    for outline in sorted(outlines, key=cv2.contourArea, reverse=True):
        moments, points = cv2.moments(outline), outline[:, 0]
        area, inside = moments["m00"], points.min() > 0 and (points < np.subtract(frame.shape[::-1], 1)).all()
        if inside and _COIN_AREAS[0] < area / frame.size < _COIN_AREAS[1]:
            spread = np.sqrt(moments["mu20"] * moments["mu02"] - moments["mu11"] ** 2)
            if area**2 / (4 * np.pi * spread) > 0.99:  # 1 for an ellipse, and 0.95 for a rectangle
                return float(np.sqrt(moments["mu20"] / moments["mu02"]))
    return None


def _rises(lower: float, higher: float) -> bool:
    return higher >= max(lower + _LEAST_RISE, lower * _LEAST_RATIO)
