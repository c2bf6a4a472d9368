"""A set that is being collected: `001-left-index/1-01.png` is a volunteer's finger, session and placement.

Name order puts the first session first, so `evaluate` enrols from it and probes with the second.
"""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from pydantic import Field, ValidationError, field_validator

from edge_vein.capture.images import to_png
from edge_vein.capture.sensor import Sensor
from edge_vein.errors import VeinError
from edge_vein.settings import Settings, explain

WARNING = (
    "This folder holds pictures of people's veins, in the clear. They are biometric data: get each "
    "volunteer's consent, keep the folder private, and delete it when it has served."
)
MOST_PEOPLE, MOST_PLACEMENTS, MOST_SESSIONS = 999, 99, 9  # so that names sort in order
_PLAN, _SENSOR, _DRAFT = "collection.toml", "sensor.toml", ".draft"
_FINGERS = ("left-index", "left-middle", "right-index", "right-middle")
_HANDS = ("left-hand", "right-hand")


class Plan(Settings):
    """What each volunteer is asked for, in each session."""

    fingers: tuple[str, ...] = Field(min_length=1, max_length=10)
    placements: int = Field(default=6, ge=2, le=MOST_PLACEMENTS, strict=True)

    @field_validator("fingers")
    @classmethod
    def _fit_for_folders(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        labels = tuple("-".join(re.split(r"[\s_-]+", label.strip().lower())) for label in given)
        if len(set(labels)) < len(labels) or not all(re.fullmatch(r"\w[\w-]{0,39}", each) for each in labels):
            raise ValueError("Name each once, in letters and digits, as in 'left index,right index'")
        return labels


@dataclass(frozen=True)
class Turn:
    """One finger or hand, in one session."""

    person: int
    finger: str
    session: int


class Collection:
    def __init__(
        self, folder: Path, sensor: Sensor, fingers: Sequence[str] | None, placements: int | None
    ) -> None:
        """Of a new folder, or one that was begun. What is None stays as it was, or takes its default."""
        self._folder, self._sensor = folder, sensor
        asked = {key: value for key, value in (("fingers", fingers), ("placements", placements)) if value}
        begun = Plan.load(folder / _PLAN) if (folder / _PLAN).exists() else None
        usual = begun or Plan(fingers=_FINGERS if sensor.modality == "finger" else _HANDS)
        try:
            self.plan = Plan.model_validate(dict(usual) | asked)
        except ValidationError as error:
            raise VeinError(explain(error)) from None
        if not begun and any(path.name != _DRAFT for path in folder.glob("*")):
            raise VeinError(f"{folder} holds other files. Name a new or empty folder.")
        if self._pictured() and (self.plan, sensor) != (begun, first := Sensor.load(folder / _SENSOR)):
            raise VeinError(
                f"{folder} was begun with {usual.placements} placements of {', '.join(usual.fingers)}, and "
                f"{first}. Keep to that, or name a new folder."
            )

    def make_folder(self) -> None:
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        self._folder.chmod(0o700)
        if self._folder.stat().st_mode & 0o077:
            raise VeinError(f"{self._folder} cannot be made private. Use a disk with Linux's permissions.")
        fingers = json.dumps(self.plan.fingers, ensure_ascii=False)
        _write(self._folder / _PLAN, f"fingers = {fingers}\nplacements = {self.plan.placements}\n".encode())
        _write(self._folder / _SENSOR, self._sensor.as_toml().encode())
        _write(self._folder / "README.txt", f"{WARNING}\n".encode())

    def remaining(self, session: int, people: int, person: int | None) -> list[Turn]:
        """The first session goes on from its last picture. A later one is for those who came to the first."""
        if session > MOST_SESSIONS or max(people, person or 0) > MOST_PEOPLE:
            raise VeinError(f"A set holds at most {MOST_PEOPLE} volunteers and {MOST_SESSIONS} sessions.")
        persons = [person] if person else range(1, 1 + (people if session == 1 else MOST_PEOPLE))
        turns = [Turn(number, finger, session) for number in persons for finger in self.plan.fingers]
        if session > 1:
            turns = [turn for turn in turns if self.pictures(replace(turn, session=1))]
            if not turns:
                raise VeinError(f"{self._folder} has no first session{f' of {person:03}' if person else ''}.")
        elif not person:
            turns = turns[max((n for n, turn in enumerate(turns) if self.pictures(turn)), default=0) :]
        return [turn for turn in turns if len(self.pictures(turn)) < self.plan.placements]

    def pictures(self, turn: Turn) -> list[Path]:
        return sorted(self._home(turn).glob(f"{turn.session}-*.png"))

    def add(self, turn: Turn, frame: np.ndarray) -> None:
        """Into the first free place, since a bad picture may have been deleted by hand."""
        self._home(turn).mkdir(0o700, exist_ok=True)
        names = (f"{turn.session}-{number:02}.png" for number in range(1, MOST_PLACEMENTS + 1))
        path = next(path for name in names if not (path := self._home(turn) / name).exists())
        _write(path, to_png(frame))

    def discard(self, turn: Turn) -> None:
        for picture in self.pictures(turn):
            picture.unlink()
        with suppress(OSError):  # it has another session
            self._home(turn).rmdir()  # training refuses an empty one

    def summary(self) -> str:
        pictures = list(self._folder.glob("*/*.png"))
        homes = {picture.parent.name for picture in pictures}
        people = {home.split("-")[0] for home in homes}
        return f"Volunteers: {len(people)}. Fingers or hands: {len(homes)}. Pictures: {len(pictures)}."

    def _pictured(self) -> bool:
        return any(self._folder.glob("*/*.png"))

    def _home(self, turn: Turn) -> Path:
        return self._folder / f"{turn.person:03}-{turn.finger}"


def _write(path: Path, content: bytes) -> None:
    """Whole or not at all. A set's readers pass over a draft, since its name starts with a dot."""
    draft = path.with_name(_DRAFT)
    draft.touch(0o600)
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
