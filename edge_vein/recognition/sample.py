"""What is read from one frame, and the little of it that a gallery holds."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from edge_vein.capture.sensor import Sensor
from edge_vein.imaging.imprint import imprint_of
from edge_vein.imaging.material import Material, material_of
from edge_vein.imaging.region import Region, find_region
from edge_vein.inference.backends import Describer
from edge_vein.matching.encoder import describe
from edge_vein.matching.template import Template, as_enrolled

_MATERIAL = np.dtype("<f4")
MATERIAL_BYTES = _MATERIAL.itemsize * len(Material._fields)


class Origin(IntEnum):
    THIS_SENSOR = 0
    ANOTHER_DOOR = 1
    FORMER_CAMERA = 2


@dataclass(frozen=True, slots=True)
class Reference:
    """An enrolled capture."""

    template: Template
    imprint: bytes
    packed_material: bytes
    origin: Origin

    @property
    def material(self) -> Material:
        return Material(*np.frombuffer(self.packed_material, _MATERIAL).tolist())


@dataclass(frozen=True)
class Sample:
    grey: np.ndarray
    region: Region
    template: Template
    wiped: bool = False  # of the window's marks

    @cached_property
    def imprint(self) -> bytes:
        return imprint_of(self.region.tissue)

    @cached_property
    def material(self) -> Material:
        return material_of(self.region.tissue, self.grey.size)

    def reference(self, origin: Origin = Origin.THIS_SENSOR) -> Reference:
        material = np.array(self.material, _MATERIAL).tobytes()
        return Reference(as_enrolled(self.template), self.imprint, material, origin)


def read_sample(grey: np.ndarray, sensor: Sensor, network: Describer, region: Region | None = None) -> Sample:
    """Raises Unusable, with the reason. `region` is the frame's, if it has been found already."""
    region = region or find_region(grey, sensor)
    return Sample(grey, region, describe(region, network))
