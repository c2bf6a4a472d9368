"""Chooses where the network runs. onnxruntime is always there to fall back on."""

import logging
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from edge_vein.errors import VeinError
from edge_vein.inference.bundle import NETWORK, Bundle
from edge_vein.inference.gpu_process import GpuProcess
from edge_vein.inference.network import Input, Network, quickest_network
from edge_vein.inference.reference import Shape

log = logging.getLogger("edge-vein")

Backend = Literal["auto", "tensorrt", "onnxruntime"]


class Describer(Protocol):
    @property
    def name(self) -> str:
        """The back end that is serving now: "tensorrt" or "onnxruntime"."""

    @property
    def reads(self) -> Input:
        """Which picture of a region `describe` takes."""

    @property
    def aligned(self) -> bool:
        """Whether a probe's vector is made at several shifts."""

    @property
    def starting(self) -> bool:
        """Whether an engine is still being built or loaded."""

    def describe(self, picture: np.ndarray) -> np.ndarray:
        """A descriptor for each cell, (rows, columns, channels), or one for the region, (channels,)."""

    def close(self) -> None: ...


def open_backend(bundle: Bundle, shape: Shape, choice: Backend, cache: Path) -> Describer:
    """Returns at once. Raises VeinError only if onnxruntime itself cannot run the bundle correctly."""
    reference = bundle.reference(shape)
    network = quickest_network(bundle.files[NETWORK], reference.flat)
    try:
        reference.check(network.describe(reference.flat))
    except VeinError as error:
        raise VeinError(f"onnxruntime cannot be trusted here: {error} Install another version.") from None
    if choice == "onnxruntime":
        return network
    if not find_spec("tensorrt"):
        level = logging.WARNING if choice == "tensorrt" else logging.INFO
        log.log(level, "Running on onnxruntime: TensorRT is not installed.")
        return network
    return _Accelerated(network, GpuProcess(bundle.files[NETWORK], reference, cache), shape)


class _Accelerated:
    """TensorRT from when its engine has passed the check until it first fails; onnxruntime otherwise."""

    def __init__(self, network: Network, gpu: GpuProcess, shape: Shape) -> None:
        self._network, self._gpu, self._shape = network, gpu, shape
        self.reads, self.aligned = network.reads, network.aligned

    @property
    def name(self) -> str:
        return "tensorrt" if self._gpu.serving else self._network.name

    @property
    def starting(self) -> bool:
        return self._gpu.starting

    def describe(self, picture: np.ndarray) -> np.ndarray:
        descriptors = self._gpu.describe(picture) if picture.shape == self._shape else None
        return self._network.describe(picture) if descriptors is None else descriptors

    def close(self) -> None:
        self._gpu.close()
