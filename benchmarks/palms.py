"""Prints the tables of docs/palms.md: python benchmarks/palms.py PALM_FRAMES [tuning|held-out|all]"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from tables import print_columns

from edge_vein.capture.dataset import Dataset, People
from edge_vein.capture.images import from_jpeg, read_grey, to_jpeg
from edge_vein.evaluation.rates import REFUSED, error_rates
from edge_vein.imaging.flatten import filled
from edge_vein.imaging.hand import cascade
from edge_vein.imaging.hand.gaps import Gaps
from edge_vein.imaging.hand.palm import find_gaps, square_behind
from edge_vein.imaging.hand.pose import Pose
from edge_vein.imaging.hand.silhouette import find_silhouette
from edge_vein.imaging.hand.valleys import trace_gaps
from edge_vein.imaging.reasons import Unusable
from edge_vein.imaging.region import REGION_SHAPES, Tissue, prepare
from edge_vein.inference.bundle import NETWORK, Bundle
from edge_vein.inference.network import Network
from edge_vein.matching.encoder import describe
from edge_vein.matching.template import Probe, Stack, Template

Finder = Callable[[np.ndarray], Gaps | None]
MOVED = 0.05  # of the square's side


def cascade_alone(grey: np.ndarray) -> Gaps | None:
    sighting = cascade.sight(grey, cascade.survey(grey).proposals)
    return sighting.gaps if sighting and sighting.readable else None


def outline_alone(grey: np.ndarray) -> Gaps | None:
    silhouette = find_silhouette(grey)
    return trace_gaps(grey, silhouette) if silhouette else None


FINDERS: dict[str, Finder] = {"Cascade": cascade_alone, "Outline": outline_alone, "Both (shipped)": find_gaps}


def square(finder: Finder, grey: np.ndarray) -> Pose | None:
    with suppress(Unusable):
        if gaps := finder(grey):
            return square_behind(gaps, grey)
    return None


def variants(rng: np.random.Generator, grey: np.ndarray) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Changed copies of a frame, each with its name and the affine map to it."""
    size, same = np.array(grey.shape[::-1]), np.eye(2, 3)

    def moved(angle: float, scale: float, canvas: np.ndarray, border: int) -> tuple[np.ndarray, np.ndarray]:
        affine = cv2.getRotationMatrix2D((size / 2).tolist(), angle, scale)
        affine[:, 2] += (canvas - size) / 2
        return cv2.warpAffine(grey, affine, canvas.tolist(), borderMode=border), affine

    wide, angles = np.full(2, int(np.hypot(*size))), rng.uniform(0, 360, 3)
    yield "Turned in its canvas", *moved(angles[0], 1, size, cv2.BORDER_CONSTANT)
    yield "Turned, black corners", *moved(angles[1], 1, wide, cv2.BORDER_CONSTANT)
    yield "Turned, replicated corners", *moved(angles[2], 1, wide, cv2.BORDER_REPLICATE)
    yield "Scaled by 0.75", *moved(0, 0.75, size, cv2.BORDER_REPLICATE)
    yield "Scaled by 1.25", *moved(0, 1.25, size, cv2.BORDER_REPLICATE)
    yield "Mirrored", grey[:, ::-1].copy(), np.array([[-1, 0, size[0] - 1], [0, 1, 0]])
    zoom = 400 / size.max()
    small = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    yield "JPEG of 400 px", from_jpeg(to_jpeg(small)), np.c_[zoom * np.eye(2), np.full(2, (zoom - 1) / 2)]
    yield "Dim and noisy", np.clip(grey / 4 + rng.normal(0, 2, grey.shape), 0, 255).astype(np.float32), same
    lit = grey + np.linspace(0, 0.8 * np.quantile(grey, 0.85), len(grey), dtype=np.float32)[:, None]
    yield "Stray light from one side", np.minimum(lit, 255), same


def drift(before: Pose | None, after: Pose | None, affine: np.ndarray) -> float:
    """How far the square's corners moved on the skin, as a share of its side. Infinite if it was lost."""
    if not (before and after):
        return np.inf
    expected = before.corners @ affine[:, :2].T + affine[:, 2]
    if np.linalg.det(affine[:, :2]) < 0:
        expected = expected[::-1]
    return float(np.linalg.norm(after.corners - expected, axis=1).mean() / after.side)


def template(grey: np.ndarray, pose: Pose | None, dataset: Dataset, network: Network) -> Template | None:
    if pose:
        size = REGION_SHAPES["palm"][0]
        inside = pose.sample(np.ones_like(grey), size) > 0.99
        with suppress(Unusable):
            tissue = Tissue(filled(pose.sample(grey, size), inside), inside, pose.places(size))
            return describe(prepare(tissue, dataset.sensor), network)
    return None


def pairs(dataset: Dataset, templates: list[Template | None]) -> tuple[np.ndarray, np.ndarray]:
    """Every probe's strength against every enrolment image, and which pairs are of one palm."""
    counts = [len(files) for files in dataset.identities.values()]
    owners = np.repeat(np.arange(len(counts)), counts)
    enrols = np.concatenate([np.arange(count) < count // 2 for count in counts])
    usable = np.array([found is not None for found in templates])
    stack = Stack([found for found, enrol in zip(templates, enrols, strict=True) if found and enrol])
    strengths = np.full((len(templates),) * 2, REFUSED)
    for row, found in enumerate(templates):
        if found and not enrols[row]:
            strengths[row, enrols & usable] = Probe(found).strengths(stack)
    return strengths[~enrols][:, enrols], owners[~enrols, None] == owners[enrols]


def measure(finder: Finder, dataset: Dataset, network: Network) -> dict[str, str]:
    rng, seconds, templates, found = np.random.default_rng(0), [], [], 0
    drifts: dict[str, list[float]] = {}
    for file in (file for files in dataset.identities.values() for file in files):
        grey, start = read_grey(file), time.process_time()
        pose = square(finder, grey)
        seconds.append(time.process_time() - start)
        found += pose is not None
        templates.append(template(grey, pose, dataset, network))
        for name, changed, affine in variants(rng, grey):
            drifts.setdefault(name, []).append(drift(pose, square(finder, changed), affine))
    strengths, same = pairs(dataset, templates)
    return {
        "Region found": f"{found} of {len(templates)}",
        "Pair EER": f"{error_rates(strengths[same], strengths[~same])['eer_percent']:.2f}%",
        "Median time": f"{1000 * np.median(seconds):.1f} ms",
        **{name: _summary(np.array(shares)) for name, shares in drifts.items()},
    }


def _summary(drifts: np.ndarray) -> str:
    """The median drift, and how many squares were lost or moved far."""
    median = f"{np.median(drifts):.1%}" if np.isfinite(np.median(drifts)) else "lost"
    return f"{median} ({np.sum(drifts > MOVED)})"


def main(folder: Path, people: People) -> None:
    cv2.setNumThreads(1)
    dataset, network = Dataset.open(folder, people), Network(Bundle.load().files[NETWORK])
    columns = {name: measure(finder, dataset, network) for name, finder in FINDERS.items()}
    print_columns(f"{dataset.name}, {people}", columns)


if __name__ == "__main__":
    main(Path(sys.argv[1]), cast(People, sys.argv[2] if len(sys.argv) > 2 else "all"))
