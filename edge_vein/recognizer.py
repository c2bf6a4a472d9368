"""Enrols people into a state folder, and recognises them."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count, islice
from os import PathLike
from pathlib import Path

import numpy as np

from edge_vein.capture.images import Image, read_grey
from edge_vein.capture.sensor import Sensor
from edge_vein.errors import EnrollmentError, ImageError, StoreBusy, VeinError
from edge_vein.imaging.reasons import Reason, Unusable
from edge_vein.imaging.region import REGION_SHAPES, Region, find_region
from edge_vein.inference.backends import Backend, open_backend
from edge_vein.matching.encoder import describe
from edge_vein.matching.gallery import BLOCK_SIZE, Block, Decision, Identity, Ranking, rank
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE
from edge_vein.matching.template import Template
from edge_vein.storage import names
from edge_vein.storage.records import pack_frame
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
        store = open_store(Path(state), sensor, model, None if key_file is None else Path(key_file))
        try:
            return cls(store, false_accept_rate, backend, Path(state) / "engines")
        except BaseException:
            store.close()
            raise

    def __init__(self, store: Store, false_accept_rate: float, backend: Backend, engines: Path) -> None:
        self.sensor = store.sensor
        self.calibration = store.bundle.manifest.calibration
        self.false_accept_rate = false_accept_rate
        self._store = store
        self._lock = threading.Lock()
        with store.transaction():
            self._blocks = store.blocks()
        self.network = open_backend(store.bundle, REGION_SHAPES[self.sensor.modality], backend, engines)

    def __enter__(self) -> "Recognizer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.network.close()
        with self._lock:
            self._store.close()

    def enroll(self, name: str, images: Iterable[Image] | Image, *, admin: bool = False) -> int:
        """Enrols one finger or hand from its usable images, and returns how many different ones it kept."""
        name = names.checked(name)
        templates, frames = zip(*self._usable_captures(images), strict=True)
        identity = Identity(name, templates, bool(admin))
        with self._changing() as blocks:
            if any(member.name == name for member in _members(blocks)):
                raise EnrollmentError(
                    f"{name} is already enrolled. Remove that identity first, or use another name."
                )
            number = next(n for n in count() if n not in blocks or len(blocks[n].members) < BLOCK_SIZE)
            self._store.add(identity, number, frames)
            self._refit(blocks, number, [*(blocks[number].members if number in blocks else ()), identity])
        return len(templates)

    def remove(self, name: str) -> None:
        name = names.canonical(name)
        with self._changing() as blocks:
            number = _block_of(name, blocks)
            self._store.remove(name)
            self._refit(blocks, number, [member for member in blocks[number].members if member.name != name])

    def identify(self, image: Image) -> Decision:
        try:
            return self._ranking(image).decide(self.false_accept_rate)
        except Unusable as unusable:
            return Decision(False, None, 0.0, unusable.reason)

    def verify(self, name: str, image: Image) -> Decision:
        name, blocks = names.canonical(name), self._current()
        _block_of(name, blocks)  # an unknown name is an error, whatever the image
        try:
            return (
                rank(self.encode(image), blocks.values(), self.calibration)
                .only(name)
                .decide(self.false_accept_rate)
            )
        except Unusable as unusable:
            return Decision(False, None, 0.0, unusable.reason)

    def scores(self, image: Image) -> dict[str, float]:
        try:
            ranking = self._ranking(image)
        except Unusable:
            return {}
        return dict(zip(ranking.names, ranking.scores.tolist(), strict=True))

    def identities(self) -> list[str]:
        return sorted(member.name for member in _members(self._current()))

    def administrators(self) -> list[str]:
        return sorted(member.name for member in _members(self._current()) if member.admin)

    def encode(self, image: Image) -> Template:
        """Raises Unusable, with the reason."""
        return self.describe(find_region(_read(image), self.sensor))

    def describe(self, region: Region) -> Template:
        return describe(region, self.network)

    def refresh(self) -> None:
        """Takes in other processes' changes, unless one is still being made. Never waits."""
        if self._lock.acquire(blocking=False):
            try:
                with suppress(StoreBusy), self._store.transaction(patient=False):
                    self._refreshed()
            finally:
                self._lock.release()

    def rank(self, template: Template) -> Ranking:
        """As of the last `refresh`, so that the door never waits for the store."""
        return rank(template, self._blocks.values(), self.calibration)

    def is_administrator(self, name: str | None) -> bool:
        """As of the last `refresh`."""
        return any(member.admin and member.name == name for member in _members(self._blocks))

    def _ranking(self, image: Image) -> Ranking:
        return rank(self.encode(image), self._current().values(), self.calibration)

    def _usable_captures(self, images: Iterable[Image] | Image) -> list[tuple[Template, bytes]]:
        given = list(islice(_each(images), MAX_ENROLMENT_IMAGES + 1))
        if not 0 < len(given) <= MAX_ENROLMENT_IMAGES:
            raise EnrollmentError(f"An enrolment takes 1 to {MAX_ENROLMENT_IMAGES} images.")
        captures, refusals = {}, []
        for number, image in enumerate(given, 1):
            try:
                grey = _read(image)
                template = self.describe(find_region(grey, self.sensor))
                captures[template.cells.tobytes()] = template, pack_frame(grey)  # a repeat adds nothing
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

    def _current(self) -> dict[int, Block]:
        with self._lock, self._store.transaction():
            return self._refreshed()

    @contextmanager
    def _changing(self) -> Iterator[dict[int, Block]]:
        """Yields a copy of the blocks to change, which takes effect only once the store has committed."""
        with self._lock:
            with self._store.transaction(writing=True):
                blocks = dict(self._refreshed())
                yield blocks
            self._blocks = blocks

    def _refreshed(self) -> dict[int, Block]:
        if self._store.changed_elsewhere():
            self._blocks = self._store.blocks()
        return self._blocks

    def _refit(self, blocks: dict[int, Block], number: int, members: list[Identity]) -> None:
        if members:
            blocks[number] = Block(members)
        else:
            del blocks[number]
        self._store.set_head(number, blocks.get(number))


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


def _members(blocks: dict[int, Block]) -> Iterator[Identity]:
    return (member for block in blocks.values() for member in block.members)


def _block_of(name: str, blocks: dict[int, Block]) -> int:
    for number, block in blocks.items():
        if any(member.name == name for member in block.members):
            return number
    raise VeinError(f"No one named {name!r} is enrolled.")
