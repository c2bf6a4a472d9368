"""The outline networks: their examples and losses."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edge_vein.imaging.hand.windows import landmarks
from edge_vein.imaging.outline import CELL, SHAPE
from vein_models.finders.finger_scenes import FingerScene, finger_scenes
from vein_models.finders.hand_scenes import HandScene, hand_scenes
from vein_models.finders.networks import OutlineNetwork
from vein_models.finders.surroundings import recorded
from vein_models.finders.train import Example, Stage

_CELLS = SHAPE[0] // CELL, SHAPE[1] // CELL


def _flipped(rng: np.random.Generator) -> tuple[int, ...]:
    return tuple(np.flatnonzero(rng.random(2) < 0.5))


def _finger(rng: np.random.Generator, scene: FingerScene) -> Example:
    axes = _flipped(rng)
    # A frame that is shrunk to this size mostly keeps less noise than one grey level.
    pixels = recorded(rng, scene.light.astype(np.float32), noisiest=5 if rng.random() < 0.35 else 0.6)
    pixels = pixels.round() if rng.random() < 0.3 else pixels
    return np.flip(pixels, axes), np.flip(scene.skin, axes).ravel() / np.float32(255)


def _hand(rng: np.random.Generator, scene: HandScene) -> Example:
    """The skin, then the landmarks in cells, and whether there are any."""
    axes = _flipped(rng)
    pixels, skin = (
        np.flip(cv2.resize(each, SHAPE[::-1], interpolation=cv2.INTER_AREA), axes)
        for each in (scene.pixels, scene.skin)
    )
    shares = (landmarks(scene.gaps) + 0.5) / scene.skin.shape[::-1] if scene.gaps else np.full((2, 2), -1.0)
    in_view = np.abs(shares[0] - 0.5).max() < 0.55
    places = np.where([1 in axes, 0 in axes], 1 - shares, shares) * _CELLS[::-1] - 0.5
    return pixels, np.concatenate([skin.ravel() / 255, places.ravel(), [in_view]], dtype=np.float32)


def _skin_loss(given: list[Tensor], wanted: Tensor) -> Tensor:
    logits = given[0].float().flatten(1)
    return functional.binary_cross_entropy_with_logits(logits, wanted[:, : logits.shape[1]])


def _hand_loss(given: list[Tensor], wanted: Tensor) -> Tensor:
    """Each cell near the square's centre votes for both landmarks, and so does their weighted mean."""
    votes, places, in_view = given[1].float().flatten(2), wanted[:, -5:-1, None], wanted[:, -1]
    cells = torch.from_numpy(np.tile(np.indices(_CELLS)[::-1].reshape(2, -1), (2, 1))).to(votes)
    size = (places[:, :2] - places[:, 2:]).norm(dim=1).clamp(min=0.8)
    near = (-((cells[:2] - places[:, :2]) ** 2).sum(1) / (0.7 * size**2)).softmax(1)
    voted, weights = cells + votes[:, 1:], votes[:, 0].softmax(1)
    each = ((voted - places).abs().sum(1) * near).sum(1)
    together = ((voted * weights[:, None]).sum(2, keepdim=True) - places).abs().sum((1, 2))
    choosing = functional.kl_div(votes[:, 0].log_softmax(1), near, reduction="none").sum(1)
    posing = (each + together) / size[:, 0] + 0.3 * choosing
    return _skin_loss(given, wanted) + 0.06 * (posing * in_view).mean()


OUTLINES = {
    "finger": Stage(finger_scenes, 50_000, OutlineNetwork, _finger, _skin_loss, steps=16000),
    "hand": Stage(hand_scenes, 20_000, lambda: OutlineNetwork(votes=5), _hand, _hand_loss, steps=14000),
}
