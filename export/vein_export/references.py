"""The inputs of the reference outputs that a bundle carries."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from edge_vein.capture.images import read_grey
from edge_vein.capture.sensor import Modality, Sensor
from edge_vein.errors import VeinError
from edge_vein.imaging.reasons import Unusable
from edge_vein.imaging.region import find_region
from edge_vein.inference.inputs import input_of
from edge_vein.inference.network import Input
from edge_vein.synthesis.people import captures

_SEED = 2718


def reference_inputs(reads: Input, modalities: Iterable[Modality]) -> list[np.ndarray]:
    """Always synthetic, since the sets of training and calibration may hold real people."""
    return [_synthetic(Sensor(modality=each, framing="roi"), reads) for each in modalities]


def _synthetic(sensor: Sensor, reads: Input) -> np.ndarray:
    for identity in range(20):
        with suppress(Unusable):
            picture = input_of(find_region(read_grey(captures(sensor, _SEED, identity, 1)[0]), sensor), reads)
            return np.round(picture * 64) / 64  # few levels, so that the file compresses
    raise VeinError(f"No synthetic {sensor.modality} is usable as a reference input.")
