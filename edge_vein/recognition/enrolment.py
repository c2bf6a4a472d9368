"""Chooses what to keep of the images given for one finger or hand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from os import PathLike
from typing import NamedTuple

import cv2
import numpy as np

from edge_vein.capture.images import MIN_SIDE, Image, to_jpeg
from edge_vein.capture.sensor import Sensor
from edge_vein.errors import EnrollmentError
from edge_vein.imaging.reasons import Reason, Unusable
from edge_vein.inference.bundle import Bundle
from edge_vein.matching.encoder import describe
from edge_vein.matching.grid import Grid
from edge_vein.matching.score import score, threshold
from edge_vein.matching.template import Probe, Stack, Template, as_enrolled
from edge_vein.recognition.gallery import Gallery
from edge_vein.recognition.parameters import ODD_IMAGE_RATE
from edge_vein.recognition.pipeline import BundlePipeline, Pipeline
from edge_vein.recognition.ranking import rank
from edge_vein.recognition.sample import Reference, Sample

MAX_ENROLMENT_IMAGES = 1000
MAX_CAPTURES = 32
# A little more than the region finders read. A hand's square is a small part of its frame.
_KEPT_SIDE, _KEPT_SIDE_FOR_HANDS = 400, 832


@dataclass(frozen=True)
class Capture:
    reference: Reference
    frame: bytes  # a JPEG, from which `Pipeline.reference_of` can make the reference again


@dataclass(frozen=True)
class Enrolment:
    captures: list[Capture]
    left_out: list[str]  # each names an image, and says why
    already_enrolled: list[str]  # the credentials that are this same finger


class _Candidate(NamedTuple):
    name: str
    capture: Capture
    probe: Template
    matches: tuple[str, ...]


def choose_captures(
    pipeline: Pipeline, images: Iterable[Image | Sample] | Image, gallery: Gallery, false_accept_rate: float
) -> Enrolment:
    """Raises EnrollmentError unless most of the usable images are of one finger."""
    given = list(islice(_each(images), MAX_ENROLMENT_IMAGES + 1))
    check_image_count(len(given))
    usable, left_out = _usable(pipeline, given, gallery, false_accept_rate / min(len(given), MAX_CAPTURES))
    if not usable:
        raise EnrollmentError(f"No image is usable ({'; '.join(left_out)}).")
    grids = pipeline if isinstance(usable[0].capture.reference.template, Grid) else _shipped(pipeline.sensor)
    group, part = _largest_group(grids, [each.probe for each in usable]), pipeline.sensor.part
    if 2 * len(group) <= len(usable):
        raise EnrollmentError(f"The images do not show one {part}. Use the same {part} throughout.")
    odd, kept = [each for i, each in enumerate(usable) if i not in group], [usable[i] for i in group]
    return Enrolment(
        [each.capture for each in kept],
        left_out + [f"{each.name}: not the same {part} as the rest" for each in odd],
        list(dict.fromkeys(id for each in kept for id in each.matches)),
    )


def same_fingers(
    pipeline: Pipeline, references: Sequence[Reference], gallery: Gallery, false_accept_rate: float
) -> list[str]:
    """The credentials that these captures match. A member of the gallery finds itself too."""
    rankings = (rank(each.template, gallery, pipeline.calibration) for each in references)
    rate = false_accept_rate / len(references)
    return list(dict.fromkeys(id for ranking in rankings for id in ranking.passing(rate)))


def check_image_count(count: int) -> None:
    if not 0 < count <= MAX_ENROLMENT_IMAGES:
        raise EnrollmentError(f"An enrolment takes 1 to {MAX_ENROLMENT_IMAGES} images.")


def kept_frame(grey: np.ndarray, sensor: Sensor) -> bytes:
    shrink = min(1, (_KEPT_SIDE_FOR_HANDS if sensor.sees_whole_hand else _KEPT_SIDE) / max(grey.shape))
    rows, columns = (max(MIN_SIDE, round(side * shrink)) for side in grey.shape)
    return to_jpeg(cv2.resize(grey, (columns, rows), interpolation=cv2.INTER_AREA))


def _usable(
    pipeline: Pipeline, images: Sequence[Image | Sample], gallery: Gallery, false_accept_rate: float
) -> tuple[list[_Candidate], list[str]]:
    usable, refusals = {}, []
    for number, image in enumerate(images, 1):
        name = str(image) if isinstance(image, str | PathLike) else f"image {number}"
        try:
            sample = image if isinstance(image, Sample) else pipeline.sample(image)
            if not sample.region.has_veins:
                raise Unusable(Reason.NO_VEINS)
            if objection := pipeline.liveness.objection(sample.material, gallery):
                raise Unusable(objection)
            capture = Capture(sample.reference(), kept_frame(sample.grey, pipeline.sensor))
            matches = pipeline.match(sample, gallery, false_accept_rate).matches
            # Keyed by content, so that a repeat adds nothing.
            usable[capture.frame] = _Candidate(name, capture, _grid_of(sample, pipeline.sensor), matches)
            pipeline.window.learn(sample)
        except Unusable as unusable:
            refusals.append(f"{name}: {unusable}")
        except OSError as error:
            refusals.append(f"{name}: {error.strerror}")
        if len(usable) == MAX_CAPTURES:
            break
    return list(usable.values()), refusals


def _grid_of(sample: Sample, sensor: Sensor) -> Template:
    """A vector cannot follow a finger that rolls, so the shipped model compares the images."""
    return (
        sample.template
        if isinstance(sample.template, Grid)
        else describe(sample.region, _shipped(sensor).network)
    )


@cache
def _shipped(sensor: Sensor) -> Pipeline:
    return BundlePipeline(sensor, Bundle.load())


def _largest_group(pipeline: Pipeline, probes: Sequence[Template]) -> list[int]:
    """A finger rolled one way may not match itself rolled the other, so a chain of matches is enough."""
    stack = Stack([as_enrolled(probe) for probe in probes])
    scores = score(np.array([Probe(probe).strengths(stack) for probe in probes]), 1, pipeline.calibration)
    alike = (np.maximum(scores, scores.T) >= threshold(ODD_IMAGE_RATE, len(probes) - 1)) | np.eye(
        len(probes), dtype=bool
    )
    linked = np.linalg.matrix_power(alike, len(probes))
    return np.flatnonzero(linked[linked.sum(1).argmax()]).tolist()


def _each(images: Iterable[Image | Sample] | Image) -> Iterable[Image | Sample]:
    """A path or one image's array must not be taken apart as if it were a list."""
    if isinstance(images, np.ndarray):
        return [images] if images.ndim < 3 or images.shape[2] <= 4 else images
    return [images] if isinstance(images, bytes | str | PathLike) else images
