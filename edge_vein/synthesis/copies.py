"""What a sensor might record of a copy of one of its own frames. Lengths are in 320ths of the longer side."""

from collections.abc import Callable

import cv2
import numpy as np

from edge_vein.synthesis.fields import smooth_noise


def inkjet(rng: np.random.Generator, frame: np.ndarray) -> np.ndarray:
    """Ink spreads, falls in droplets and bands, and lies on fibres."""
    tone = _blurred(_printed(rng, frame), rng.uniform(0.7, 1.5))
    droplets = np.sqrt(np.abs(tone * (1 - tone))) * _grain(rng, frame, 0.5) * rng.uniform(0.03, 0.08)
    rows = np.arange(len(frame), dtype=np.float32)[:, None] / _unit(frame)
    bands = 1 + rng.uniform(0, 0.015) * np.sin(rows / rng.uniform(1, 3))
    return _recorded(
        rng, (tone + droplets) * bands * (1 + rng.uniform(0.01, 0.025) * _grain(rng, frame, 2)), frame
    )


def halftone(rng: np.random.Generator, frame: np.ndarray) -> np.ndarray:
    """Dots on a slanted grid. It is drawn finer than the camera sees."""
    zoom = max(1, round(3 / _unit(frame)))
    tone = cv2.resize(_printed(rng, frame), None, fx=zoom, fy=zoom)
    y, x = np.indices(tone.shape, np.float32) * np.float32(2 * np.pi / (rng.uniform(1.6, 3.5) * _unit(tone)))
    angle = np.float32(np.radians(rng.choice([15, 45, 75])))
    screen = np.cos(x * np.cos(angle) + y * np.sin(angle)) + np.cos(y * np.cos(angle) - x * np.sin(angle))
    dots = _blurred(0.08 + 0.92 * (tone > 0.5 + screen / 4).astype(np.float32), 0.3)
    return _recorded(rng, cv2.resize(dots, frame.shape[::-1], interpolation=cv2.INTER_AREA), frame)


def screen(rng: np.random.Generator, frame: np.ndarray) -> np.ndarray:
    """A display's pixels beat against the camera's. Its glass glares, and its black is grey."""
    shrink = 1 / (rng.uniform(1, 2) * _unit(frame))
    shown = cv2.resize(frame / np.float32(255), None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    tone = cv2.resize(shown, frame.shape[::-1]) ** np.float32(rng.uniform(0.8, 1.3))
    y, x = np.indices(frame.shape, np.float32) * np.float32(2 * np.pi / (rng.uniform(2.5, 6) * _unit(frame)))
    tilt = np.float32(rng.normal(0, 0.08))
    moire = 1 + rng.uniform(0.03, 0.08) * (np.sin(x + tilt * y) + np.sin(y - tilt * x))
    return _recorded(
        rng, tone * moire + rng.uniform(0.01, 0.05) * np.exp(0.5 * _grain(rng, frame, 150)), frame
    )


def cut_out(rng: np.random.Generator, frame: np.ndarray, skin: np.ndarray) -> np.ndarray:
    """An inkjet print, cut along the outline, before the sensor's own background. `skin` is a mask."""
    copy = inkjet(rng, frame)
    within = cv2.erode(skin.astype(np.uint8), np.ones((2 * round(_unit(frame)) + 1,) * 2, np.uint8))
    return (
        np.where(within, copy * np.median(frame[skin]) / np.median(copy[skin]), frame)
        .clip(0, 255)
        .astype(np.uint8)
    )


def trimmed(copy: np.ndarray, skin: np.ndarray) -> np.ndarray:
    """A real print as if scissors had taken its soft outline off. `skin` is a mask."""
    within = cv2.erode(skin.astype(np.uint8), np.ones((2 * round(3 * _unit(copy)) + 1,) * 2, np.uint8))
    cover = _blurred(within.astype(np.float32), 0.6)
    return (cover * copy + (1 - cover) * np.quantile(copy, 0.02)).astype(np.uint8)


WHOLE_SHEETS: dict[str, Callable[[np.random.Generator, np.ndarray], np.ndarray]] = {
    "inkjet": inkjet,
    "halftone": halftone,
    "screen": screen,
}


def _printed(rng: np.random.Generator, frame: np.ndarray) -> np.ndarray:
    """The share of light that paper returns. The picture fills its range, and no ink is black."""
    tone = np.minimum(frame / np.float32(np.quantile(frame[::4, ::4], 0.995) + 1), 1)
    black = np.float32(rng.uniform(0.04, 0.12))
    return black + (1 - black) * tone ** np.float32(rng.uniform(0.8, 1.4))


def _recorded(rng: np.random.Generator, tone: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Through the lens a second time, at the exposure of the original."""
    light = _blurred(tone.astype(np.float32), rng.uniform(0.3, 0.7)) * np.exp(0.06 * _grain(rng, frame, 150))
    light *= np.quantile(frame[::4, ::4], 0.8) / np.quantile(light[::4, ::4], 0.8)
    return np.clip(light + 0.5 * rng.standard_normal(light.shape, np.float32) + 0.5, 0, 255).astype(np.uint8)


def _unit(frame: np.ndarray) -> float:
    return max(0.7, max(frame.shape) / 320)


def _blurred(picture: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(picture, (0, 0), sigma * _unit(picture))


def _grain(rng: np.random.Generator, frame: np.ndarray, size: float) -> np.ndarray:
    return smooth_noise(rng, frame.shape, max(1, size * _unit(frame)))
