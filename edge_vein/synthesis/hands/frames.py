"""One frame of a hand held before the camera."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge_vein.synthesis.anatomy import Anatomy
from edge_vein.synthesis.fields import smooth_noise
from edge_vein.synthesis.hands import shape, skin
from edge_vein.synthesis.hands.scene import expose
from edge_vein.synthesis.strokes import draw, fill

_SPAN = 0.215  # of the frame's height, at the usual distance
_FIST_NEARER = 1.3  # a sensor for fists has no fingers to fit in
_MIDDLE_OF_OPEN_HAND, _MIDDLE_OF_FIST = (0.35, 0.45), (0.15, 1.1)
_SHADING_ROWS = 192  # shading is smooth, so it is worked out small


@dataclass(frozen=True)
class Hand:
    build: shape.Build
    skin: Anatomy
    dorsal: bool
    fist: bool
    mirrored: bool
    size: float
    ring: bool

    @classmethod
    def random(cls, rng: np.random.Generator, dorsal: bool) -> "Hand":
        build, (fist, mirrored, ring) = shape.Build.random(rng), rng.random(3) < (0.5, 0.5, 0.12)
        anatomy = (skin.grow_dorsal_skin if dorsal else skin.grow_palm_skin)(rng, build)
        return cls(
            build, anatomy, dorsal, dorsal and bool(fist), bool(mirrored), rng.uniform(0.9, 1.08), bool(ring)
        )


@dataclass(frozen=True)
class Placement:
    angle: float  # where the fingers point, in degrees anticlockwise from the top of the frame
    distance: float  # 1 is usual, and 2 makes the hand half as large
    offset: tuple[float, float]  # from the middle, in shares of the frame's width and height
    spread: float  # 0 with the fingers together, and 1 with them well apart
    brightness: float  # the grey level of the skin
    sleeve: bool

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Placement":
        distance = float(np.clip(rng.normal(1, 0.08), 0.8, 1.25))
        return cls(
            angle=rng.normal(90, 12),
            distance=distance,
            offset=(rng.normal(0, 0.03), rng.normal(0, 0.025)),
            spread=rng.uniform(0.6, 1.05),
            brightness=rng.uniform(95, 150) / distance,
            sleeve=rng.random() < 0.3,
        )


@dataclass(frozen=True)
class Frame:
    pixels: np.ndarray
    gaps: np.ndarray  # (x, y) of A (index to middle), B and C (ring to little), or of a fist's valleys
    cover: np.ndarray  # 255 on the hand and its bare arm


def photograph(rng: np.random.Generator, hand: Hand, placement: Placement, backdrop: np.ndarray) -> Frame:
    """The frame has the backdrop's size."""
    outline = shape.fist(rng, hand.build) if hand.fist else shape.open_hand(rng, hand.build, placement.spread)
    view = _view(rng, hand, placement, backdrop.shape)
    cover = np.zeros(backdrop.shape, np.uint8)
    for part in (outline.body, *outline.digits):
        fill(cover, _seen(part, view))
    light = _shading(rng, hand, outline, view, cover) * _skin(rng, hand.skin, view, cover.shape)
    light *= np.float32(placement.brightness)
    light = _laid_over(backdrop, light, cover)
    if hand.ring and not hand.fist:
        band = (2 * outline.joints[8] + outline.joints[9]) / 3
        ends = np.round(_seen(band, view)).astype(int).tolist()
        cv2.line(light, *ends, placement.brightness * rng.uniform(0.3, 1.7), 1 + int(0.09 * _span(view)))
    if placement.sleeve:
        cloth = np.zeros_like(cover)
        fill(cloth, _seen(outline.sleeve, view))
        weave = 1 + 0.05 * smooth_noise(rng, cover.shape, len(cover) / 60)
        light = _laid_over(light, np.float32(placement.brightness * rng.uniform(0.2, 1.3)) * weave, cloth)
        cover = cv2.subtract(cover, cloth)
    return Frame(expose(rng, light), _seen(outline.gaps, view), cover)


def _view(rng: np.random.Generator, hand: Hand, placement: Placement, size: tuple[int, ...]) -> np.ndarray:
    """The affine map from the hand to the frame. A hand in the air is never quite square to the camera."""
    span = _SPAN * min(size) * hand.size * (_FIST_NEARER if hand.fist else 1) / placement.distance
    tilt = (np.eye(2) + rng.normal(0, 0.012, (2, 2))) * (-1 if hand.mirrored else 1, 1)
    linear = cv2.getRotationMatrix2D((0, 0), placement.angle, span)[:, :2] @ tilt
    middle = np.add(0.5, placement.offset) * size[::-1]
    return np.column_stack(
        [linear, middle - linear @ (_MIDDLE_OF_FIST if hand.fist else _MIDDLE_OF_OPEN_HAND)]
    )


def _seen(points: np.ndarray, view: np.ndarray) -> np.ndarray:
    return points @ view[:, :2].T + view[:, 2]


def _span(view: np.ndarray) -> float:
    return float(np.hypot(*view[0, :2]))


def _laid_over(back: np.ndarray, front: np.ndarray, cover: np.ndarray) -> np.ndarray:
    return cv2.add(back, cv2.multiply(front - back, cover, scale=1 / 255, dtype=cv2.CV_32F))


def _shading(
    rng: np.random.Generator, hand: Hand, outline: shape.Outline, view: np.ndarray, cover: np.ndarray
) -> np.ndarray:
    """Darker where the skin turns away, at joints, and far from the lamp's axis."""
    shrink = _SHADING_ROWS / len(cover)
    small = cv2.resize(cover, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_LINEAR)
    view = shrink * view + np.outer((1, 1), (0, 0, (shrink - 1) / 2))
    for finger in outline.digits[1:]:  # fingers that touch still have a shadow between them
        draw(small, _seen(finger[3:-3], view), 1, 0)
    depth = cv2.distanceTransform((small > 127).astype(np.uint8), cv2.DIST_L2, 5) / np.float32(_span(view))
    reach, loss = (0.2, rng.uniform(0.45, 0.65)) if hand.dorsal else (0.09, rng.uniform(0.3, 0.55))
    rounding = 1 - np.float32(loss) * np.exp(depth / np.float32(-reach))
    marks = np.zeros_like(small)
    for joint in outline.joints:
        draw(marks, _seen(joint, view), 1, rng.uniform(0.02, 0.16))
    y, x = np.ogrid[: small.shape[0], : small.shape[1]]
    axis = _seen(rng.normal((0.1, 0.9), 0.3), view)
    falloff = rng.uniform(0.02, 0.12) * ((x - axis[0]) ** 2 + (y - axis[1]) ** 2) / _span(view) ** 2
    lamp = np.exp(0.07 * smooth_noise(rng, small.shape, 50)) / (1 + falloff.astype(np.float32))
    shading = cv2.GaussianBlur(rounding * lamp * (1 - marks / np.float32(255)), (3, 3), 0.6)
    return cv2.resize(shading, cover.shape[::-1])


def _skin(rng: np.random.Generator, anatomy: Anatomy, view: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """The share of light that comes back. Skin slides a little, and vessels widen and narrow."""
    absorbance = anatomy.joints + anatomy.creases * rng.uniform(0.6, 1.4)
    for layer in anatomy.depths:
        absorbance += layer * rng.uniform(0.8, 1.2)
    absorbance = (absorbance - absorbance.mean()) * skin.FADE
    y, x = np.indices(skin.SURFACE, np.float32)
    slid = [place + 0.8 * smooth_noise(rng, skin.SURFACE, 70) for place in (x, y)]
    returned = cv2.remap(np.exp(-absorbance), *slid, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    linear = view[:, :2] / skin.PIXELS_PER_SPAN
    to_frame = np.column_stack([linear, view[:, 2] - linear @ skin.ORIGIN])
    return cv2.warpAffine(returned, to_frame, size[::-1], borderValue=1)
