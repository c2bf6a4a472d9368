"""Chooses what to keep of the images given for one finger or hand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from os import PathLike

import cv2
import numpy as np

from edge_vein.capture.images import Image, to_jpeg
from edge_vein.capture.sensor import Sensor
from edge_vein.errors import EnrollmentError
from edge_vein.imaging.reasons import Unusable
from edge_vein.matching.score import score, threshold
from edge_vein.matching.template import Probe, Stack, Template, as_enrolled
from edge_vein.recognition.gallery import Gallery
from edge_vein.recognition.pipeline import Pipeline, Sample
from edge_vein.recognition.ranking import rank

MAX_ENROLMENT_IMAGES = 1000
MAX_CAPTURES = 32
_ODD_IMAGE_RATE = 1e-3  # the most that another finger's image has of passing for one of the rest
# A little more than the region finders read. A hand's square is a small part of its frame.
_KEPT_SIDE, _KEPT_SIDE_FOR_HANDS = 400, 832


@dataclass(frozen=True)
class Capture:
    template: Template
    frame: bytes  # a JPEG, from which `Pipeline.template_of` can make the template again


@dataclass(frozen=True)
class Enrolment:
    captures: list[Capture]
    left_out: list[str]  # each names an image, and says why
    already_enrolled: list[str]  # the credentials that are this same finger


def choose_captures(
    pipeline: Pipeline, images: Iterable[Image | Sample] | Image, gallery: Gallery, false_accept_rate: float
) -> Enrolment:
    """Raises EnrollmentError unless most of the usable images are of one finger."""
    usable, left_out = _usable(pipeline, images)
    if not usable:
        raise EnrollmentError(f"No image is usable ({'; '.join(left_out)}).")
    names, probes, frames = zip(*usable, strict=True)
    kept, part = _largest_group(pipeline, probes), pipeline.sensor.part
    if 2 * len(kept) <= len(usable):
        raise EnrollmentError(f"The images do not show one {part}. Use the same {part} throughout.")
    left_out += [f"{name}: not the same {part} as the rest" for i, name in enumerate(names) if i not in kept]
    return Enrolment(
        [Capture(as_enrolled(probes[i]), frames[i]) for i in kept],
        left_out,
        same_fingers(pipeline, [probes[i] for i in kept], gallery, false_accept_rate),
    )


def same_fingers(
    pipeline: Pipeline, templates: Sequence[Template], gallery: Gallery, false_accept_rate: float
) -> list[str]:
    """The credentials that these templates would get in as. A member of the gallery finds itself too."""
    rankings = (rank(template, gallery, pipeline.calibration) for template in templates)
    rate = false_accept_rate / len(templates)
    return list(dict.fromkeys(id for ranking in rankings for id in ranking.passing(rate)))


def check_image_count(count: int) -> None:
    if not 0 < count <= MAX_ENROLMENT_IMAGES:
        raise EnrollmentError(f"An enrolment takes 1 to {MAX_ENROLMENT_IMAGES} images.")


def kept_frame(grey: np.ndarray, sensor: Sensor) -> bytes:
    shrink = min(1, (_KEPT_SIDE_FOR_HANDS if sensor.sees_whole_hand else _KEPT_SIDE) / max(grey.shape))
    rows, columns = (max(1, round(side * shrink)) for side in grey.shape)
    return to_jpeg(cv2.resize(grey, (columns, rows), interpolation=cv2.INTER_AREA))


def _usable(
    pipeline: Pipeline, images: Iterable[Image | Sample] | Image
) -> tuple[list[tuple[str, Template, bytes]], list[str]]:
    given = list(islice(_each(images), MAX_ENROLMENT_IMAGES + 1))
    check_image_count(len(given))
    usable, refusals = {}, []
    for number, image in enumerate(given, 1):
        name = str(image) if isinstance(image, str | PathLike) else f"image {number}"
        try:
            sample = image if isinstance(image, Sample) else pipeline.sample(image)
            frame = kept_frame(sample.grey, pipeline.sensor)
            usable[frame] = name, sample.template, frame  # keyed by content, so that a repeat adds nothing
        except Unusable as unusable:
            refusals.append(f"{name}: {unusable}")
        except OSError as error:
            refusals.append(f"{name}: {error.strerror}")
        if len(usable) == MAX_CAPTURES:
            break
    return list(usable.values()), refusals


def _largest_group(pipeline: Pipeline, probes: Sequence[Template]) -> list[int]:
    """A finger rolled one way may not match itself rolled the other, so a chain of matches is enough."""
    stack = Stack([as_enrolled(probe) for probe in probes])
    scores = score(np.array([Probe(probe).strengths(stack) for probe in probes]), 1, pipeline.calibration)
    alike = (np.maximum(scores, scores.T) >= threshold(_ODD_IMAGE_RATE, len(probes) - 1)) | np.eye(
        len(probes), dtype=bool
    )
    linked = np.linalg.matrix_power(alike, len(probes))
    return np.flatnonzero(linked[linked.sum(1).argmax()]).tolist()


def _each(images: Iterable[Image | Sample] | Image) -> Iterable[Image | Sample]:
    """A path or one image's array must not be taken apart as if it were a list."""
    if isinstance(images, np.ndarray):
        return [images] if images.ndim < 3 or images.shape[2] <= 4 else images
    return [images] if isinstance(images, bytes | str | PathLike) else images
