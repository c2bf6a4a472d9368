"""What the terminal needs from a camera."""

from typing import Protocol

import numpy as np


class Camera(Protocol):
    def read(self) -> np.ndarray:
        """The next frame, after at most about one frame time. Raises VeinError or OSError on a fault."""

    def close(self) -> None: ...
