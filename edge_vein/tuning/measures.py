"""Measures a frame. Lengths are in widths of the finger or hand, so no figure depends on a camera's size."""

import cv2
import numpy as np

from edge_vein.imaging.flatten import log_light
from edge_vein.imaging.region import Tissue

_WIDTH = 100  # pixels across the finger or the hand's square, once scaled
_USUAL_WIDTH = 0.45  # of the frame's height, for a frame in which nothing was found
_FINE, _COARSE = 1.2, 5
_SHARPEST = _COARSE / _FINE  # the ratio of the two slopes for a perfect step
_VEIN_SIGMAS = (1.5, 4.5)  # in pixels of the region
_CLIPPED = 250


def width(tissue: Tissue) -> float:
    """In pixels of the working frame."""
    return float(np.linalg.norm(tissue.places[0] - tissue.places[-1], axis=1).mean())


def sharpness(frame: np.ndarray, tissue: Tissue | None, reach: float) -> float:
    """How much steeper the strongest edges are than after a further blur. A perfect step has 100.

    Only edges within `reach` widths of the tissue count, since the housing lies at another distance.
    """
    zoom = _WIDTH / (max(width(tissue), _WIDTH / 3) if tissue else _USUAL_WIDTH * len(frame))
    scaled = cv2.resize(
        frame, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    )
    near = np.full(scaled.shape, not tissue, np.uint8)
    if tissue:
        hull = cv2.convexHull((tissue.places[tissue.inside] * zoom).astype(np.int32))
        cv2.fillConvexPoly(near, hull, 1)
        cv2.polylines(near, [hull], True, 1, round(2 * reach * _WIDTH))
    fine, coarse = (np.quantile(_slopes(scaled, sigma)[near > 0], 0.999) for sigma in (_FINE, _COARSE))
    return max(0.0, float(100 * (fine / max(coarse, 1e-6) - 1) / (_SHARPEST - 1)))


def level(pixels: np.ndarray) -> float:
    """The grey level that the automatic exposure steers."""
    return float(np.quantile(pixels, 0.75))


def clipped(pixels: np.ndarray) -> float:
    """In percent."""
    return 100 * float(np.mean(pixels > _CLIPPED))


def evenness(tissue: Tissue, *, across: bool) -> tuple[float, np.ndarray]:
    """The dimmest fifth in percent of the brightest, and the (x, y) from the tissue's middle to the dimmest.

    A finger is round, and always dimmer towards its edges, so for it `across` is false.
    """
    pixels, places = tissue.pixels[tissue.inside], tissue.places[tissue.inside]
    results = []
    for position in np.nonzero(tissue.inside)[not across :]:
        fifths = np.array_split(np.argsort(position, kind="stable"), 5)
        levels = [float(pixels[fifth].mean()) for fifth in fifths]
        dimmest = places[fifths[int(np.argmin(levels))]].mean(0) - places.mean(0)
        results.append((100 * min(levels) / max(*levels, 1), dimmest))
    return min(results, key=lambda result: result[0])


def vein_contrast(tissue: Tissue) -> float:
    """In percent of the skin's level: the spread of the detail that is as wide as a vein."""
    fine, coarse = (cv2.GaussianBlur(log_light(tissue.pixels), (0, 0), sigma) for sigma in _VEIN_SIGMAS)
    detail = fine - coarse
    detail -= cv2.GaussianBlur(detail, (0, 0), _VEIN_SIGMAS[1])  # one pass leaves the curvature of the light
    detail -= np.median(detail, axis=1, keepdims=True)  # a finger's roundness
    inner = cv2.erode(tissue.inside.astype(np.uint8), np.ones((13, 13), np.uint8), borderValue=0) > 0
    return 148 * float(np.median(np.abs(detail[inner]))) if inner.any() else 0.0


def lies_upright(grey: np.ndarray) -> bool:
    """Whether the frame's long edges run from top to bottom."""
    zoom = 96 / min(grey.shape)
    small = cv2.resize(log_light(grey), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    down, along = np.gradient(cv2.GaussianBlur(small, (0, 0), 1.5))
    return bool(np.abs(along).mean() > np.abs(down).mean())


def _slopes(frame: np.ndarray, sigma: float) -> np.ndarray:
    return np.hypot(*np.gradient(cv2.GaussianBlur(frame, (0, 0), sigma)))
