"""Finds the back of a hand, as a fist or open."""

import cv2
import numpy as np

from edge_vein.imaging.flatten import log_light
from edge_vein.imaging.hand.pose import Pose
from edge_vein.imaging.hand.silhouette import Silhouette, inset
from edge_vein.imaging.quality import check_exposure
from edge_vein.imaging.ranks import median
from edge_vein.imaging.reasons import Reason, Unusable

_SIDE = 2.2  # in radii of the largest circle that fits the hand
_SMALLEST_RADIUS = 12  # pixels of the silhouette, which has about 120 rows
_LEAST_HAND = 0.05  # share of the frame. A smaller thing at its edge is a lamp or a window.
_LEAST_ROUNDING = 0.03  # real fists have 0.3 or more
_DEEP = 0.8
_LONGEST_CUT = 1.5  # radii of the hand's side


def find_back(grey: np.ndarray, silhouette: Silhouette) -> Pose:
    """The pose may point to the wrist: an outline does not always say which end of a fist that is."""
    centre, radius = _broadest_part(silhouette.depth)
    y, x = np.indices(silhouette.mask.shape, np.float32)
    offset = np.asarray(x + 1j * y - centre) / radius
    cut = offset[(silhouette.mask > 0) & (inset(offset.shape) == 0)]
    near = np.exp(-0.5 * np.abs(offset / 2) ** 2)
    small = cv2.resize(grey, near.shape[::-1], interpolation=cv2.INTER_AREA)
    light = log_light(small)
    skin = silhouette.depth > 0.15 * radius
    # Only signs are kept, so that one strong shadow or crease cannot outvote the veins.
    lines = np.sign(cv2.Laplacian(cv2.GaussianBlur(light, (0, 0), radius / 30), -1))
    veins = _direction(lines, near * skin)
    # The frame's border counts as outline, as it would if the same picture lay turned on a larger one.
    outline = _direction(np.pad(silhouette.mask, 4).astype(np.float32), np.pad(near, 4, "edge"))
    axis = np.exp(0.5j * np.angle(veins + outline))
    _check_placement(centre, radius, cut / axis, silhouette.mask)
    _check_rounded(small, silhouette.depth * (np.abs(offset) < 1.4), radius)
    # An arm leaves the frame, and is thicker than fingers.
    towards_arm = cut.sum() / radius + offset[silhouette.depth > 0.35 * radius].mean()
    if np.real(towards_arm / axis) > 0:
        axis = -axis
    return Pose(
        silhouette.to_frame(np.array([centre.real, centre.imag])),
        np.array([axis.real, axis.imag]),
        _SIDE * radius / silhouette.zoom,
    )


def _broadest_part(depth: np.ndarray) -> tuple[complex, float]:
    """Its centre as x + iy, and its radius. A sleeve can be broader, but lies nearer the frame's border."""
    seed = np.argmax((depth + 0.4 * inset(depth.shape)) * (depth > 0.6 * depth.max()))
    _, parts = cv2.connectedComponents((depth > _DEEP * depth.flat[seed]).astype(np.uint8))
    chosen = depth * (parts == parts.flat[seed])
    radius = float(chosen.max())
    core = cv2.moments(np.maximum(chosen - _DEEP * radius, 0) ** 2)
    return complex(core["m10"], core["m01"]) / core["m00"], radius


def _check_placement(centre: complex, radius: float, cut: np.ndarray, mask: np.ndarray) -> None:
    """`cut` is where the frame's border cuts the hand or arm: along + i across, in radii."""
    off_centre = abs(centre - complex(*mask.shape[::-1]) / 2) > 0.2 * min(mask.shape)
    at_side = (np.abs(cut.real) < np.abs(cut.imag)) & (np.abs(cut) < 1.6)
    if off_centre and (radius < _SMALLEST_RADIUS or at_side.sum() > _LONGEST_CUT * radius):
        present = bool(mask.mean() > _LEAST_HAND)
        raise Unusable(Reason.MOVE_HAND_TO_CENTRE if present else Reason.NO_HAND, present=present)
    if radius < _SMALLEST_RADIUS:
        raise Unusable(Reason.COME_CLOSER)


def _check_rounded(small: np.ndarray, depth: np.ndarray, radius: float) -> None:
    """A hand darkens towards its outline. A plate or a cuff does not, and its grain would match anyone."""
    rim, within = (small[(depth > low) & (depth <= low + 2)] for low in (1.5, 3.5 + 0.15 * radius))
    if within.size:
        check_exposure(small[depth > 0.15 * radius])  # an overexposed hand is flat too
        level = median(within)
        if rim.size and abs(median(rim) - level) > _LEAST_ROUNDING * level:
            return
    raise Unusable(Reason.NO_HAND, present=False)


def _direction(image: np.ndarray, weight: np.ndarray) -> complex:
    """The way that lines run, as a complex number at twice their angle. Its size is their accord."""
    down, right = np.gradient(cv2.GaussianBlur(image, (0, 0), 1))
    along = -((right + 1j * down) ** 2) / (np.hypot(right, down) + 1e-6)
    return complex(np.sum(along * weight) / (np.sum(np.abs(along) * weight) + 1e-6))
