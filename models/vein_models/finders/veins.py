"""The vein test: regions with veins and without, through the same light and the same cameras."""

from typing import NamedTuple

import cv2
import numpy as np
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from edge_vein.imaging.flatten import filled
from edge_vein.imaging.pattern import relief
from edge_vein.synthesis.anatomy import grow_finger, grow_palm
from edge_vein.synthesis.fields import log_uniform
from edge_vein.synthesis.hands.frames import Hand
from edge_vein.synthesis.strokes import branch, draw, soften, wander
from vein_models.finders import networks
from vein_models.finders.surroundings import Shape, field, gratings
from vein_models.finders.train import Example, Stage

_SHAPE = (80, 112)
_REGIONS_PER_SKIN = 30


class RegionScene(NamedTuple):
    relief: np.ndarray
    veined: bool


def region_scenes(count: int, seed: int) -> list[RegionScene]:
    rng, scenes = np.random.default_rng(seed), []
    for number in trange(count, desc="synthesize", disable=None):
        if number % _REGIONS_PER_SKIN == 0:
            grow = (grow_finger, grow_finger, grow_palm, lambda rng: Hand.random(rng, dorsal=True).skin)
            anatomy = grow[rng.integers(len(grow))](rng)
            skin = np.sum(anatomy.depths, axis=0) + rng.uniform(0, 1.5) * anatomy.creases
        zoom = log_uniform(rng, 0.45, 2.6)  # the camera's pixels for one of the region
        rows, columns = (round(side * zoom * log_uniform(rng, 0.75, 1.3)) for side in _SHAPE)
        veined, noise = rng.random() < 0.4, (rng.random() < 0.85) * log_uniform(rng, 0.2, 7)
        light = _lit(rng, (rows, columns))
        if veined:
            # Fainter veins than this are lost in the noise, and would teach the network to pass noise.
            faintest = max(0.0025, 0.42 * max(noise, 0.5) / zoom / np.median(light))
            light = light * np.exp(
                -log_uniform(rng, faintest, max(faintest, 0.2)) * _veins(rng, skin, light.shape)
            )
            if rng.random() < 0.3:
                light = light * np.exp(log_uniform(rng, 0.01, 0.15) * _creases(rng, light.shape))
        elif rng.random() < 0.5:
            light = _painted(rng, light)
        light = _obstructed(rng, light)
        scenes.append(RegionScene(_cut(rng, _photographed(rng, light, noise)).astype(np.float16), veined))
    return scenes


def _veins(rng: np.random.Generator, skin: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Of unit contrast. Deep or blurred veins are little more than mottling."""
    turn = cv2.getRotationMatrix2D(
        rng.uniform(40, 100, 2).tolist(), rng.choice([0, 90]) + rng.normal(0, 15), 1
    )
    turn *= log_uniform(rng, 0.55, 1.8)
    veins = cv2.warpAffine(skin, turn, _SHAPE[::-1], borderMode=cv2.BORDER_REFLECT)
    veins = cv2.GaussianBlur(veins, (0, 0), log_uniform(rng, 0.3, 3))
    if rng.random() < 0.2:  # a few crisp veins, as on the back of a hand
        lines = np.zeros(_SHAPE, np.uint8)
        for _ in range(rng.integers(3, 7)):
            start = rng.uniform((-20, 0), (40, _SHAPE[0]))
            branch(rng, lines, start, rng.normal(0, 0.25), rng.uniform(70, 160), rng.uniform(1.5, 4))
        veins = soften(lines, log_uniform(rng, 0.6, 2))
    veins -= cv2.GaussianBlur(veins, (0, 0), 8)
    mottling = field(rng, _SHAPE, rng.uniform(7, 26), rng.uniform(10, 36))
    veins = veins / veins.std() + log_uniform(rng, 0.03, 3) * mottling
    veins *= np.exp(rng.uniform(0, 0.5) * field(rng, _SHAPE, 2, 3))
    return cv2.resize(veins / veins.std(), shape[::-1])


def _creases(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Fine lines that sweep and cross, of unit contrast. On a palm they can outweigh the veins."""
    lines = np.zeros(_SHAPE, np.uint8)
    for _ in range(rng.integers(1, 4)):
        headings = rng.uniform(0, np.pi) + rng.uniform(0.1, 0.6) * field(rng, _SHAPE, 1.5)
        for row, column in rng.integers(_SHAPE, size=(rng.integers(15, 70), 2)):
            path = wander(rng, (0, 0), headings[row, column], log_uniform(rng, 6, 70), 0.1)
            draw(lines, path - path.mean(0) + (column, row), 1, rng.uniform(0.2, 1))
    valleys = soften(lines, rng.uniform(0.3, 0.9))
    creases = rng.uniform(0, 1) * np.roll(valleys, 1, (0, 1)) - valleys
    return cv2.resize((creases - creases.mean()) / creases.std(), shape[::-1])


def _lit(rng: np.random.Generator, shape: Shape) -> np.ndarray:
    """Something smooth: flat, sloping or round, perhaps with a finger's joints."""
    y, x = (np.indices(shape, np.float32) + 0.5) / np.array(shape, np.float32)[:, None, None] * 2 - 1
    rim = np.abs(y + rng.normal(0, 0.04) + rng.normal(0, 0.03) * x) ** rng.uniform(2, 10)
    shadings = (
        rng.uniform(0, 0.35) * field(rng, shape, rng.uniform(1, 2.5), rng.uniform(1, 4)),
        rng.normal(0, 0.4) * x + rng.normal(0, 0.3) * y,
        rng.normal(-0.1, 0.6) * rim,
        rng.normal(0, 0.4)
        * np.hypot(x - rng.normal(0, 0.2), y - rng.normal(0, 0.2)) ** rng.choice([1, 2, 4]),
        rng.uniform(0, 0.2) * field(rng, shape, 0, rng.uniform(4, 14)),
    )
    shading = sum(each for each in shadings if rng.random() < 0.45)
    return rng.uniform(30, 200) * np.exp(np.clip(shading + 0 * x, -2.5, 1))


def _painted(rng: np.random.Generator, light: np.ndarray) -> np.ndarray:
    """With gratings or coarse grain."""
    shape = len(light), len(light[0])
    if rng.random() < 0.8:
        wave = gratings(rng, shape, 0.3) + (rng.random() < 0.5) * gratings(rng, shape, 0.3)
        return light * (1 + log_uniform(rng, 0.02, 0.6) * wave)
    return light * (1 + log_uniform(rng, 0.02, 0.6) * rng.standard_normal(shape, np.float32))


def _obstructed(rng: np.random.Generator, light: np.ndarray) -> np.ndarray:
    """Now and then with dust, or the edge of a housing."""
    shape = light.shape
    for _ in range(rng.integers(20) * (rng.random() < 0.12)):
        speck = cv2.circle(
            np.zeros(shape, np.float32), rng.integers(shape[::-1]), int(rng.integers(3)), 1, -1
        )
        light = light * (1 - rng.uniform(0, 0.4) * cv2.blur(speck, (3, 3)))
    for _ in range(rng.integers(1, 3) * (rng.random() < 0.22)):
        centre, axes = (
            rng.normal(0.5, rng.uniform(0, 0.3), 2) * shape[::-1],
            rng.uniform(0.4, 1.4, 2) * shape[::-1],
        )
        box = centre.tolist(), axes.tolist(), rng.choice([0, rng.uniform(0, 180)])
        patch = cv2.ellipse(np.zeros(shape, np.float32), box, 1, cv2.FILLED)
        patch = cv2.GaussianBlur(patch, (0, 0), log_uniform(rng, 0.3, 4))
        light = light * (1 - rng.uniform(0.2, 0.95) * (patch if rng.random() < 0.3 else 1 - patch))
    return light


def _photographed(rng: np.random.Generator, light: np.ndarray, noise: float) -> np.ndarray:
    pixels = np.clip(light + noise * rng.standard_normal(light.shape, np.float32), 0, 255).astype(np.uint8)
    if rng.random() < 0.5:
        _, jpeg = cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(70, 98))))
        pixels = cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)
    return pixels.astype(np.float32)


def _cut(rng: np.random.Generator, frame: np.ndarray) -> np.ndarray:
    """As a finder would: shrunk, perhaps unrolled, and perhaps partly off the skin."""
    pixels, inside = cv2.resize(frame, _SHAPE[::-1], interpolation=cv2.INTER_AREA), np.ones(_SHAPE, bool)
    y, x = np.indices(_SHAPE, np.float32)
    if rng.random() < 0.45:
        across = np.sin(2.2 * (y / _SHAPE[0] - 0.5)) * (0.52 + 0.02 * field(rng, _SHAPE, 1, 3))
        smooth = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.3, 0.9))
        pixels = cv2.remap(
            smooth, x, (across + 0.5) * _SHAPE[0], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )
    if rng.random() < 0.35:
        inside = x + rng.choice([0, 15]) * field(rng, _SHAPE, 2) > rng.uniform(0, 50)
    return relief(filled(pixels, inside), inside)


def _region(rng: np.random.Generator, scene: RegionScene) -> Example:
    return np.flip(scene.relief, tuple(np.flatnonzero(rng.random(2) < 0.5))), np.array([scene.veined])


def _loss(given: Tensor, wanted: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(given.float(), wanted)


VEINS = {
    "veins": Stage(region_scenes, 60_000, networks.veins, _region, _loss, steps=16000, scaled=np.asarray)
}
