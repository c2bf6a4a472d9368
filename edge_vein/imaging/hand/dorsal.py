"""Places the square on the back of a hand, as a fist or open."""

import cv2
import numpy as np

from edge_vein.imaging.flatten import log_light
from edge_vein.imaging.hand.pose import Pose
from edge_vein.imaging.hand.silhouette import Silhouette, find_silhouette
from edge_vein.imaging.hand.square import Square, checked_square
from edge_vein.imaging.hand.windows import landmarks

SIZE = 128  # pixels a side
_SIDE = 1.87  # in radii of the largest circle that fits the hand. More takes in the wrist, which bends.
_DEEP = 0.8


def back_square(grey: np.ndarray) -> Square:
    silhouette = find_silhouette(grey)
    return checked_square(grey, silhouette, _pose(grey, silhouette), SIZE)


def _pose(grey: np.ndarray, silhouette: Silhouette) -> Pose:
    """The outline network says roughly where it is, and which end has the fingers. The rest is measured."""
    gaps, depth, zoom = silhouette.gaps, silhouette.depth, silhouette.zoom
    y, x = np.indices(depth.shape, np.float32)
    places = np.asarray(x + 1j * y)
    off_the_arm = np.abs(places - complex(*landmarks(gaps)[0]) * zoom) < gaps.span * zoom
    centre, radius = _broadest_part(depth * off_the_arm, places)
    near = np.exp(-0.5 * (np.abs(places - centre) / (2 * radius)) ** 2).astype(np.float32)
    light = log_light(cv2.resize(grey, depth.shape[::-1], interpolation=cv2.INTER_AREA))
    # Only signs are kept, so that one strong shadow or crease cannot outvote the veins.
    lines = np.sign(cv2.Laplacian(cv2.GaussianBlur(light, (0, 0), radius / 30), -1))
    veins = _direction(lines, near * (depth > 0.15 * radius))
    # The frame's border counts as outline, as it would if the same picture lay turned on a larger one.
    outline = _direction(np.pad(silhouette.mask, 4).astype(np.float32), np.pad(near, 4, "edge"))
    angle = np.angle(veins + outline) / 2
    axis = np.array([np.cos(angle), np.sin(angle)])
    middle = (np.array([centre.real, centre.imag]) + 0.5) / zoom - 0.5
    return Pose(middle, axis if axis @ gaps.towards_fingers > 0 else -axis, _SIDE * radius / zoom)


def _broadest_part(depth: np.ndarray, places: np.ndarray) -> tuple[complex, float]:
    """Its centre as x + iy, and its radius."""
    radius = max(float(depth.max()), 1)
    core = np.maximum(depth - _DEEP * radius, 1e-6) ** 2
    return complex(np.sum(core * places) / core.sum()), radius


def _direction(image: np.ndarray, weight: np.ndarray) -> complex:
    """The way that lines run, as a complex number at twice their angle. Its size is their accord."""
    down, right = np.gradient(cv2.GaussianBlur(image, (0, 0), 1))
    along = -((right + 1j * down) ** 2) / (np.hypot(right, down) + 1e-6)
    return complex(np.sum(along * weight) / (np.sum(np.abs(along) * weight) + 1e-6))
