"""A bundle: a manifest, a network and its reference outputs. The runtime knows bundles, never methods."""

import hashlib
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from edge_vein.capture.sensor import Modality, Sensor
from edge_vein.errors import VeinError
from edge_vein.imaging.region import PREPROCESSING
from edge_vein.inference.calibration import Calibration
from edge_vein.inference.reference import Reference, Shape, unpack_references
from edge_vein.settings import Settings, explain

DEFAULT_BUNDLE = Path(__file__).parent / "default_bundle"
MANIFEST = "manifest.json"
NETWORK = "model.int8.onnx"
REFERENCES = "references.npz"
_HASHED = (NETWORK, REFERENCES)
MATCHER = 2  # the version of matching that gives this release's strengths
# Strangers' grids are at most so many times as strong as under matcher 1. Vectors match as they did.
_GRIDS_SINCE_MATCHER_1 = 1.35


class Manifest(Settings):
    format: Literal[1] = 1
    method: str
    modalities: list[Modality]
    preprocessing: str
    template: Literal["grid", "vector"]
    matcher: int = Field(default=1, ge=1)  # the one that it was calibrated with
    calibration: Calibration  # bounds every modality
    calibration_by_modality: dict[Modality, Calibration] = Field(default_factory=dict)
    trained_on: str
    parity: dict[str, float]  # what export measured between torch, FP32 and INT8
    sha256: dict[str, str]
    beside: str = ""  # the hash of the shipped network when this was exported, so that a newer one is noticed

    def calibration_for(self, modality: Modality) -> Calibration:
        return self.calibration_by_modality.get(modality, self.calibration)

    def for_this_matcher(self) -> "Manifest":
        if self.matcher > MATCHER:
            raise VeinError(f"{MANIFEST} is from a later release. Upgrade, or export the bundle again.")
        factor = _GRIDS_SINCE_MATCHER_1 if (self.matcher, self.template) == (1, "grid") else 1
        by_modality = {name: each.scaled(factor) for name, each in self.calibration_by_modality.items()}
        changes = {"calibration": self.calibration.scaled(factor), "calibration_by_modality": by_modality}
        return self.model_copy(update=changes | {"matcher": MATCHER})


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    files: dict[str, bytes]

    @classmethod
    def load(cls, folder: str | PathLike[str] | None = None) -> "Bundle":
        home = DEFAULT_BUNDLE if folder is None else Path(folder)
        try:
            return cls.from_files({name: (home / name).read_bytes() for name in (MANIFEST, *_HASHED)})
        except OSError as error:
            raise VeinError(f"{home} is not a bundle: {error.filename}: {error.strerror}.") from None
        except VeinError as error:
            raise VeinError(f"{home}: {error}") from None

    @classmethod
    def from_files(cls, files: dict[str, bytes]) -> "Bundle":
        try:
            manifest = Manifest.model_validate_json(files[MANIFEST].decode("utf-8-sig", "replace"))
        except ValidationError as error:
            raise VeinError(f"{MANIFEST}: {explain(error)}") from None
        for name in _HASHED:
            if manifest.sha256.get(name) != hashlib.sha256(files[name]).hexdigest():
                raise VeinError(
                    f"{name} is not the file that the manifest describes. Copy or export it again."
                )
        if manifest.preprocessing != PREPROCESSING:
            raise VeinError(
                f"The bundle needs preprocessing {manifest.preprocessing}, and this is {PREPROCESSING}."
            )
        return cls(manifest.for_this_matcher(), files)

    def reference(self, shape: Shape) -> Reference:
        references = unpack_references(self.files[REFERENCES])
        if shape not in references:
            raise VeinError(f"The bundle has no reference outputs for regions of {shape}. Export it again.")
        return references[shape]

    def check_reads(self, sensor: Sensor) -> None:
        if sensor.modality not in self.manifest.modalities:
            raise VeinError(
                f"The bundle reads {' and '.join(self.manifest.modalities)}, not {sensor.modality}."
            )


@cache
def shipped_network() -> str:
    """Its hash."""
    return Bundle.load().manifest.sha256[NETWORK]
