"""Runs a bundle's network on onnxruntime."""

from typing import Literal

import numpy as np

from edge_vein.sessions import open_session

# The name of a network's input says which picture of the region it reads.
Input = Literal["flat", "unstreaked", "pixels", "equalised"]
OUTPUT = "descriptors"
# A key of a network's metadata. Without it, a vector was calibrated in place, so its probes are not shifted.
ALIGNED = "aligned"


class Network:
    name = "onnxruntime"
    starting = False

    def __init__(self, onnx_model: bytes, *, wide_sums: bool = True) -> None:
        self._session = open_session(onnx_model, wide_sums=wide_sums)
        self.reads: Input = self._session.get_inputs()[0].name
        self.aligned = ALIGNED in self._session.get_modelmeta().custom_metadata_map

    def describe(self, picture: np.ndarray) -> np.ndarray:
        """A descriptor for each cell, (rows, columns, channels), or one for the region, (channels,)."""
        (descriptors,) = self._session.run(None, {self.reads: picture[None, None]})
        return np.moveaxis(descriptors[0], 0, -1)

    def close(self) -> None:
        """A session holds only memory, which goes with the object."""


def quickest_network(onnx_model: bytes, example: np.ndarray) -> Network:
    """Goes without wide sums where that changes no bit of an example's output."""
    careful, quick = Network(onnx_model), Network(onnx_model, wide_sums=False)
    return quick if np.array_equal(quick.describe(example), careful.describe(example)) else careful
