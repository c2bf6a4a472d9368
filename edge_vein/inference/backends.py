"""Chooses where the network runs. onnxruntime is always there to fall back on."""

import logging
import threading
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from edge_vein.errors import VeinError
from edge_vein.inference.bundle import NETWORK, Bundle
from edge_vein.inference.gpu import TensorRTMissing, open_engine
from edge_vein.inference.network import Input, Network, quickest_network
from edge_vein.inference.reference import Shape
from edge_vein.inference.worker import Worker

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
    return _Accelerated(network, bundle, shape, cache, demanded=choice == "tensorrt")


class _Accelerated:
    """TensorRT from when its engine has passed the check until it first fails; onnxruntime otherwise."""

    def __init__(self, network: Network, bundle: Bundle, shape: Shape, cache: Path, demanded: bool) -> None:
        self._network, self._shape, self._demanded = network, shape, demanded
        self.reads = network.reads
        self._one_at_a_time = threading.Lock()  # so that the deadline times the GPU, not a queue
        self._gpu = Worker(lambda: open_engine(bundle, shape, cache), self._on_ready, self._on_failure)

    @property
    def name(self) -> str:
        return "tensorrt" if self._gpu.serving else self._network.name

    @property
    def starting(self) -> bool:
        return self._gpu.starting

    def describe(self, picture: np.ndarray) -> np.ndarray:
        with self._one_at_a_time:
            descriptors = self._gpu.describe(picture) if picture.shape == self._shape else None
        return self._network.describe(picture) if descriptors is None else descriptors

    def close(self) -> None:
        self._gpu.close()

    def _on_ready(self) -> None:
        log.info("Running on TensorRT: its engine agrees with the bundle's reference outputs.")

    def _on_failure(self, reason: str, kind: type[Exception]) -> None:
        if kind is TensorRTMissing and not self._demanded:
            log.info("Running on onnxruntime: %s", reason)
        else:
            log.warning("Running on onnxruntime, not TensorRT: %s", reason)
