"""From a frame to evidence. The API, the door, enrolment and `evaluate` all come this way."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge_vein.capture.images import Image, from_jpeg, read_grey
from edge_vein.capture.sensor import Sensor
from edge_vein.errors import ImageError
from edge_vein.imaging.reasons import Reason, Unusable
from edge_vein.imaging.region import REGION_SHAPES, Region, find_region
from edge_vein.inference.backends import Backend, open_backend
from edge_vein.inference.bundle import NETWORK, Bundle
from edge_vein.matching.encoder import describe, describe_to_enrol
from edge_vein.matching.template import Template, load_loops
from edge_vein.recognition.gallery import Gallery
from edge_vein.recognition.ranking import rank
from edge_vein.synthesis.people import captures

_ENCODING = 1  # rises whenever a frame would give another template


@dataclass(frozen=True)
class Sample:
    """A frame, and what was read from it."""

    grey: np.ndarray
    region: Region
    template: Template


@dataclass(frozen=True)
class Evidence:
    reason: Reason
    score: float = 0.0
    matches: tuple[str, ...] = ()  # every credential that passes. An old store may hold one finger twice.
    sample: Sample | None = None  # None if the frame was unusable

    @property
    def credential(self) -> str | None:
        return self.matches[0] if self.matches else None


class Pipeline:
    def __init__(
        self, sensor: Sensor, bundle: Bundle, backend: Backend = "onnxruntime", engines: Path = Path()
    ) -> None:
        """`engines` is the folder in which TensorRT's are kept."""
        self.sensor, self.manifest = sensor, bundle.manifest
        self.calibration = self.manifest.calibration_for(sensor.modality)
        self.network = open_backend(bundle, REGION_SHAPES[sensor.modality], backend, engines)
        # Templates and heads that were made under another stamp must be made again.
        self.stamp = f"{_ENCODING} {sensor} {self.manifest.sha256[NETWORK]}"

    def close(self) -> None:
        self.network.close()

    def examine(
        self, image: Image, gallery: Gallery, false_accept_rate: float, among: Collection[str] | None = None
    ) -> Evidence:
        """With `among`, only those credentials are tried, and they alone share the rate."""
        try:
            return self.judge(self.sample(image), gallery, false_accept_rate, among)
        except Unusable as unusable:
            return Evidence(unusable.reason)

    def sample(self, image: Image, region: Region | None = None) -> Sample:
        """Raises Unusable, with the reason. `region` is the image's, if it has been found already."""
        try:
            grey = image if region and isinstance(image, np.ndarray) else read_grey(image)
        except ImageError as error:
            raise Unusable(Reason.UNREADABLE) from error
        region = region or find_region(grey, self.sensor)
        return Sample(grey, region, describe(region, self.network))

    def judge(
        self, sample: Sample, gallery: Gallery, false_accept_rate: float, among: Collection[str] | None = None
    ) -> Evidence:
        ranking = rank(sample.template, gallery, self.calibration, among)
        if passing := ranking.passing(false_accept_rate):
            return Evidence(Reason.MATCH, next(iter(passing.values())), tuple(passing), sample)
        return Evidence(Reason.NO_MATCH, float(ranking.scores.max(initial=0)), sample=sample)

    def scores(self, image: Image, gallery: Gallery) -> dict[str, float]:
        """Matches everyone in full, where `examine` matches a shortlist. Empty for an unusable image."""
        try:
            ranking = rank(self.sample(image).template, gallery, self.calibration, gallery.block_of)
        except Unusable:
            return {}
        return dict(zip(ranking.ids, ranking.scores.tolist(), strict=True))

    def template_of(self, kept_frame: bytes) -> Template | None:
        """None if the frame is no longer usable. Threads may call this side by side."""
        try:
            return describe_to_enrol(find_region(from_jpeg(kept_frame), self.sensor), self.network)
        except (ImageError, Unusable):
            return None

    def warm_up(self) -> None:
        """Compiles or loads every loop now, not while someone waits."""
        with suppress(Unusable):
            load_loops(self.sample(captures(self.sensor, 0, 0, 1)[0]).template)
