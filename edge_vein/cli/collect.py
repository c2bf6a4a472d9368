"""Guides volunteers through their fingers and placements, and saves a set for `evaluate` and `vein-train`."""

import os
import select
import shlex
from argparse import Namespace
from contextlib import closing, suppress

import numpy as np

from edge_vein.capture.collection import WARNING, Collection, Turn
from edge_vein.cli.borrowing import Look, SensorAccess
from edge_vein.imaging.reasons import Unusable
from edge_vein.inference.bundle import Bundle
from edge_vein.recognition.gallery import Gallery, Member
from edge_vein.recognition.pipeline import BundlePipeline, Pipeline

_KEYS = "Type r to redo a finger, s to skip it or q to stop, and press Enter."
_SURELY_THE_SAME = 1e-6  # a false-accept rate so low that next to no stranger is kept out of the set


def collect(arguments: Namespace) -> None:
    access, fingers = SensorAccess(arguments.config), arguments.fingers and arguments.fingers.split(",")
    collection = Collection(arguments.folder, access.sensor, fingers, arguments.placements)
    turns = collection.remaining(arguments.session, arguments.people, arguments.person)
    collection.make_folder()
    _say(f"{WARNING}\nThe sensor has {access.sensor}.")
    try:
        if turns:
            with closing(BundlePipeline(access.sensor, Bundle.load())) as pipeline:
                pipeline.warm_up()
                with access.borrowed("collection", pipeline) as look:
                    _say("The door reads no one until this ends. " * access.through_daemon + _KEYS)
                    _Guide(collection, pipeline, look).lead(turns)
        else:
            _say("Nothing is left to collect. For more, raise --people or --session.")
    finally:
        _say(collection.summary())
    _say(f"Run the same command to go on, or: edge-vein evaluate {shlex.quote(str(arguments.folder))}")


class _Guide:
    def __init__(self, collection: Collection, pipeline: Pipeline, look: Look) -> None:
        self._collection, self._pipeline, self._look = collection, pipeline, look
        self._keyboard = _Keyboard()

    def lead(self, turns: list[Turn]) -> None:
        at = 0
        while at < len(turns):
            key = self._take_turn(turns[at], turns[at - 1] if at else None)
            if key == "q":
                return
            if key != "r":
                at += 1
                continue
            if at and not self._collection.pictures(turns[at]):  # a slip is often noticed one finger late
                at -= 1
            self._collection.discard(turns[at])

    def _take_turn(self, turn: Turn, before: Turn | None) -> str:
        """Returns the key that ended it early, if one did."""
        name, needed = turn.finger.replace("-", " "), self._collection.plan.placements
        while (placed := len(self._collection.pictures(turn))) < needed:
            action = "lift it, and place it again" if placed else "place it"
            _say(f"Volunteer {turn.person:03}, {name}, {placed + 1} of {needed}: {action}.")
            frame = None
            while frame is None:
                if key := self._keyboard.key():
                    return key
                frame, advice = self._look() or (None, "")
                if advice:
                    _say(f"  Not saved: {advice}.")
            if not placed and before and self._is_of(before, frame):
                _say(
                    f"  Not saved: that is still the {before.finger.replace('-', ' ')} of {before.person:03}."
                )
            else:
                self._collection.add(turn, frame)
        return ""

    def _is_of(self, turn: Turn, frame: np.ndarray) -> bool:
        """One placement too many would put a finger under the next one's label."""
        references = []
        for picture in self._collection.pictures(turn)[-3:]:
            with suppress(Unusable):
                references.append(self._pipeline.sample(picture).reference())
        gallery = Gallery.of([Member("before", references)] if references else [])
        return bool(self._pipeline.examine(frame, gallery, _SURELY_THE_SAME).matches)


class _Keyboard:
    """Never waits: the sensor needs watching, and one person may be both volunteer and guide."""

    def __init__(self) -> None:
        self._typed, self._open = b"", True

    def key(self) -> str:
        with suppress(OSError):  # no standard input at all
            if self._open and select.select([0], [], [], 0)[0]:
                more = os.read(0, 4096)
                self._typed, self._open = self._typed + more, bool(more)
        if b"\n" not in self._typed:
            return ""
        line, self._typed = self._typed.split(b"\n", 1)
        word = line.decode(errors="replace").strip().lower()
        if word in ("r", "redo", "s", "skip", "q", "quit"):
            return word[0]
        if word:
            _say(_KEYS)
        return ""


def _say(text: str) -> None:
    print(text, flush=True)
