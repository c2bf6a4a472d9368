"""What each kind of driver provides, and the keys that all of them share."""

from typing import NamedTuple, Protocol

import numpy as np
from pydantic import Field, ValidationInfo, field_validator

from edge_vein.errors import VeinError
from edge_vein.settings import Settings

FRAME_PATIENCE_S = 3  # a source gives up on a frame after this long, so that it can be closed
START_PATIENCE_S = 10


class CameraFault(VeinError):
    """The camera gives no frames."""


class CameraStarting(VeinError):
    """The camera has neither given its first frame nor failed. Read again."""


class SourceConfig(Settings):
    width: int = Field(default=640, ge=32, le=4096, strict=True)
    height: int = Field(default=480, ge=32, le=4096, strict=True)
    fps: int = Field(default=30, ge=5, le=120, strict=True)
    max_exposure_ms: float = Field(default=20, ge=0.1, le=200, strict=True, validate_default=True)
    video_range: bool = Field(default=False, strict=True)

    @field_validator("max_exposure_ms")
    @classmethod
    def _fits_a_frame(cls, milliseconds: float, info: ValidationInfo) -> float:
        if (fps := info.data.get("fps")) and milliseconds > 1000 / fps:
            raise ValueError(f"a frame lasts only {1000 / fps:.1f} ms. Lower it, or lower fps")
        return milliseconds

    def exposure_us(self, share: float) -> int:
        return max(1, round(share * self.max_exposure_ms * 1000))


class Stamp(NamedTuple):
    time: float  # when the frame was taken, on the clock of time.monotonic()
    period: float  # seconds from one frame to the next
    settled: bool = True  # False if the frame's metadata shows that it lacks the exposure last set


class Source(Protocol):
    """An open camera, used by one thread. Any call may block, and any exception has it reopened."""

    def grab(self) -> Stamp:
        """Moves on to the next frame, without converting it."""

    def retrieve(self) -> np.ndarray | None:
        """The grabbed frame as grey levels, or None if it is damaged."""

    def set_exposure(self, share: float) -> None: ...

    def close(self) -> None: ...
