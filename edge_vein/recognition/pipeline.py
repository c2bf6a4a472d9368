"""From a frame to evidence. The API, the door, enrolment and `evaluate` all come this way."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from edge_vein.capture.images import Image, from_jpeg, read_grey
from edge_vein.capture.sensor import Sensor
from edge_vein.errors import ImageError
from edge_vein.imaging.imprint import Overlay
from edge_vein.imaging.reasons import Reason, Unusable
from edge_vein.imaging.region import REGION_SHAPES, prepare
from edge_vein.inference.backends import Backend, Describer, open_backend
from edge_vein.inference.bundle import MATCHER, NETWORK, Bundle, Calibration
from edge_vein.matching.score import score, threshold
from edge_vein.matching.template import load_loops
from edge_vein.recognition.gallery import Gallery, Member
from edge_vein.recognition.liveness import Liveness
from edge_vein.recognition.ranking import rank
from edge_vein.recognition.sample import Origin, Reference, Sample, read_sample
from edge_vein.recognition.window import Window, plainly_marks, strength_of_marks
from edge_vein.synthesis.people import captures

_ENCODING = 5  # rises whenever a frame would give another reference, as it does with new finder networks


@dataclass(frozen=True)
class Evidence:
    reason: Reason
    score: float = 0.0
    matches: tuple[str, ...] = ()  # every credential that passes. An old store may hold one finger twice.
    sample: Sample | None = None  # None if the frame could not be scored
    scores: dict[str, float] = field(default_factory=dict)  # of each credential that was matched in full

    @property
    def credential(self) -> str | None:
        return self.matches[0] if self.matches else None


class Pipeline:
    def __init__(self, sensor: Sensor, network: Describer, calibration: Calibration) -> None:
        self.sensor, self.network, self.calibration = sensor, network, calibration
        self.window, self.liveness = Window(sensor), Liveness(sensor)

    def close(self) -> None:
        self.network.close()

    def examine(
        self, image: Image, gallery: Gallery, false_accept_rate: float, among: Collection[str] | None = None
    ) -> Evidence:
        """One presentation. With `among`, only those credentials are tried, and they alone share the rate."""
        try:
            evidence = self.judge(self.sample(image), gallery, false_accept_rate, among)
        except Unusable as unusable:
            return Evidence(unusable.reason)
        self.learn(evidence)
        return evidence

    def sample(self, image: Image) -> Sample:
        """Raises Unusable, with the reason."""
        try:
            grey = read_grey(image)
        except ImageError as error:
            raise Unusable(Reason.UNREADABLE) from error
        return read_sample(grey, self.sensor, self.network)

    def judge(
        self, sample: Sample, gallery: Gallery, false_accept_rate: float, among: Collection[str] | None = None
    ) -> Evidence:
        evidence = self.match(sample, gallery, false_accept_rate, among)
        if evidence.credential is None:
            if evidence.reason is Reason.DIRTY_WINDOW:
                return evidence
            reason = Reason.NO_MATCH if sample.region.has_veins else Reason.NO_VEINS
            return replace(evidence, reason=sample.region.tissue.advice or reason)
        owner = gallery.member(evidence.credential)
        if objection := self.liveness.objection(sample.material, gallery, owner):
            return replace(evidence, reason=objection, matches=())
        # Mottling is excused only once others have shown that it lies on the window.
        if self.liveness.mottled(sample.material, owner) and not self.window.witnesses(sample):
            return replace(evidence, reason=Reason.DIRTY_WINDOW, matches=())
        return evidence

    def match(
        self, sample: Sample, gallery: Gallery, false_accept_rate: float, among: Collection[str] | None = None
    ) -> Evidence:
        """By the veins alone. If that fails and the window has marks, it tries again without them."""
        evidence = self._match_once(sample, gallery, false_accept_rate, among)
        if not evidence.matches and self.sensor.sees_whole_hand and self.sensor.modality == "dorsal":
            # A fist's outline does not always say which end is the wrist.
            region = prepare(sample.region.tissue.reversed(), self.sensor)
            turned = read_sample(sample.grey, self.sensor, self.network, region)
            if (second := self._match_once(turned, gallery, false_accept_rate, among)).matches:
                return replace(second, sample=sample)
        if evidence.matches or not (witnesses := self.window.witnesses(sample)):
            return evidence
        with suppress(Unusable):
            clean = read_sample(self.window.wiped(sample, witnesses), self.sensor, self.network)
            if (
                second := self._match_once(replace(clean, wiped=True), gallery, false_accept_rate, among)
            ).matches:
                return replace(second, sample=sample)
        return replace(evidence, reason=Reason.DIRTY_WINDOW) if self.window.plain(witnesses) else evidence

    def learn(self, evidence: Evidence) -> None:
        """Once for each presentation, with its outcome."""
        if evidence.sample:
            self.window.learn(evidence.sample, marked=evidence.reason is Reason.DIRTY_WINDOW)
            if evidence.credential:
                self.liveness.learn(evidence.credential, evidence.sample.material)

    def scores(self, image: Image, gallery: Gallery, false_accept_rate: float) -> dict[str, float]:
        """Matches everyone in full, where `examine` matches a shortlist. Empty for an unusable image."""
        try:
            evidence = self.judge(self.sample(image), gallery, false_accept_rate, gallery.block_of)
        except Unusable:
            return {}
        return {} if evidence.reason is Reason.NO_VEINS else evidence.scores

    def reference_of(
        self, kept_frame: bytes, origin: Origin, taken_by: Sensor | None = None
    ) -> Reference | None:
        """None if the frame is no longer usable. Threads may call this side by side."""
        try:
            return read_sample(from_jpeg(kept_frame), taken_by or self.sensor, self.network).reference(origin)
        except (ImageError, Unusable):
            return None

    def warm_up(self) -> None:
        """Compiles or loads every loop and network now, not while someone waits."""
        with suppress(Unusable):
            sample = self.sample(captures(self.sensor, 0, 0, 1)[0])
            load_loops(sample.template)
            self.judge(sample, Gallery(), 1)

    def _match_once(
        self, sample: Sample, gallery: Gallery, false_accept_rate: float, among: Collection[str] | None
    ) -> Evidence:
        ranking = rank(sample.template, gallery, self.calibration, among)
        least = threshold(false_accept_rate, ranking.candidates)
        scores = dict(zip(ranking.ids, ranking.scores.tolist(), strict=True))
        passing = ranking.passing(false_accept_rate)
        if matches := tuple(
            id
            for id in passing
            if self._rests_on_veins(sample, gallery.member(id), ranking.strengths[id], least)
        ):
            return Evidence(Reason.MATCH, scores[matches[0]], matches, sample, scores)
        scores |= dict.fromkeys(passing, 0.0)
        imprints = (each.imprint for id in passing for each in gallery.member(id).references)
        plain = any(plainly_marks(Overlay(sample.region.tissue, each)) for each in imprints)
        return Evidence(
            Reason.DIRTY_WINDOW if plain else Reason.NO_MATCH,
            max(scores.values(), default=0.0),
            (),
            sample,
            scores,
        )

    def _rests_on_veins(
        self, sample: Sample, member: Member, strengths: np.ndarray, least_score: float
    ) -> bool:
        """Whether some capture still matches, less all that marks on the window could have added."""
        for best in np.argsort(-strengths[: len(member.references)]):
            marks = strength_of_marks(
                Overlay(sample.region.tissue, member.references[best].imprint), sample.wiped
            )
            if score(np.maximum(strengths[best] - marks, 0), len(strengths), self.calibration) >= least_score:
                return True
        return False


class BundlePipeline(Pipeline):
    def __init__(
        self, sensor: Sensor, bundle: Bundle, backend: Backend = "onnxruntime", engines: Path = Path()
    ) -> None:
        """`engines` is the folder in which TensorRT's are kept."""
        self.manifest = bundle.manifest
        network = open_backend(bundle, REGION_SHAPES[sensor.modality], backend, engines)
        super().__init__(sensor, network, self.manifest.calibration_for(sensor.modality))
        # References and heads that were made under another stamp must be made again.
        self.stamp = f"{_ENCODING} {MATCHER} {sensor} {self.manifest.sha256[NETWORK]}"
