"""The reference inputs and outputs that a bundle carries."""

from contextlib import suppress

import numpy as np

from edge_vein.capture.images import read_grey
from edge_vein.capture.sensor import Sensor
from edge_vein.errors import VeinError
from edge_vein.imaging.reasons import Unusable
from edge_vein.imaging.region import REGION_SHAPES, find_region
from edge_vein.inference.network import Network
from edge_vein.inference.reference import Reference
from edge_vein.synthesis.people import captures

_SEED = 2718


def make_references(network: Network) -> list[Reference]:
    """One for each region shape. Always synthetic, since a run's folders may hold real people."""
    flats = [_synthetic_flat(Sensor.model_validate({"modality": m, "framing": "roi"})) for m in REGION_SHAPES]
    return [Reference(flat, network.describe(flat)) for flat in flats]


def _synthetic_flat(sensor: Sensor) -> np.ndarray:
    for identity in range(20):
        with suppress(Unusable):
            flat = find_region(read_grey(captures(sensor, _SEED, identity, 1)[0]), sensor).flat
            return np.round(flat * 64) / 64  # few levels, so that the file compresses
    raise VeinError(f"No synthetic {sensor.modality} is usable as a reference input.")
