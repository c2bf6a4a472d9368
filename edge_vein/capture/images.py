"""Any image, from a file or an array, as grey levels from 0 to 255."""

import io
from os import PathLike, fstat
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from edge_vein.errors import ImageError

Image = np.ndarray | bytes | str | PathLike[str]

SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
MIN_SIDE = 32
MAX_PIXELS = 25_000_000
MAX_FILE_BYTES = 250_000_000  # that many pixels fit, uncompressed, in four channels of 16 bits
_FORMATS = ("BMP", "JPEG", "PNG", "PPM", "TIFF", "WEBP")


def read_grey(image: Image) -> np.ndarray:
    if isinstance(image, np.ndarray):
        return _grey(image)
    return decode(image, "The image") if isinstance(image, bytes) else decode(read_file(image), str(image))


def decode(data: bytes, name: str) -> np.ndarray:
    """`data` is an image file's content, and `name` is what an error calls it."""
    try:
        with PIL.Image.open(io.BytesIO(data), formats=_FORMATS) as picture:
            _check_size(picture.height, picture.width)
            picture.load()  # Pillow notices a cut-off file, but only OpenCV keeps 16 bits of colour
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
        if pixels is None:
            raise ImageError("Its encoding is not supported. Save it as PNG.")
        return _grey(pixels)
    except PIL.UnidentifiedImageError:
        raise ImageError(f"{name} is not a BMP, JPEG, PGM, PNG, TIFF or WebP image.") from None
    except (ImageError, OSError, SyntaxError, ValueError, PIL.Image.DecompressionBombError) as error:
        raise ImageError(f"{name} cannot be read: {error}") from None


def read_file(path: str | PathLike[str]) -> bytes:
    with Path(path).open("rb") as file:
        if fstat(file.fileno()).st_size <= MAX_FILE_BYTES:
            data = file.read(MAX_FILE_BYTES + 1)  # a pipe or device does not tell its size
            if len(data) <= MAX_FILE_BYTES:
                return data
    raise ImageError(f"{path} is larger than {MAX_FILE_BYTES // 10**6} MB. Save it smaller.")


def to_jpeg(grey: np.ndarray) -> bytes:
    _, jpeg = cv2.imencode(".jpg", np.round(grey).astype(np.uint8), (cv2.IMWRITE_JPEG_QUALITY, 95))
    return bytes(jpeg)


def to_png(grey: np.ndarray) -> bytes:
    return bytes(cv2.imencode(".png", np.round(grey).astype(np.uint8))[1])


def from_jpeg(jpeg: bytes) -> np.ndarray:
    if (
        pixels := cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE) if jpeg else None
    ) is None:
        raise ImageError("That is not a JPEG image.")
    return _grey(pixels)


def _check_size(rows: int, columns: int) -> None:
    if min(rows, columns) < MIN_SIDE or rows * columns > MAX_PIXELS:
        raise ImageError(
            f"It is {columns}x{rows}, and needs {MIN_SIDE} pixels a side and at most {MAX_PIXELS:,} in all."
        )


def _grey(pixels: np.ndarray) -> np.ndarray:
    if (
        pixels.dtype.kind not in "uif"
        or pixels.ndim not in (2, 3)
        or not 1 <= np.atleast_3d(pixels).shape[2] <= 4
    ):
        raise ImageError(
            f"An array of {pixels.dtype} with shape {pixels.shape} is not a grey or colour image."
        )
    _check_size(*pixels.shape[:2])
    if pixels.ndim == 3:
        # A plain mean does not depend on the order of the channels. Alpha is left out.
        pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., :1]
        grey = pixels.mean(axis=2, dtype=np.float32)
    else:
        grey = pixels.astype(np.float32)
    if pixels.dtype != np.uint8:
        grey = np.minimum(grey * np.float32(255 / _full_scale(pixels)), 255)
    return grey


def _full_scale(pixels: np.ndarray) -> int:
    """Cameras put 10 or 12 bits in a 16-bit array, and nothing but the values says so."""
    if not (pixels.min() >= 0 and pixels.max() < 2**16):
        raise ImageError("The image has values that are not between 0 and 65535.")
    peak = np.quantile(pixels[::2, ::2], 0.999, method="lower")  # not a hot pixel
    depths = (1, 8, 10, 12, 14, 16) if pixels.dtype.kind == "f" else (8, 10, 12, 14, 16)
    return next((2**bits - 1 for bits in depths if peak < 2**bits), 2**16 - 1)
