"""Regions to train on, cut by the runtime's own preprocessing."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from edge_vein.capture.dataset import Dataset
from edge_vein.capture.images import read_grey
from edge_vein.capture.sensor import Sensor
from edge_vein.errors import VeinError
from edge_vein.imaging.reasons import Unusable
from edge_vein.imaging.region import Region, check_supported, find_region

_KEPT_BACK_SHARE = 0.2
_MOST_KEPT_BACK = 150
_FEWEST_IDENTITIES = 4


def split(folder: Path) -> tuple[Dataset, Dataset]:
    """Identities to train on, and the last few, kept back for export to check and calibrate with."""
    dataset = Dataset.open(folder)
    check_supported(dataset.sensor)
    identities = list(dataset.identities.items())
    if len(identities) < _FEWEST_IDENTITIES:
        raise VeinError(
            f"{folder} has {len(identities)} identities. Training needs {_FEWEST_IDENTITIES} or more."
        )
    kept_back = min(_MOST_KEPT_BACK, max(2, int(_KEPT_BACK_SHARE * len(identities))))
    return (
        replace(dataset, identities=dict(identities[:-kept_back])),
        replace(dataset, identities=dict(identities[-kept_back:])),
    )


def usable_regions(files: Iterable[Path], sensor: Sensor) -> Iterator[Region]:
    for file in files:
        with suppress(Unusable):
            yield find_region(read_grey(file), sensor)
