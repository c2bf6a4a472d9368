"""Finds a horizontal finger in a frame and unrolls it."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge_vein.compiled import compiled
from edge_vein.imaging.ranks import median, quantile

WORKING_SIZE = (240, 320)
NARROWEST_FINGER = 30  # rows of the working frame
# (a row inside the finger, 1 if it is brighter than its background, how likely that is)
_GUESSES = ((120, 1, 1.0), (85, 1, 0.8), (155, 1, 0.8), (120, -1, 0.4))
_COLUMN_STEP = 2
_BEND_COST = 0.02
_STRONG_EDGE = 0.12  # log brightness per pixel; above it, a brighter edge is no likelier to be the finger's
_VISIBLE_ANGLE = 1.1  # radians either side; beyond it the skin is too foreshortened to read
_SPAN = (14, 300)  # the frame's ends mostly show the finger's rests


@dataclass(frozen=True)
class Outline:
    """For every second column of the working frame: the row of each edge, and how sharp the edges are."""

    top: np.ndarray
    bottom: np.ndarray
    top_sharpness: np.ndarray
    bottom_sharpness: np.ndarray

    @property
    def columns(self) -> np.ndarray:
        return np.arange(len(self.top)) * _COLUMN_STEP

    @property
    def sharpness(self) -> np.ndarray:
        return (self.top_sharpness + self.bottom_sharpness) / 2


def trace_outline(frame: np.ndarray) -> Outline:
    brightness = cv2.GaussianBlur(np.log(frame + 16), (11, 11), 1.5)[:, ::_COLUMN_STEP].copy()
    slope = np.gradient(brightness, axis=0)
    gain = _STRONG_EDGE * np.tanh(slope / _STRONG_EDGE)
    columns = np.arange(gain.shape[1])
    candidates = []
    for split, polarity, likelihood in _GUESSES:
        top, bottom = _edges(polarity * gain, split)
        weaker_edge = min(polarity * gain[top, columns].sum(), -polarity * gain[bottom, columns].sum())
        wide_enough = median(bottom - top) >= NARROWEST_FINGER
        candidates.append((likelihood * weaker_edge * wide_enough, top, bottom, polarity))
    _, top, bottom, polarity = max(candidates, key=lambda candidate: candidate[0])
    return Outline(top, bottom, polarity * slope[top, columns], -polarity * slope[bottom, columns])


def cylinder(outline: Outline, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The (x, y) at which to sample the finger, so that a roll becomes a shift; and which columns hold it."""
    columns, present = outline.columns, _present(outline)
    x = np.linspace(*_SPAN, shape[1])
    first, last = columns[present][[0, -1]]
    edges = np.stack([outline.top[present], outline.bottom[present]])
    top, bottom = _smooth_curves(columns[present], edges, np.clip(x, first, last))
    across = np.sin(np.linspace(-_VISIBLE_ANGLE, _VISIBLE_ANGLE, shape[0]))[:, None]
    y = (top + bottom) / 2 + across * (bottom - top) / 2
    places = np.empty((*shape, 2), np.float32)
    places[..., 0], places[..., 1] = x, y
    return places, (x >= first) & (x <= last)


def _present(outline: Outline) -> np.ndarray:
    """Columns that show the finger's shaft. A rounded tip looks alike on everyone, so it is left out."""
    sharpness, width = cv2.blur(outline.sharpness[None], (7, 1))[0], outline.bottom - outline.top
    sharp = sharpness >= min(0.2 * quantile(sharpness, 0.75), median(sharpness))
    usual = median(width[sharp])
    seen = np.flatnonzero(sharp & (width >= 0.6 * usual))
    tip = int(min(0.3 * usual / _COLUMN_STEP, (seen[-1] - seen[0]) / 4))
    columns = np.arange(len(width))
    first = seen[0] + tip * (seen[0] > 2)
    last = seen[-1] - tip * (seen[-1] < len(width) - 3)
    return (columns >= first) & (columns <= last)


def _smooth_curves(x: np.ndarray, edges: np.ndarray, at: np.ndarray) -> np.ndarray:
    """A cubic through each edge that gives little weight to where the trace strayed onto clutter."""
    powers = np.vander(x / WORKING_SIZE[1] - 0.5, 4)
    weights = np.ones(edges.shape)
    for _ in range(4):
        weighted = powers.T * weights[:, None]
        curves = np.linalg.solve(weighted @ powers, weighted @ edges[..., None])[..., 0]
        weights = 1 / (1 + ((curves @ powers.T - edges) / 2) ** 2)
    return curves @ np.vander(at / WORKING_SIZE[1] - 0.5, 4).T


def _edges(gain: np.ndarray, split: int) -> tuple[np.ndarray, np.ndarray]:
    margin, gap = 2, 8
    top = _best_path(np.ascontiguousarray(gain[margin : split - gap].T)) + margin
    bottom = _best_path(np.ascontiguousarray(-gain[split + gap : -margin].T)) + split + gap
    return top, bottom


@compiled
def _best_path(gain: np.ndarray) -> np.ndarray:
    """Through gain[column, row], the path of greatest gain that moves at most one row per column."""
    columns, rows = gain.shape
    total = np.full((columns, rows + 2), -np.inf, np.float32)
    for y in range(rows):
        total[0, y + 1] = gain[0, y]
    cost = np.float32(_BEND_COST)
    for x in range(1, columns):
        before = total[x - 1]
        for y in range(rows):
            total[x, y + 1] = gain[x, y] + max(before[y + 1], max(before[y], before[y + 2]) - cost)
    path = np.empty(columns, np.int64)
    y = int(np.argmax(total[-1]))
    for x in range(columns - 1, -1, -1):
        path[x] = y - 1
        before = total[x - 1]
        near = y - 1 if before[y - 1] > before[y + 1] else y + 1
        if before[near] - cost > before[y]:
            y = near
    return path
