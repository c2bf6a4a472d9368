"""A driver's bytes as grey levels from 0 to 255."""

from typing import Literal, NamedTuple

import cv2
import numpy as np

PixelFormat = Literal["GREY", "Y10", "Y12", "Y16", "YUYV", "UYVY", "NV12", "YU12", "MJPG"]
_VIDEO_BLACK, _VIDEO_WHITE = 16, 235


class Layout(NamedTuple):
    bits: int = 8
    pixel_bytes: int = 1
    first_byte: int = 0
    height_factor: float = 1  # planar formats put their colour below the grey plane

    @property
    def word_bits(self) -> int:
        return 16 if self.bits > 8 else 8


LAYOUTS: dict[PixelFormat, Layout] = {
    "GREY": Layout(),
    "Y10": Layout(10, 2),
    "Y12": Layout(12, 2),
    "Y16": Layout(16, 2),
    "YUYV": Layout(8, 2),
    "UYVY": Layout(8, 2, first_byte=1),
    "NV12": Layout(height_factor=1.5),
    "YU12": Layout(height_factor=1.5),
    "MJPG": Layout(),
}


def grey_plane(buffer: np.ndarray, pixel_format: PixelFormat, width: int, height: int) -> np.ndarray | None:
    """The brightness samples, without row padding or colour. None if the buffer is cut short or corrupt."""
    data, layout = buffer.reshape(-1).view(np.uint8), LAYOUTS[pixel_format]
    if pixel_format == "MJPG":
        plane = cv2.imdecode(data, cv2.IMREAD_GRAYSCALE) if data.size else None
        return plane if plane is not None and plane.shape == (height, width) else None
    stride = int(data.size / (height * layout.height_factor))
    if stride < width * layout.pixel_bytes:
        return None
    rows = data[: height * stride].reshape(height, stride)[:, : width * layout.pixel_bytes]
    return rows.view("<u2") if layout.word_bits == 16 else rows[:, layout.first_byte :: layout.pixel_bytes]


def grey_levels(samples: np.ndarray, video_range: bool, bits: int = 8, shift: int = 0) -> np.ndarray:
    """The scale comes from the settings alone: one guessed from the values would brighten dark frames."""
    grey = (samples >> shift if shift else samples).astype(np.float32)
    if bits != 8:
        grey *= np.float32(255 / (2**bits - 1))
    if video_range:
        grey -= _VIDEO_BLACK
        grey *= np.float32(255 / (_VIDEO_WHITE - _VIDEO_BLACK))
    return np.clip(grey, 0, 255, out=grey)
