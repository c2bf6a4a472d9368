"""Runs the product's own commands on parts of the real sets."""

import shutil
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from edge_vein.capture.dataset import Dataset
from edge_vein.errors import VeinError
from edge_vein.evaluation.figures import figures
from edge_vein.evaluation.report import summary
from edge_vein.evaluation.trial import run_trial
from edge_vein.inference.bundle import NETWORK, Bundle
from edge_vein.inference.network import Network
from vein_export.cli import main as vein_export
from vein_models.cli import main as vein_train
from vein_models.data import split
from vein_models.lineage import unseen
from vein_models.run import Run

from .measures import Choice

_UNLABELLED = 30


@dataclass(frozen=True)
class Lab:
    data: Path
    work: Path
    options: Mapping[str, object]  # of vein-train

    def part(self, source: str, choose: Choice) -> Path:
        """The set, with only the chosen images of the identities that will be trained on."""
        trained, kept_back = split(self.data / source)
        identities = {each: choose(files) for each, files in trained.identities.items()}
        return self._linked(f"{source}-part", source, identities | kept_back.identities)

    def unlabelled(self, source: str) -> Path:
        """One enrolment image from each of some `tuning` identities."""
        identities = list(Dataset.open(self.data / source, "tuning").identities.items())
        chosen = identities[:: max(1, len(identities) // _UNLABELLED)][:_UNLABELLED]
        return self._linked(f"{source}-unlabelled", source, {name: files[:1] for name, files in chosen})

    def train(self, *arguments: object) -> Run:
        """A finished run is asked for again too, so that one with other settings is refused."""
        options = (f"--{name}={value}" for name, value in self.options.items() if value is not None)
        _command(vein_train, *arguments, "--out", self.work / "run", *options)
        return Run(self.work / "run")

    def at_a_door(self, run: Run, target: str) -> dict[str, str]:
        """Calibrated on `tuning` people, and measured on `held-out` ones. Training saw neither."""
        folder, out = self.data / target, self.work / "bundle"
        _command(vein_export, run.folder, "--out", out, "--calibrate-on", folder, "--people", "tuning")
        bundle, people = Bundle.load(out), unseen(Dataset.open(folder, "held-out"), run.recipe)
        trial = run_trial(people, Network(bundle.files[NETWORK]))
        measured = summary(figures(trial, bundle.manifest.calibration_for(people.sensor.modality)))
        return {f"Bundle on {target}: {label}": value for label, value in measured.items()}

    def _linked(self, name: str, source: str, identities: Mapping[str, list[Path]]) -> Path:
        folder = self.work / name
        shutil.rmtree(folder, ignore_errors=True)
        for identity, files in identities.items():
            (folder / identity).mkdir(parents=True)
            for file in files:
                (folder / identity / file.name).symlink_to(file.resolve())
        shutil.copyfile(self.data / source / "sensor.toml", folder / "sensor.toml")
        return folder


def _command(main: Callable[[list[str]], int], *arguments: object) -> None:
    with redirect_stdout(sys.stderr):
        if main(list(map(str, arguments))):
            raise VeinError(f"This failed: {' '.join(map(str, arguments))}")
