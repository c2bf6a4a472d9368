"""Runs a bundle's network on onnxruntime."""

from pathlib import Path

import numpy as np
import onnxruntime

INPUT = "flat"


class Network:
    def __init__(self, onnx_model: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a run is too short to share out, and idle workers spin
        if not _has_vnni():
            options.add_session_config_entry("session.x64quantprecision", "1")
        self._session = onnxruntime.InferenceSession(onnx_model, options, providers=["CPUExecutionProvider"])

    def describe(self, flat: np.ndarray) -> np.ndarray:
        """One descriptor for each cell of a flattened region: (rows, columns, channels)."""
        (descriptors,) = self._session.run(None, {INPUT: flat[None, None]})
        return np.moveaxis(descriptors[0], 0, -1)


def _has_vnni() -> bool:
    """Without VNNI, x86 saturates INT8 sums silently unless onnxruntime takes a slower path."""
    cpu = Path("/proc/cpuinfo")
    return cpu.exists() and "vnni" in cpu.read_text()
