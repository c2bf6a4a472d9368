"""From a frame of a whole hand to its square of veins."""

import numpy as np

from edge_vein.capture.sensor import Modality
from edge_vein.imaging.flatten import filled
from edge_vein.imaging.hand.dorsal import find_back
from edge_vein.imaging.hand.palm import find_palm
from edge_vein.imaging.hand.pose import Pose
from edge_vein.imaging.hand.silhouette import find_silhouette
from edge_vein.imaging.quality import bad_light
from edge_vein.imaging.reasons import Reason, Unusable

_FEWEST_PIXELS = 0.5  # of the frame for one of the region. Noise that is enlarged more looks like veins.
_RIM = 0.045  # of the square's side. Where the skin turns away, everyone's hand looks alike.
_LEAST_SKIN = 0.5  # share of the square


def find_square(grey: np.ndarray, modality: Modality, size: int) -> tuple[Pose, np.ndarray]:
    """Where the square lies, and which of its pixels show skin."""
    if modality == "palm":
        pose = find_palm(grey)
        return pose, pose.sample(np.full(grey.shape, 255, np.uint8), size) == 255
    silhouette = find_silhouette(grey)
    if not silhouette:
        raise Unusable(bad_light(grey[::4, ::4]) or Reason.NO_HAND, present=False)
    pose = find_back(grey, silhouette)
    return pose, pose.sample(silhouette.depth, size, silhouette.zoom) > _RIM * pose.side * silhouette.zoom


def cut_hand(grey: np.ndarray, modality: Modality, size: int) -> tuple[np.ndarray, np.ndarray, Pose]:
    """The square's pixels, which of them show skin, and where it lies."""
    pose, inside = find_square(grey, modality, size)
    if pose.side < _FEWEST_PIXELS * size:
        raise Unusable(Reason.COME_CLOSER)
    if inside.mean() < _LEAST_SKIN:
        raise Unusable(Reason.MOVE_HAND_TO_CENTRE)
    return filled(pose.sample(grey, size), inside), inside, pose
