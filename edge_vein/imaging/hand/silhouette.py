"""A hand as the outline network sees it: its skin, and roughly how it lies."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from edge_vein.imaging.hand.gaps import Gaps
from edge_vein.imaging.hand.windows import gaps_from
from edge_vein.imaging.outline import outline_of, surest_part
from edge_vein.imaging.ranks import median
from edge_vein.imaging.reasons import Reason, Unusable

_WORKING_PIXELS = 160 * 120
_LEAST_SKIN = 0.006  # share of the frame
_SURE_LOGIT = 3.5
_LEAST_CONTRAST = 2
_LONGEST_FRAME = 4  # times its width. The network has seen nothing squeezed more.


@dataclass(frozen=True)
class Silhouette:
    mask: np.ndarray  # 1 on the hand and its bare arm
    zoom: float  # the mask's size over the frame's
    gaps: Gaps  # or, on a fist, the valleys between the knuckles

    @cached_property
    def depth(self) -> np.ndarray:
        """Each pixel's distance from the outline, or from the frame's border."""
        return cv2.distanceTransform(np.pad(self.mask, 1), cv2.DIST_L2, cv2.DIST_MASK_5)[1:-1, 1:-1]

    @property
    def outline(self) -> np.ndarray:
        """(x, y) in the frame."""
        (points,), _ = cv2.findContours(self.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        return (points[::3, 0] + 0.5) / self.zoom - 0.5


def find_silhouette(grey: np.ndarray) -> Silhouette:
    """Raises Unusable if there is no hand."""
    if max(grey.shape) > _LONGEST_FRAME * min(grey.shape):
        raise Unusable(Reason.NO_HAND, present=False)
    upright = grey.shape[0] > grey.shape[1]
    skin, votes = outline_of("hand", grey.T if upright else grey)
    weights = np.exp(votes[0] - votes[0].max())
    voted = votes[1:].reshape(2, 2, *weights.shape) + np.indices(weights.shape)[::-1]
    shares = (np.tensordot(voted, weights / weights.sum()) + 0.5) / weights.shape[::-1]
    if upright:
        skin, shares = skin.T, shares[:, ::-1]
    zoom, size = float(np.sqrt(_WORKING_PIXELS / grey.size)), np.array(grey.shape[::-1])
    skin = cv2.resize(skin, np.round(zoom * size).astype(int).tolist())
    mask = surest_part(skin)
    if mask.mean() < _LEAST_SKIN or not _is_there(mask * skin, grey):
        raise Unusable(_why_empty(grey), present=False)
    return Silhouette(mask, zoom, gaps_from(shares * size - 0.5))


def _is_there(logits: np.ndarray, grey: np.ndarray) -> bool:
    """The network is as unsure of half a hand as of faint shapes in an empty scene, but a hand stands out."""
    if median(logits[logits > 0]) > _SURE_LOGIT:
        return True
    light = cv2.resize(grey, logits.shape[::-1]) + 1
    levels = [median(light[part]) for part in (logits > 0.6 * logits.max(), logits <= 0) if part.any()]
    return max(levels) > _LEAST_CONTRAST * min(levels)


def _why_empty(grey: np.ndarray) -> Reason:
    """An empty scene is dim, but one with no light at all means a failed lamp or a covered lens."""
    darkest, brightest = np.quantile(grey[::4, ::4], (0.1, 0.99))
    return Reason.TOO_BRIGHT if darkest > 245 else Reason.TOO_DARK if brightest < 4 else Reason.NO_HAND
