"""Finds a horizontal finger in a frame and unrolls it."""

from dataclasses import dataclass

import numpy as np

from edge_vein.imaging.outline import SHAPE, outline_of, surest_part
from edge_vein.imaging.quality import bad_light
from edge_vein.imaging.ranks import median
from edge_vein.imaging.reasons import Reason, Unusable

WORKING_SIZE = (240, 320)
_ZOOM = WORKING_SIZE[0] / SHAPE[0]
_LEAST_SKIN = 0.05  # share of the frame
_MOST_WHITE = 0.75  # share of the frame's middle third
_NARROWEST = 0.14  # share of the frame's height
_LEAST_LENGTH = 0.45  # share of the frame's length that holds finger
_VISIBLE_ANGLE = 1.1  # radians either side; beyond it the skin is too foreshortened to read
_SPAN = (14, 300)  # the frame's ends mostly show the finger's rests
_TIP = 0.7  # of the usual width. Narrower is the rounded tip.
_END = 5  # columns of the outline that are left out where a finger ends
_DEGREE = 3
_OUTWARDS = np.array([[-1], [1]])  # from the top edge and from the bottom one
_SURE_STEP = 8  # of the logit, across an edge


@dataclass(frozen=True)
class Edges:
    """In pixels of the working frame, for each column of the outline that holds finger."""

    columns: np.ndarray
    rows: np.ndarray  # (top or bottom, column)
    trust: np.ndarray  # likewise: low where the network is unsure, or the finger runs off the frame

    @property
    def points(self) -> np.ndarray:
        """(x, y), along the top and back along the bottom."""
        top, bottom = (np.c_[self.columns, edge] for edge in self.rows)
        return np.vstack([top, bottom[::-1]], dtype=np.float32)


def find_edges(frame: np.ndarray) -> Edges:
    """Raises Unusable, with advice, unless a finger lies across the working frame."""
    (skin,) = outline_of("finger", frame)
    mask = surest_part(skin)
    x = np.flatnonzero(mask.any(0))
    present = bool(np.count_nonzero(mask) > max(_LEAST_SKIN * mask.size, _NARROWEST * len(mask) * len(x)))
    if reason := bad_light(frame[::2, ::2]):
        raise Unusable(reason, present=present)
    middle = frame[len(frame) // 3 : 2 * len(frame) // 3]
    if (
        np.count_nonzero(middle > 245) > _MOST_WHITE * middle.size
    ):  # a white finger looks like a lit, empty slot
        raise Unusable(Reason.TOO_BRIGHT, present=present)
    if not present:  # the network is unsure of a stub
        stub = surest_part(skin + 1)
        present = bool(stub.mean() > 2 * _LEAST_SKIN and stub.any(0).mean() < _LEAST_LENGTH)
        raise Unusable(Reason.MOVE_FURTHER_IN if present else Reason.NO_FINGER, present=present)
    if len(x) < _LEAST_LENGTH * SHAPE[1]:
        raise Unusable(Reason.MOVE_FURTHER_IN)
    last = np.stack([mask[:, x].argmax(0), SHAPE[0] - 1 - mask[::-1, x].argmax(0)])
    beyond = np.clip(last + _OUTWARDS, 0, SHAPE[0] - 1)
    # The edge lies where the logit crosses 0, between the last pixel of skin and the next.
    rows = last + (beyond - last) * skin[last, x] / (skin[last, x] - np.minimum(skin[beyond, x], -1e-3))
    seen = np.abs(rows - (SHAPE[0] - 1) / 2) < SHAPE[0] / 2 - 2
    if seen.mean(1).min() < 0.5 and abs(median(rows.mean(0)) / SHAPE[0] - 0.5) > 0.22:
        raise Unusable(Reason.MOVE_TO_CENTRE)
    inner, outer = (skin[np.clip(last + step * _OUTWARDS, 0, SHAPE[0] - 1), x] for step in (-2, 3))
    trust = np.where(seen, np.clip((inner - outer) / _SURE_STEP, 0.03, 1) ** 2, 0.2)
    return Edges((x + 0.5) * _ZOOM - 0.5, (rows + 0.5) * _ZOOM - 0.5, trust)


def cylinder(edges: Edges, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The (x, y) at which to sample the finger, so that a roll becomes a shift; and which columns hold it."""
    shaft, x = _shaft(edges), np.linspace(*_SPAN, shape[1])
    first, last = edges.columns[shaft][[0, -1]]
    top, bottom = _smooth_curves(edges, shaft, np.clip(x, first, last))
    across = np.sin(np.linspace(-_VISIBLE_ANGLE, _VISIBLE_ANGLE, shape[0]))[:, None]
    places = np.empty((*shape, 2), np.float32)
    places[..., 0], places[..., 1] = x, (top + bottom) / 2 + across * (bottom - top) / 2
    return places, (x >= first) & (x <= last)


def _shaft(edges: Edges) -> slice:
    """Up to where it ends at a rest, or narrows into a tip, which looks alike on everyone."""
    width = edges.rows[1] - edges.rows[0]
    broad = np.flatnonzero(width >= _TIP * median(width))
    start, end = edges.columns[broad[[0, -1]]]
    return slice(broad[0] + _END * (start > 5), broad[-1] + 1 - _END * (end < WORKING_SIZE[1] - 6))


def _smooth_curves(edges: Edges, shaft: slice, at: np.ndarray) -> np.ndarray:
    """A polynomial through each edge that gives little weight to a ring, a glare or the frame's border."""
    rows, trust = edges.rows[:, shaft], edges.trust[:, shaft]
    powers, wanted = (np.vander(x / WORKING_SIZE[1] - 0.5, _DEGREE + 1) for x in (edges.columns[shaft], at))
    weights = trust
    for _ in range(4):
        weighted = powers.T * weights[:, None]
        curves = np.linalg.solve(weighted @ powers, weighted @ rows[..., None])[..., 0]
        weights = trust / (1 + ((curves @ powers.T - rows) / 2) ** 2)
    return curves @ wanted.T
