"""Matches every probe of a labelled set against every enrolment image."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from edge_vein.capture.dataset import Dataset, person_of
from edge_vein.capture.images import read_grey
from edge_vein.capture.sensor import Sensor
from edge_vein.errors import VeinError
from edge_vein.imaging.reasons import Reason, Unusable
from edge_vein.inference.backends import Describer
from edge_vein.matching.template import Probe, Stack, Template
from edge_vein.recognition.sample import Reference, read_sample

MAX_IMAGES = 20_000  # every pair is compared, so time and memory grow with the square
T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Captures:
    files: list[Path]
    owners: np.ndarray  # each file's identity, by number
    templates: list[Template | None]  # None where the image was refused
    references: list[Reference | None]  # of those that enrol
    refusals: list[str]  # why, where an image was refused

    @property
    def usable(self) -> np.ndarray:
        return np.array([template is not None for template in self.templates])

    def only(self, kept: np.ndarray) -> "Captures":
        at = np.flatnonzero(kept)
        files, templates = [self.files[i] for i in at], [self.templates[i] for i in at]
        references, refusals = [self.references[i] for i in at], [self.refusals[i] for i in at]
        return Captures(files, self.owners[at], templates, references, refusals)


@dataclass(frozen=True)
class Trial:
    dataset: Dataset
    network: Describer
    enrolled: Captures
    probes: Captures
    strengths: np.ndarray  # (probe, enrolment image); 0 where either was refused

    @property
    def refusals(self) -> dict[str, int]:
        return dict(Counter(filter(None, self.enrolled.refusals + self.probes.refusals)))

    @property
    def people(self) -> np.ndarray:
        """Each identity's person, by number."""
        return np.unique([person_of(name) for name in self.dataset.identities], return_inverse=True)[1]

    @property
    def same(self) -> np.ndarray:
        return self.probes.owners[:, None] == self.enrolled.owners

    @property
    def own(self) -> np.ndarray:
        """(probe, identity)"""
        return self.probes.owners[:, None] == np.arange(len(self.dataset.identities))

    @property
    def compared(self) -> np.ndarray:
        return self.probes.usable[:, None] & self.enrolled.usable

    def within(self, part: Dataset) -> "Trial":
        """What `run_trial` would give for some of the identities."""
        kept = np.array([name in part.identities for name in self.dataset.identities])
        numbers = np.cumsum(kept) - 1
        enrolled, probes = (
            replace(each, owners=numbers[each.owners]).only(kept[each.owners])
            for each in (self.enrolled, self.probes)
        )
        strengths = self.strengths[np.ix_(kept[self.probes.owners], kept[self.enrolled.owners])]
        return Trial(part, self.network, enrolled, probes, strengths)


def run_trial(dataset: Dataset, network: Describer) -> Trial:
    """In name order, the first half of an identity's images enrol and the rest probe."""
    _check(dataset)
    groups = dataset.identities.values()
    firsts = [files[: len(files) // 2] for files in groups]
    enrolled = read_captures(firsts, dataset.sensor, network, enrolling=True)
    probes = read_captures([files[len(files) // 2 :] for files in groups], dataset.sensor, network)
    trial = Trial(dataset, network, enrolled, probes, np.zeros((len(probes.files), len(enrolled.files))))
    if not trial.compared.any():
        raise VeinError(
            f"No usable pair in {dataset.name} ({', '.join(trial.refusals)}). Check its sensor.toml."
        )
    stack = Stack([template for template in enrolled.templates if template])
    rows = on_all_cores(lambda t: Probe(t).strengths(stack), [t for t in probes.templates if t], "match")
    trial.strengths[np.ix_(probes.usable, enrolled.usable)] = rows
    return trial


def read_captures(
    groups: Sequence[Sequence[Path]], sensor: Sensor, network: Describer, *, enrolling: bool = False
) -> Captures:
    """`groups` holds each identity's files."""

    def encode(file: Path) -> tuple[Template | None, Reference | None, str]:
        try:
            sample = read_sample(read_grey(file), sensor, network)
        except Unusable as unusable:
            return None, None, str(unusable)
        if not enrolling:
            return sample.template, None, ""
        if not sample.region.has_veins:
            return None, None, str(Reason.NO_VEINS)
        return (reference := sample.reference()).template, reference, ""

    files = [file for group in groups for file in group]
    owners = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    return Captures(files, owners, *map(list, zip(*on_all_cores(encode, files, "encode"), strict=True)))


def _check(dataset: Dataset) -> None:
    sizes = {name: len(files) for name, files in dataset.identities.items()}
    if len(sizes) < 2:
        raise VeinError(f"{dataset.name} has one identity. Error rates need at least two.")
    if single := [name for name, size in sizes.items() if size < 2]:
        raise VeinError(
            f"{dataset.name}/{single[0]} has one image. Each identity needs one to enrol and one to probe."
        )
    if sum(sizes.values()) > MAX_IMAGES:
        raise VeinError(f"{dataset.name} has more than {MAX_IMAGES:,} images. Evaluate it in parts.")


def on_all_cores(work: Callable[[T], R], items: Sequence[T], label: str) -> list[R]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(tqdm(pool.map(work, items), label, len(items), leave=False, disable=None))
