"""Finds the finger gaps with three small networks, each looking closer than the one before."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from edge_vein.imaging.hand import windows
from edge_vein.imaging.hand.gaps import Gaps
from edge_vein.imaging.hand.pose import Pose
from edge_vein.sessions import open_session

SHIPPED = Path(__file__).with_name("gap_networks")
INPUT = "pixels"
_MOST_PROPOSALS = 3
_LEAST_PROPOSAL = 0.05

Network = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Overview:
    hand: np.ndarray  # which cells of the frame a hand covers, with or without gaps
    proposals: list[Pose]  # windows that may hold the gaps, the likeliest first


@dataclass(frozen=True)
class Sighting:
    gaps: Gaps
    closed: bool  # the fingers touch, so the gaps are a guess
    shown: np.ndarray  # for each gap, whether its floor was seen

    @property
    def readable(self) -> bool:
        """The middle gap does not move the square, so it may be hidden."""
        return not self.closed and bool(self.shown[0] and self.shown[2])


def open_network(model: bytes) -> Network:
    session = open_session(model)
    return lambda pictures: session.run(None, {INPUT: pictures[:, None]})[0]


def survey(grey: np.ndarray) -> Overview:
    zoom = np.sqrt(windows.OVERVIEW_PIXELS / grey.size)
    size = np.maximum(np.round(zoom * np.array(grey.shape[::-1])), 1).astype(int)
    (cells,) = _run("propose", [cv2.resize(grey, size.tolist(), interpolation=cv2.INTER_AREA)])
    cells[2:4] += np.indices(cells.shape[1:])[::-1]
    proposals = []
    for x, y, *direction, log_span in _at_peaks(0.5 + 0.5 * np.tanh(cells[0] / 2), cells[2:]):
        centre = (windows.CELL * np.array([x, y]) + 0.5) * grey.shape[::-1] / size - 0.5
        side = windows.HAND_SPANS * windows.USUAL_SPAN * np.exp(log_span) / zoom
        proposals.append(Pose(centre, direction / (np.linalg.norm(direction) + 1e-9), side))
    return Overview(cells[1] > 0, proposals)


def sight(grey: np.ndarray, proposals: list[Pose]) -> Sighting | None:
    """What the first window that holds a hand shows."""
    return next(filter(None, (_inspect(grey, window) for window in proposals)), None)


def _inspect(grey: np.ndarray, window: Pose) -> Sighting | None:
    """Each network looks twice, so that the result hardly depends on the proposal."""
    for _ in range(2):
        (output,) = _run("locate", [window.sample(grey, windows.HAND_PIXELS)])
        gaps = Gaps(windows.to_frame(window, output[:6].reshape(3, 2) / windows.HAND_SPANS))
        window = windows.on_hand(gaps)
    verdict = output[6:].argmax()
    if verdict == windows.NO_HAND:
        return None
    gaps, shown = refine(grey, gaps)
    return Sighting(gaps, bool(verdict == windows.CLOSED), shown)


def refine(grey: np.ndarray, gaps: Gaps) -> tuple[Gaps, np.ndarray]:
    """Moves each gap to its floor, and says which floors show."""
    for _ in range(2):
        views = windows.on_gaps(gaps)
        outputs = _run("refine", [view.sample(grey, windows.GAP_PIXELS) for view in views])
        shown = outputs[:, 2] > 0
        places = outputs[:, :2] * shown[:, None] / windows.GAP_SPANS
        gaps = Gaps(np.array(list(map(windows.to_frame, views, places))))
    return gaps, shown


def _at_peaks(nearness: np.ndarray, values: np.ndarray) -> Iterator[np.ndarray]:
    """The values, averaged around each of the highest peaks."""
    for _ in range(_MOST_PROPOSALS):
        _, peak, _, (column, row) = cv2.minMaxLoc(nearness)
        if peak < _LEAST_PROPOSAL:
            return
        rows, columns = np.s_[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
        weights = nearness[rows, columns] ** 2
        nearness[rows, columns] = 0
        yield np.tensordot(values[:, rows, columns], weights / weights.sum())


def _run(name: str, pictures: list[np.ndarray]) -> np.ndarray:
    return _shipped(name)(np.array([windows.standardised(picture) for picture in pictures], np.float32))


@cache
def _shipped(name: str) -> Network:
    return open_network((SHIPPED / f"{name}.onnx").read_bytes())
