"""What the terminal needs from a camera."""

from typing import Protocol

import numpy as np


class Camera(Protocol):
    def read(self) -> np.ndarray:
        """The next frame, after at most about one frame time. Raises VeinError or OSError on a fault."""

    def set_exposure(self, share: float) -> None:
        """From just above 0 to 1, the longest exposure configured."""

    def close(self) -> None: ...
