"""What looks at the frames in the door's place, while the sensor is tuned or a set is collected."""

from typing import Protocol

import numpy as np

from edge_vein.directory.operations.sensor_loan import Purpose, Sighting
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE
from edge_vein.recognition.gallery import Gallery
from edge_vein.recognition.pipeline import Pipeline
from edge_vein.terminal.exposure import Exposure
from edge_vein.terminal.meter import Meter
from edge_vein.terminal.reader import Reader


class Onlooker(Protocol):
    exposure: Exposure

    def see(self, frame: np.ndarray) -> Sighting | None: ...


def onlooker(purpose: Purpose, pipeline: Pipeline, *, live: bool) -> Onlooker:
    return _Tuner(pipeline) if purpose == "tuning" else _Collector(pipeline, live)


class _Tuner:
    def __init__(self, pipeline: Pipeline) -> None:
        self._meter = Meter(pipeline.sensor)
        self.exposure = self._meter.exposure

    def see(self, frame: np.ndarray) -> Sighting:
        self._meter.see(frame)
        return Sighting(self._meter.frame)


class _Collector:
    """The door's own reader with no one enrolled, so a set holds the frames that the door would have used."""

    def __init__(self, pipeline: Pipeline, live: bool) -> None:
        self._reader = Reader(pipeline, Gallery, DEFAULT_FALSE_ACCEPT_RATE, live=live)
        self.exposure = self._reader.exposure

    def see(self, frame: np.ndarray) -> Sighting | None:
        if not (self._reader.is_new(frame) and (evidence := self._reader.see(frame))):
            return None
        return Sighting(evidence.sample.grey) if evidence.sample else Sighting(None, str(evidence.reason))
