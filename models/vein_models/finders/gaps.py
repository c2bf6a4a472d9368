"""The gap networks: their losses, and windows about as far off as the network before leaves them."""

import numpy as np
from torch import Tensor
from torch.nn import functional

from edge_vein.imaging.hand import windows
from edge_vein.imaging.hand.gaps import Gaps
from edge_vein.imaging.hand.pose import Pose
from edge_vein.synthesis.strokes import draw, soften
from vein_models.finders import networks
from vein_models.finders.hand_scenes import HandScene, hand_scenes
from vein_models.finders.train import Example, Stage


def _hand(rng: np.random.Generator, scene: HandScene) -> Example | None:
    gaps = scene.gaps
    if gaps is None or rng.random() < 0.1:
        return _no_hand(rng, scene)
    if scene.fist or not _in_view(scene, gaps):
        return None
    error = rng.uniform(0.2, 1.3)
    window = _disturbed(rng, windows.on_hand(gaps), shift=0.06 * error, turn=0.25 * error, zoom=0.16 * error)
    verdict = windows.CLOSED if scene.closed else windows.OPEN
    places = windows.to_window(window, gaps.points) * windows.HAND_SPANS
    return window.sample(scene.pixels, windows.HAND_PIXELS), np.append(places, verdict)


def _no_hand(rng: np.random.Generator, scene: HandScene) -> Example | None:
    """Anywhere but on the gaps, facing the fingers. The rest of a hand is the likeliest mistake."""
    gaps = scene.gaps
    start = windows.on_hand(gaps) if gaps else _anywhere(rng, scene, 0.55)
    window = _disturbed(rng, start, shift=0.35 if gaps else 0, turn=2, zoom=0.35)
    if gaps:
        near = np.linalg.norm(window.centre - gaps.middle) < 0.7 * gaps.span
        if near and window.towards_fingers @ gaps.towards_fingers > 0.4:
            return None
    return window.sample(scene.pixels, windows.HAND_PIXELS), np.append(np.zeros(6), windows.NO_HAND)


def _hand_loss(given: Tensor, wanted: Tensor) -> Tensor:
    given, verdicts = given.float(), wanted[:, 6].long()
    errors = functional.smooth_l1_loss(given[:, :6], wanted[:, :6], reduction="none", beta=0.02).sum(1)
    return (errors * (verdicts != windows.NO_HAND)).mean() + 0.3 * functional.cross_entropy(
        given[:, 6:], verdicts
    )


def _gap(rng: np.random.Generator, scene: HandScene) -> Example | None:
    gaps, which = scene.gaps, rng.integers(3)
    if gaps is None:
        window = _disturbed(rng, _anywhere(rng, scene, 0.15), shift=0, turn=2, zoom=0.3)
        return window.sample(scene.pixels, windows.GAP_PIXELS), np.zeros(3)
    exact = windows.on_gaps(gaps)[which]
    shift = 0.7 if rng.random() < 0.2 else rng.uniform(0.02, 0.13)
    window = _disturbed(rng, exact, shift, turn=0.15, zoom=0.12)
    places = windows.to_window(window, gaps.points)
    nearest = np.abs(places).max(1).argmin()
    shown = scene.shown[nearest] and np.abs(places[nearest]).max() < 0.33
    pixels = _veined(
        rng, window.sample(scene.pixels, windows.GAP_PIXELS), (places[nearest] + 0.5) * windows.GAP_PIXELS
    )
    return pixels, np.append(places[nearest] * windows.GAP_SPANS, shown)


def _veined(rng: np.random.Generator, pixels: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """A dark vein or crease that runs into a gap makes it look deeper."""
    lines = np.zeros(pixels.shape, np.uint8)
    for _ in range(rng.integers(4)):
        start = floor + rng.normal(0, 4, 2)
        path = start + np.cumsum([(0, 0), *rng.normal((5, 0), 8, (3, 2))], axis=0)
        draw(lines, path, rng.uniform(1, 4), rng.uniform(0.3, 1))
    return pixels * np.exp(-rng.uniform(0.1, 0.9) * soften(lines, rng.uniform(0.6, 1.6)))


def _gap_loss(given: Tensor, wanted: Tensor) -> Tensor:
    given = given.float()
    errors = functional.smooth_l1_loss(given[:, :2], wanted[:, :2], reduction="none", beta=0.005)
    showing = functional.binary_cross_entropy_with_logits(given[:, 2], wanted[:, 2])
    return 10 * (errors * wanted[:, 2:]).mean() + 0.3 * showing


def _anywhere(rng: np.random.Generator, scene: HandScene, share: float) -> Pose:
    size = np.array(scene.pixels.shape[::-1])
    return Pose(size * rng.uniform(0.1, 0.9, 2), np.array([1, 0]), share * size.min())


def _disturbed(rng: np.random.Generator, window: Pose, shift: float, turn: float, zoom: float) -> Pose:
    angle = np.arctan2(*window.towards_fingers[::-1]) + rng.normal(0, turn)
    centre = window.centre + rng.normal(0, shift * window.side, 2)
    return Pose(centre, np.array([np.cos(angle), np.sin(angle)]), window.side * np.exp(rng.normal(0, zoom)))


def _in_view(scene: HandScene, gaps: Gaps) -> bool:
    """One gap may be cut off: the networks must not take the thumb's web for it."""
    return bool(np.all((gaps.middle > 0) & (gaps.middle < scene.pixels.shape[::-1])))


GAPS = {
    "locate": Stage(hand_scenes, 20_000, networks.locate, _hand, _hand_loss, steps=20000),
    "refine": Stage(hand_scenes, 20_000, networks.refine, _gap, _gap_loss, steps=20000),
}
