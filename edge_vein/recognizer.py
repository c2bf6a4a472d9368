"""Enrols people into a state folder, and recognises them."""

from collections.abc import Collection, Iterable
from itertools import islice
from os import PathLike, fspath
from pathlib import Path

import numpy as np

from edge_vein.capture.images import Image, read_grey
from edge_vein.capture.sensor import Sensor
from edge_vein.errors import EnrollmentError, ImageError, VeinError
from edge_vein.imaging.reasons import Reason, Unusable
from edge_vein.imaging.region import REGION_SHAPES, Region, Tissue, cut_tissue, find_region, prepare
from edge_vein.inference.backends import Backend, open_backend
from edge_vein.matching.block import Identity
from edge_vein.matching.encoder import describe, describe_to_enrol
from edge_vein.matching.gallery import Decision, Ranking, rank
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE
from edge_vein.matching.template import Template, load_loops
from edge_vein.people import names
from edge_vein.storage.records import pack_frame
from edge_vein.storage.register import Register
from edge_vein.storage.roll import Roll
from edge_vein.storage.state import open_store
from edge_vein.storage.store import Store

MAX_ENROLMENT_IMAGES = 1000
MAX_CAPTURES = 32


class Recognizer:
    """Threads may share one, and several processes may open one state folder."""

    @classmethod
    def open(
        cls,
        state: str | PathLike[str],
        sensor: Sensor | None = None,
        model: str | PathLike[str] | None = None,
        false_accept_rate: float = DEFAULT_FALSE_ACCEPT_RATE,
        key_file: str | PathLike[str] | None = None,
        backend: Backend = "onnxruntime",
    ) -> "Recognizer":
        """`false_accept_rate` is per attempt by a stranger, against everyone enrolled."""
        if not 0 < false_accept_rate < 1:
            raise VeinError(f"false_accept_rate is {false_accept_rate}. It must lie between 0 and 1.")
        if not fspath(state):
            raise VeinError("The state folder's path is empty.")
        store = open_store(Path(state), sensor, model, None if key_file is None else Path(key_file))
        try:
            return cls(store, false_accept_rate, backend, Path(state) / "engines")
        except BaseException:
            store.close()
            raise

    def __init__(self, store: Store, false_accept_rate: float, backend: Backend, engines: Path) -> None:
        self.sensor = store.sensor
        self.manifest = store.bundle.manifest
        self.calibration = self.manifest.calibration_for(self.sensor.modality)
        self.false_accept_rate = false_accept_rate
        self.register = Register(store)
        self.network = open_backend(store.bundle, REGION_SHAPES[self.sensor.modality], backend, engines)

    def __enter__(self) -> "Recognizer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.network.close()
        self.register.close()

    def enroll(self, name: str, images: Iterable[Image] | Image, *, admin: bool = False) -> int:
        """Enrols one finger or hand from its usable images, and returns how many different ones it kept."""
        name = names.checked(name)
        templates, frames = zip(*self._usable_captures(images), strict=True)
        with self.register.changing() as change:
            change.add_finger(Identity(name, templates, bool(admin)), frames)
        load_loops(templates[0])
        return len(templates)

    def remove(self, name: str) -> None:
        with self.register.changing() as change:
            change.remove_finger(names.canonical(name))

    def identify(self, image: Image) -> Decision:
        try:
            return self._ranking(image, self.register.current()).decide(self.false_accept_rate)
        except Unusable as unusable:
            return Decision(False, None, 0.0, unusable.reason)

    def verify(self, name: str, image: Image) -> Decision:
        name, roll = names.canonical(name), self.register.current()
        roll.block_of(name)  # an unknown name is an error, whatever the image
        try:
            return self._ranking(image, roll, {name}).only(name).decide(self.false_accept_rate)
        except Unusable as unusable:
            return Decision(False, None, 0.0, unusable.reason)

    def scores(self, image: Image) -> dict[str, float]:
        """Matches everyone in full, where `identify` matches a shortlist."""
        roll = self.register.current()
        try:
            ranking = self._ranking(image, roll, roll.places)
        except Unusable:
            return {}
        return dict(zip(ranking.names, ranking.scores.tolist(), strict=True))

    def identities(self) -> list[str]:
        return sorted(self.register.current().places)

    def administrators(self) -> list[str]:
        return sorted(member.name for member in self.register.current().identities() if member.admin)

    def encode(self, image: Image) -> Template:
        """Raises Unusable, with the reason."""
        return self.describe(find_region(_read(image), self.sensor))

    def describe(self, region: Region) -> Template:
        return describe(region, self.network)

    def refresh(self) -> None:
        """Takes in other processes' changes, unless one is still being made. Never waits."""
        self.register.refresh()

    def probe_region(self, tissue: Tissue, grey: np.ndarray) -> Region:
        """Without the sensor's own marks, as of the last `refresh`. Raises Unusable, with the reason."""
        return prepare(self.register.roll.marks.removed(tissue, grey), self.sensor)

    def rank(self, template: Template) -> Ranking:
        """As of the last `refresh`, so that the door never waits for the store."""
        return rank(template, self.register.roll.blocks.values(), self.calibration)

    def is_administrator(self, name: str | None) -> bool:
        """As of the last `refresh`."""
        owner = self.register.roll.owner(name)
        return bool(owner and owner.admin)

    def _ranking(self, image: Image, roll: Roll, among: Collection[str] | None = None) -> Ranking:
        grey = _read(image)
        region = prepare(roll.marks.removed(cut_tissue(grey, self.sensor), grey), self.sensor)
        return rank(self.describe(region), roll.blocks.values(), self.calibration, among)

    def _usable_captures(self, images: Iterable[Image] | Image) -> list[tuple[Template, bytes]]:
        given = list(islice(_each(images), MAX_ENROLMENT_IMAGES + 1))
        check_image_count(len(given))
        captures, refusals = {}, []
        for number, image in enumerate(given, 1):
            try:
                grey = _read(image)
                template = describe_to_enrol(find_region(grey, self.sensor), self.network)
                # Keyed by content, so that a repeat adds nothing.
                captures[template.cells.tobytes()] = template, pack_frame(grey, self.sensor)
            except Unusable as unusable:
                refusals.append(
                    f"{f'image {number}' if isinstance(image, np.ndarray) else image}: {unusable}"
                )
            except OSError as error:
                refusals.append(f"{image}: {error.strerror}")
            if len(captures) == MAX_CAPTURES:
                break
        if not captures:
            raise EnrollmentError(f"No image is usable ({'; '.join(refusals)}).")
        return list(captures.values())


def check_image_count(count: int) -> None:
    if not 0 < count <= MAX_ENROLMENT_IMAGES:
        raise EnrollmentError(f"An enrolment takes 1 to {MAX_ENROLMENT_IMAGES} images.")


def _read(image: Image) -> np.ndarray:
    try:
        return read_grey(image)
    except ImageError as error:
        raise Unusable(Reason.UNREADABLE) from error


def _each(images: Iterable[Image] | Image) -> Iterable[Image]:
    """A path or one image's array must not be taken apart as if it were a list."""
    if isinstance(images, np.ndarray):
        return [images] if images.ndim < 3 or images.shape[2] <= 4 else images
    return [images] if isinstance(images, str | PathLike) else images
