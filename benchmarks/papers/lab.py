"""Runs the product's own commands on parts of the real sets."""

import shutil
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from edge_vein.capture.dataset import Dataset
from edge_vein.errors import VeinError
from edge_vein.inference.backends import Describer
from edge_vein.inference.bundle import NETWORK, Bundle
from edge_vein.inference.inputs import input_of
from edge_vein.inference.network import Network
from vein_export.cli import main as vein_export
from vein_models.bundles import table
from vein_models.cli import main as vein_train
from vein_models.data import split, usable_regions
from vein_models.run import Run

from .measures import Vectors

Choice = Callable[[list[Path]], list[Path]]


@dataclass(frozen=True)
class Lab:
    data: Path
    work: Path
    size: str | None
    steps: int | None

    def part(self, name: str, source: str, choose: Choice) -> Path:
        """The set, with only the chosen images of the identities that will be trained on."""
        trained, kept_back = split(self.data / source)
        identities = {each: choose(files) for each, files in trained.identities.items()}
        return self.linked(name, source, identities | kept_back.identities)

    def unlabelled(self, source: str) -> Path:
        """One enrolment image from each of 30 identities."""
        identities = list(split(self.data / source)[0].identities.items())
        chosen = identities[:: max(1, len(identities) // 30)][:30]
        return self.linked(f"{source}-unlabelled", source, {name: files[:1] for name, files in chosen})

    def linked(self, name: str, source: str, identities: Mapping[str, list[Path]]) -> Path:
        folder = self.work / name
        shutil.rmtree(folder, ignore_errors=True)
        for identity, files in identities.items():
            (folder / identity).mkdir(parents=True)
            for file in files:
                (folder / identity / file.name).symlink_to(file.resolve())
        shutil.copyfile(self.data / source / "sensor.toml", folder / "sensor.toml")
        return folder

    def train(self, name: str, *arguments: object, size: str | None = "narrow") -> Run:
        out, start = self.work / name, time.process_time()
        options = {"--out": out, "--size": size and (self.size or size), "--steps": self.steps}
        # A finished run too, so that one with other settings is refused.
        command(vein_train, *arguments, *(f"{key}={value}" for key, value in options.items() if value))
        if not (out / "seconds").exists():
            (out / "seconds").write_text(f"{time.process_time() - start:.0f}")
        return Run(out)

    def export(self, run: Run) -> Network:
        command(vein_export, run.folder, "--out", run.folder / "bundle")
        return Network(Bundle.load(run.folder / "bundle").files[NETWORK])

    def adapt(self, run: Run, target: str) -> Network:
        out = run.folder / "adapted"
        check = ("--check-on", self.data / target)
        command(vein_train, "adapt", run.folder / "bundle", self.unlabelled(target), "--out", out, *check)
        return Network(Bundle.load(out).files[NETWORK])


def command(main: Callable[[list[str]], int], *arguments: object) -> None:
    with redirect_stdout(sys.stderr):
        if main(list(map(str, arguments))):
            raise VeinError(f"This failed: {' '.join(map(str, arguments))}")


def vectors(describer: Describer, dataset: Dataset, choose: Choice = list) -> Vectors:
    groups = [choose(files) for files in dataset.identities.values()]
    regions = [regions_of(file, dataset.sensor) for files in groups for file in files]
    usable = np.array([bool(found) for found in regions])
    described = np.stack(
        [describer.describe(input_of(found[0], describer.reads)) for found in regions if found]
    )
    rows = np.zeros((len(usable), described.shape[1]), np.float32)
    rows[usable] = described / np.linalg.norm(described, axis=1, keepdims=True)
    return Vectors(rows, np.repeat(np.arange(len(groups)), list(map(len, groups))), usable)


def cost(run: Run) -> dict[str, str]:
    return {"Steps": str(run.recipe.steps), "CPU s": (run.folder / "seconds").read_text()}


def show(title: str, rows: Mapping[str, Mapping[str, str]]) -> None:
    labels = next(iter(rows.values()))
    print(table(title, {label: {name: row[label] for name, row in rows.items()} for label in labels}))
    print(flush=True)


regions_of = cache(lambda file, sensor: list(usable_regions([file], sensor)))
