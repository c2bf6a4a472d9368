"""Notes where in the frame a capture's pattern lay. A smear stays in place, and veins do not."""

from functools import cached_property

import cv2
import numpy as np

from edge_vein.imaging.flatten import log_light, without_light
from edge_vein.imaging.region import Tissue

_GRID, _SHADING_GRID = (48, 80), (12, 20)
_Y, _X = np.mgrid[-1 : 1 : _GRID[0] * 1j, -1 : 1 : _GRID[1] * 1j].astype(np.float32)
_LAYOUT = np.dtype(
    [
        ("box", "<u2", 4),  # x, y, width and height in the working frame
        ("signs", "u1", _X.size // 8),
        ("skin", "u1", _X.size // 32),  # at half size
        ("shading", "i1", _SHADING_GRID[0] * _SHADING_GRID[1]),
    ]
)
IMPRINT_BYTES = _LAYOUT.itemsize


def imprint_of(tissue: Tissue) -> bytes:
    box = cv2.boundingRect(tissue.skin)
    light, pattern, skin = _within(tissue, box)
    shading = _shading(light)
    scaled = np.round(127 * shading / (np.abs(shading).max() + 1e-9))
    row = box, np.packbits(pattern > 0), np.packbits(skin[::2, ::2] * skin[1::2, 1::2] > 0), scaled
    return np.array(row, _LAYOUT).tobytes()


class Overlay:
    """A probe laid over an imprint, with neither of them moved."""

    def __init__(self, tissue: Tissue, imprint: bytes) -> None:
        (self._kept,) = np.frombuffer(imprint, _LAYOUT)
        self._light, self._pattern, skin = _within(tissue, self._kept["box"].tolist())
        theirs = np.unpackbits(self._kept["skin"]).reshape(_GRID[0] // 2, -1).repeat(2, 0).repeat(2, 1)
        self._signs = (2 * np.unpackbits(self._kept["signs"]).astype(np.float32) - 1) * theirs.ravel()
        self._both = skin * theirs
        power = np.sum(self._pattern**2 * theirs) * np.count_nonzero(theirs)
        self.agreement = float(self._pattern.ravel() @ self._signs / np.sqrt(power + 1e-6))  # a correlation

    @cached_property
    def slack(self) -> float:
        """The share of the agreement which a slight shift, turn or stretch would add."""
        down, right = np.gradient(self._pattern)
        both = cv2.erode(self._both, np.ones((3, 3), np.uint8))
        moves = np.array([self._pattern, right, down, right * _X, right * _Y, down * _X, down * _Y]) * both
        moves = moves.reshape(7, -1)
        products, fits = moves @ moves.T + 1e-3 * np.eye(7), moves @ self._signs
        in_place, moved = fits[0] ** 2 / products[0, 0], fits @ np.linalg.solve(products, fits)
        return max(0.0, float(1 - in_place / (moved + 1e-9)))

    @cached_property
    def shading(self) -> float:
        """The correlation of their broad shading, which a smear leaves as it is."""
        ours, theirs = _shading(self._light), self._kept["shading"]
        return float(ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-9))


def _within(tissue: Tissue, box: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The light in a box of the frame; its pattern, with even contrast; and which of it is skin."""
    x, y, width, height = box
    part = np.s_[y : y + height, x : x + width]
    light = log_light(cv2.resize(tissue.frame[part], _GRID[::-1], interpolation=cv2.INTER_AREA))
    skin = (cv2.resize(tissue.skin[part], _GRID[::-1]) == 255).astype(np.float32)
    pattern = cv2.GaussianBlur(without_light(light, 2, skin), (0, 0), 0.6)
    pattern = np.clip(pattern / (cv2.blur(np.abs(pattern), (9, 9)) + 1e-4), -2, 2) * skin
    return light, pattern, skin


def _shading(light: np.ndarray) -> np.ndarray:
    shading = cv2.resize(light, _SHADING_GRID[::-1], interpolation=cv2.INTER_AREA)
    shading -= cv2.GaussianBlur(shading, (0, 0), 1.5)
    return (shading - shading.mean(1, keepdims=True)).ravel()
