"""Tries a model on some of a door's stored frames: on each finger's owner, and on everyone else."""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from edge_vein.capture.images import from_jpeg
from edge_vein.capture.sensor import Sensor
from edge_vein.directory.documents import Credential
from edge_vein.errors import ImageError
from edge_vein.imaging.reasons import Unusable
from edge_vein.imaging.region import Region, find_region
from edge_vein.inference.backends import Describer
from edge_vein.inference.calibration import Calibration
from edge_vein.matching.encoder import describe
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE, score, threshold
from edge_vein.matching.template import Probe, Stack, as_enrolled
from edge_vein.storage.store import Store

_MOST_FINGERS, _MOST_FRAMES = 150, 3  # so that a trial takes no longer in a large store
_TURN_DEGREES, _SHIFT_SHARE = 2, 0.03  # of the copy that stands in for a second frame
_HIGHEST_RATE = 0.01  # that a door can be set to
_UNLUCKY = 30  # times the promised count. Chance gives that to one model in 30 at most, however tries depend.
_SPREADS = 4  # standard deviations


@dataclass(frozen=True)
class Finger:
    credential: Credential
    regions: list[Region]  # two or more
    copied: bool  # it has one frame, and the second region is from a moved copy of that


def some_fingers(credentials: Sequence[Credential], store: Store) -> list[Finger]:
    """The store is not locked while frames are read. A finger with no usable frame is left out."""
    fingers = []
    for credential in random.Random(0).sample(credentials, min(len(credentials), _MOST_FINGERS)):
        with store.transaction():
            frames = [capture.frame for capture in store.captures(credential.id)]
        assert credential.sensor
        usable = list(_usable(frames[:: -(-len(frames) // _MOST_FRAMES) or 1], credential.sensor))
        regions = [region for _, region in usable]
        if len(usable) == 1:
            with suppress(Unusable):
                regions.append(find_region(_moved(usable[0][0]), credential.sensor))
        if len(regions) > 1:
            fingers.append(Finger(credential, regions, copied=len(usable) == 1))
    return fingers


class ModelTrial:
    """Each frame is one try at its own finger's other frames, and one at each other person's fingers."""

    def __init__(self, fingers: Sequence[Finger], network: Describer) -> None:
        self._credentials = [finger.credential for finger in fingers]
        self._probes = [[describe(region, network) for region in finger.regions] for finger in fingers]
        self._frames = np.array([len(finger.regions) for finger in fingers], int)
        self._owners = np.repeat(np.arange(len(fingers)), self._frames)  # of each frame
        self._starts = np.cumsum(self._frames) - self._frames
        people = np.array([each.person for each in self._credentials])
        doubles = np.array([each.same_as or each.id for each in self._credentials])
        # (frame, finger): whether it is another person's, and not the same finger enrolled twice
        self._strangers = ((people[:, None] != people) & (doubles[:, None] != doubles))[self._owners]

    def owners_let_in(self, calibration: Calibration, least_score: float) -> list[np.ndarray]:
        """For each finger, which of its tries pass."""
        return [score(best, len(best) - 1, calibration) >= least_score for best in self._own_strengths]

    def broken_promise(self, calibration: Calibration, enrolled: int) -> tuple[str, str] | None:
        """If strangers pass more often than promised, the two credentials that are most alike."""
        if not self._strangers.any():
            return None
        scores = self._stranger_scores(calibration)
        rates = 10.0 ** -np.sort(scores[self._strangers])[::-1]
        promised, passed = len(rates) * rates, np.arange(1, len(rates) + 1)
        together = 2 * _MOST_FRAMES  # two fingers that are alike pass on all their tries at once
        allowed = np.minimum(
            _UNLUCKY * promised, promised + _SPREADS * np.sqrt(together * promised) + together
        )
        gets_in = scores.max() >= threshold(DEFAULT_FALSE_ACCEPT_RATE, enrolled)
        if not (gets_in or np.any((passed > allowed) & (rates <= _HIGHEST_RATE))):
            return None
        frame, finger = np.unravel_index(scores.argmax(), scores.shape)
        return self._credentials[self._owners[frame]].id, self._credentials[finger].id

    def leave_out_doubles(self, judge: "ModelTrial", calibration: Calibration) -> None:
        """Two people whom a trusted model surely takes for one finger are no strangers, noticed or not."""
        sure = threshold(DEFAULT_FALSE_ACCEPT_RATE, self.stranger_tries)
        same = np.logical_or.reduceat(judge._stranger_scores(calibration) >= sure, self._starts)
        self._strangers &= ~(same | same.T)[self._owners]

    @property
    def stranger_strengths(self) -> np.ndarray:
        return self._strengths[self._strangers[:, self._owners]]

    @property
    def stranger_tries(self) -> int:
        return int(self._strangers.sum())

    def _stranger_scores(self, calibration: Calibration) -> np.ndarray:
        """(frame, finger). It is -1 for those who are no strangers."""
        best = np.maximum.reduceat(self._strengths, self._starts, axis=1)
        return np.where(self._strangers, score(best, self._frames, calibration), -1)

    @cached_property
    def _own_strengths(self) -> list[np.ndarray]:
        found = []
        for probes in self._probes:
            stack = Stack([as_enrolled(each) for each in probes])
            strengths = np.array([Probe(each).strengths(stack) for each in probes])
            np.fill_diagonal(strengths, 0)
            found.append(strengths.max(axis=1))
        return found

    @cached_property
    def _strengths(self) -> np.ndarray:
        """(frame as a probe, frame as enrolled)"""
        probes = [probe for each in self._probes for probe in each]
        stack = Stack([as_enrolled(each) for each in probes])
        return np.array([Probe(each).strengths(stack) for each in probes])


def _usable(frames: Sequence[bytes], sensor: Sensor) -> Iterator[tuple[np.ndarray, Region]]:
    for frame in frames:
        with suppress(ImageError, Unusable):
            yield (grey := from_jpeg(frame)), find_region(grey, sensor)


def _moved(grey: np.ndarray) -> np.ndarray:
    """A little, as a careful second placement would be."""
    size = np.array(grey.shape[::-1])
    move = cv2.getRotationMatrix2D((size / 2).tolist(), _TURN_DEGREES, 1)
    move[:, 2] += _SHIFT_SHARE * size
    return cv2.warpAffine(grey, move, size.tolist(), borderMode=cv2.BORDER_REPLICATE)
