"""Regions to train on, cut by the runtime's own preprocessing."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice, zip_longest
from pathlib import Path

import numpy as np
from tqdm import tqdm

from edge_vein.capture.dataset import Dataset
from edge_vein.capture.images import SUFFIXES, read_grey
from edge_vein.capture.sensor import Sensor
from edge_vein.errors import VeinError
from edge_vein.imaging.reasons import Unusable
from edge_vein.imaging.region import Region, find_region
from edge_vein.inference.inputs import input_of
from edge_vein.inference.network import Input

_KEPT_BACK_SHARE = 0.2
_MOST_KEPT_BACK = 150
_FEWEST_IDENTITIES = 4
_FEWEST_UNLABELLED = 10


@dataclass(frozen=True)
class Examples:
    identities: Sequence[Sequence[np.ndarray]]  # each one's usable pictures, which may be none
    target: Sequence[np.ndarray] = ()  # unlabelled, from another sensor

    @cached_property
    def pictures(self) -> list[np.ndarray]:
        return [picture for pictures in self.identities for picture in pictures]

    @cached_property
    def owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.identities)), [len(pictures) for pictures in self.identities])

    def draw(self, rng: np.random.Generator, count: int) -> tuple[list[np.ndarray], np.ndarray]:
        """Pictures, and their owners."""
        chosen = rng.choice(len(self.pictures), count, replace=count > len(self.pictures))
        return [self.pictures[i] for i in chosen], self.owners[chosen]


def distinct(folders: Iterable[Path]) -> list[Path]:
    """Resolved, and each once: a set named twice would count its identities twice."""
    return list(dict.fromkeys(folder.resolve() for folder in folders))


def split(folder: Path) -> tuple[Dataset, Dataset]:
    """Identities to train on, and the last few, kept back for export to check and calibrate with."""
    for home in (folder, *folder.glob("[!.]*")):
        if home.is_dir() and not any(home.iterdir()):
            raise VeinError(f"{home} is empty. Put each finger's or hand's images in a folder of its own.")
    dataset = Dataset.open(folder)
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


def load_identities(folders: Sequence[Path], reads: Input) -> list[list[np.ndarray]]:
    identities = []
    for dataset, kept_back in map(split, folders):
        for files in kept_back.identities.values():
            for file in files:
                read_grey(file)  # so that a bad file is named now, not at export
        for files in tqdm(dataset.identities.values(), dataset.name, unit="identity", disable=None):
            identities.append([input_of(region, reads) for region in usable_regions(files, dataset.sensor)])
    if sum(map(bool, identities)) < 2:
        names = ", ".join(map(str, folders))
        raise VeinError(f"Fewer than two identities in {names} have a usable image. Check sensor.toml.")
    return identities


def sample(datasets: Sequence[Dataset], reads: Input, most: int = 100, each: int = 1) -> list[np.ndarray]:
    """Up to `most` of a set, and `each` of an identity: one from all before a second from any."""
    pictures = []
    for dataset in datasets:
        files = filter(None, chain(*islice(zip_longest(*dataset.identities.values()), each)))
        pictures += [
            input_of(region, reads) for region in islice(usable_regions(files, dataset.sensor), most)
        ]
    if not pictures:
        raise VeinError(f"No image of {datasets[0].name} is usable. Check its sensor.toml.")
    return pictures


def unlabelled(folder: Path, most: int) -> tuple[Sensor, list[Region]]:
    """Images anywhere under the folder. They are shuffled, so that the first few are not all one finger."""
    sensor = Sensor.load(folder / "sensor.toml")
    files = sorted(set(_images_under(folder, set())))
    shuffled = (files[i] for i in np.random.default_rng(0).permutation(len(files)))
    regions = list(islice(usable_regions(shuffled, sensor), most))
    if len(regions) < _FEWEST_UNLABELLED:
        raise VeinError(
            f"{folder} has {len(regions)} usable images. Adapting needs {_FEWEST_UNLABELLED} or more; "
            "about 30 is best."
        )
    return sensor, regions


def _images_under(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """Follows links, but enters no folder twice."""
    visited.add(folder.resolve())
    for entry in folder.glob("[!.]*"):
        if entry.is_dir():
            yield from () if entry.resolve() in visited else _images_under(entry, visited)
        elif entry.suffix.lower() in SUFFIXES:
            yield entry.resolve()


def usable_regions(files: Iterable[Path], sensor: Sensor) -> Iterator[Region]:
    for file in files:
        with suppress(Unusable):
            yield find_region(read_grey(file), sensor)
