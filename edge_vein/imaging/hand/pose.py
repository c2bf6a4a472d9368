"""Where a hand's square of veins lies in a frame."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Pose:
    """In pixels of the frame, as (x, y)."""

    centre: np.ndarray
    towards_fingers: np.ndarray  # of unit length
    side: float

    @property
    def corners(self) -> np.ndarray:
        return self.centre + np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) @ self.axes.T * self.side / 2

    @property
    def axes(self) -> np.ndarray:
        """The square's rightward and downward directions, as columns. Its fingers point left."""
        x, y = -self.towards_fingers
        return np.array([(x, -y), (y, x)])

    def places(self, size: int) -> np.ndarray:
        """The (x, y) of each pixel that `sample` gives."""
        steps = (np.arange(size) - (size - 1) / 2) * self.side / size
        right, down = self.axes.T
        return self.centre + steps[:, None, None] * down + steps[:, None] * right

    def sample(self, image: np.ndarray, size: int, zoom: float = 1) -> np.ndarray:
        """The square, `size` pixels a side, from a picture `zoom` times the frame's size. Outside is 0."""
        # Sampled finely and then averaged down, or hair and noise would alias.
        fine = size * int(np.clip(np.ceil(zoom * self.side / size), 1, 4))
        linear = self.axes * zoom * self.side / fine
        origin = zoom * (self.centre + 0.5) - 0.5 - linear.sum(1) * (fine - 1) / 2
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        square = cv2.warpAffine(image, np.c_[linear, origin], (fine, fine), flags=flags)
        return cv2.resize(square, (size, size), interpolation=cv2.INTER_AREA)
