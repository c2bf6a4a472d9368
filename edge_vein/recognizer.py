"""Enrols people into a state folder, and recognises them."""

from collections.abc import Iterable
from contextlib import ExitStack, closing
from os import PathLike, fspath
from pathlib import Path

from edge_vein.access.decision import Decision
from edge_vein.capture.images import Image
from edge_vein.capture.sensor import Sensor
from edge_vein.directory.directory import Directory
from edge_vein.directory.documents import Person
from edge_vein.directory.enrolment import NewFinger, enrol
from edge_vein.directory.snapshot import Snapshot
from edge_vein.errors import NotFound, VeinError
from edge_vein.inference.backends import Backend
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE
from edge_vein.recognition.pipeline import Evidence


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
        key = None if key_file is None else Path(key_file)
        with ExitStack() as on_failure:
            directory = Directory.open(Path(state), key, sensor, model, create=True, backend=backend)
            recognizer = cls(on_failure.enter_context(closing(directory)), false_accept_rate)
            on_failure.pop_all()
        return recognizer

    def __init__(self, directory: Directory, false_accept_rate: float) -> None:
        self._directory, self.false_accept_rate = directory, false_accept_rate
        directory.catch_up()
        self.sensor, self.manifest = directory.sensor, directory.matcher.pipeline.manifest

    def __enter__(self) -> "Recognizer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._directory.close()

    def enroll(self, name: str, images: Iterable[Image] | Image, *, admin: bool = False) -> int:
        """Enrols one finger or hand from its usable images, and returns how many different ones it kept."""
        return enrol(
            self._directory, self._directory.changing, NewFinger(name, admin=bool(admin)), images
        ).kept

    def remove(self, name: str) -> None:
        """Erases that person, with every finger. A further finger's name removes that finger alone."""
        with self._directory.changing() as change:
            change.remove(change.before.find_existing(name))
        self._directory.catch_up()

    def identify(self, image: Image) -> Decision:
        return decision(*examine(self._directory, image, self.false_accept_rate))

    def verify(self, name: str, image: Image) -> Decision:
        return decision(*examine(self._directory, image, self.false_accept_rate, name))

    def scores(self, image: Image) -> dict[str, float]:
        """Matches everyone in full, where `identify` matches a shortlist."""
        snapshot, matcher = self._directory.current_with_matcher()
        scores = matcher.pipeline.scores(image, matcher.gallery, self.false_accept_rate)
        return {snapshot.name(id): score for id, score in scores.items()}

    def identities(self) -> list[str]:
        snapshot = self._directory.current()
        return _identities(snapshot, snapshot.people.values())

    def administrators(self) -> list[str]:
        snapshot = self._directory.current()
        return _identities(snapshot, snapshot.administrators())


def examine(
    directory: Directory, image: Image, false_accept_rate: float, name: str | None = None
) -> tuple[Evidence, Snapshot]:
    """Against everyone, or the finger of that name. An unknown name is an error, whatever the image."""
    (snapshot, matcher), among = directory.current_with_matcher(), None
    if name is not None:
        found = snapshot.find_existing(name)
        fingers = snapshot.fingers(found) if isinstance(found, Person) else [found]
        if not fingers:
            raise NotFound(f"No one named {name!r} is enrolled.")
        among = [fingers[0].id]
    return matcher.pipeline.examine(image, matcher.gallery, false_accept_rate, among), snapshot


def decision(evidence: Evidence, snapshot: Snapshot) -> Decision:
    identity = evidence.credential and snapshot.name(evidence.credential)
    return Decision(identity is not None, identity, evidence.score, evidence.reason)


def _identities(snapshot: Snapshot, people: Iterable[Person]) -> list[str]:
    return sorted(snapshot.name(finger.id) for person in people for finger in snapshot.fingers(person))
