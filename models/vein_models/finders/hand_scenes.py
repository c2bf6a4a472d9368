"""Synthetic frames of hands, with far more variety of hand, sensor and clutter than a set has."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from tqdm import trange

from edge_vein.imaging.hand.gaps import Gaps
from edge_vein.synthesis.fields import log_uniform
from edge_vein.synthesis.hands.frames import Frame, Hand, Placement, photograph
from edge_vein.synthesis.hands.shape import Build
from vein_models.finders.surroundings import background, field, recorded, texture

_FRAMES_PER_SKIN = 40  # skin is slow to grow, and says little about the outline
_SHAPES = ((240, 320), (240, 320), (300, 400), (288, 288), (240, 384), (216, 384))


@dataclass(frozen=True)
class HandScene:
    pixels: np.ndarray
    skin: np.ndarray  # 255 on the hand and its bare arm
    gaps: Gaps | None = None  # None with no hand. A fist's are the valleys between its knuckles.
    shown: tuple[bool, ...] = (False, False, False)  # which gaps' floors can be seen
    closed: bool = False
    fist: bool = False


def hand_scenes(count: int, seed: int) -> list[HandScene]:
    rng, scenes = np.random.default_rng(seed), []
    for number in trange(count, desc="synthesize", disable=None):
        if number % _FRAMES_PER_SKIN == 0:
            hand = _fainter(rng, Hand.random(rng, dorsal=rng.random() < 0.4))
        scenes.append(_through_a_lens(rng, _scene(rng, hand)))
    return scenes


def _fainter(rng: np.random.Generator, hand: Hand) -> Hand:
    """Most sensors show veins more faintly than the generator does."""
    depths = tuple(layer * rng.uniform(0.1, 1.1) for layer in hand.skin.depths)
    return replace(hand, skin=replace(hand.skin, depths=depths))


def _scene(rng: np.random.Generator, hand: Hand) -> HandScene:
    shape, hand = _SHAPES[rng.integers(len(_SHAPES))], _varied(rng, hand)
    placement = _placement(rng)
    # Drawn small, where it is quick.
    behind = cv2.resize(background(rng, (shape[0] // 2, shape[1] // 2), placement.brightness), shape[::-1])
    if rng.random() < 0.1:
        return HandScene(texture(rng, shape) if rng.random() < 0.3 else behind, np.zeros(shape, np.uint8))
    frame = photograph(rng, hand, placement, behind)
    angle = np.radians(placement.angle)
    gaps = Gaps.facing(frame.gaps, -np.array([np.sin(angle), np.cos(angle)]))
    pixels, closed = _relit(rng, frame, gaps.span), hand.fist or placement.spread < 0.1
    if closed and rng.random() < 0.4:  # flat light shows no line between fingers that touch
        reach = np.ones((int(rng.uniform(0.05, 0.2) * gaps.span) | 1,) * 2, np.uint8)
        pixels = np.where(frame.cover > 127, cv2.morphologyEx(pixels, cv2.MORPH_CLOSE, reach), pixels)
    return HandScene(pixels, frame.cover, gaps, (not closed,) * 3, closed, hand.fist)


def _varied(rng: np.random.Generator, hand: Hand) -> Hand:
    build, fist = Build.random(rng), rng.random() < (0.55 if hand.dorsal else 0.04)
    build = replace(
        build,
        corners=build.corners + rng.normal(0, 0.015, build.corners.shape),
        lengths=build.lengths * rng.uniform(0.6, 1.25),
        slimness=build.slimness * rng.uniform(0.9, 1.12),
        web=rng.uniform(0.015, 0.1),
        splay=tuple(rng.normal(0, rng.uniform(0, 6), 4)),
        wrist=build.wrist * rng.uniform(0.9, 1.2),
        thumb=build.thumb * rng.uniform(0.3 if fist else 0.7, 1.1),
    )
    rounded, mirrored, ring = (rng.random(3) < (0.5, 0.5, 0.2)).tolist()
    return replace(hand, build=build, dorsal=rounded, fist=fist, mirrored=mirrored, ring=ring)


def _placement(rng: np.random.Generator) -> Placement:
    astray = 0.3 if rng.random() < 0.15 else 0.09
    upright = 90 * rng.integers(4) + rng.normal(0, 15)
    return Placement(
        angle=rng.uniform(0, 360) if rng.random() < 0.6 else upright,
        distance=log_uniform(rng, 0.5, 1.5) if rng.random() < 0.82 else log_uniform(rng, 0.38, 4),
        offset=(rng.normal(0, astray), rng.normal(0, astray)),
        spread=rng.uniform(0, 0.1) if rng.random() < 0.14 else rng.uniform(0.2, 1.3),
        brightness=rng.uniform(55, 250),
        sleeve=rng.random() < 0.4,
    )


def _relit(rng: np.random.Generator, frame: Frame, span: float) -> np.ndarray:
    """A near lamp leaves the rim dark, and a hand glows on what is behind it or shades it."""
    light, cover = frame.pixels.astype(np.float32), frame.cover / np.float32(255)
    width = int(span * rng.uniform(0.1, 0.5)) | 1
    soft = cv2.blur(cv2.blur(cover, (width, width)), (width, width))
    if rng.random() < 0.4:
        light *= 1 - rng.uniform(-0.8, 1.5) * cover * np.minimum(1 - soft, 0.6)
    if rng.random() < 0.4:
        moved = np.roll(soft, np.round(rng.normal(0, 0.05 * span, 2)).astype(int), (0, 1))
        light *= 1 + rng.uniform(-0.5, 0.5) * moved * (1 - cover)
    return light


def _through_a_lens(rng: np.random.Generator, scene: HandScene) -> HandScene:
    """A tilt, a turn that leaves corners to fill, uneven light and blur."""
    rows, columns = scene.pixels.shape
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360) if rng.random() < 0.12 else 0, 1)[:, :2]
    linear, middle = turn @ (np.eye(2) + rng.normal(0, 0.065, (2, 2))), np.array([columns, rows]) / 2
    warp = np.c_[linear, middle - linear @ middle]
    border = cv2.BORDER_REPLICATE if rng.random() < 0.8 else cv2.BORDER_CONSTANT
    light, skin = (
        cv2.warpAffine(picture, warp, (columns, rows), None, cv2.INTER_LINEAR, border, corners)
        for picture, corners in (
            (scene.pixels.astype(np.float32), 255 * (rng.random() < 0.2)),
            (scene.skin, 0),
        )
    )
    light *= np.exp(rng.uniform(0, 0.25) * field(rng, light.shape, rng.uniform(2, 7)))
    light = cv2.GaussianBlur(light, (0, 0), log_uniform(rng, 0.3, 1.6))
    scene = replace(scene, pixels=(recorded(rng, light) + 0.5).astype(np.uint8), skin=skin)
    if scene.gaps is None:
        return scene
    gaps = Gaps(scene.gaps.points @ linear.T + warp[:, 2])
    margin = 0.05 * gaps.span
    in_frame = np.all((gaps.points > margin) & (gaps.points < 2 * middle - margin), 1)
    return replace(scene, gaps=gaps, shown=tuple(np.logical_and(scene.shown, in_frame)))
