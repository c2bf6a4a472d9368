"""Rounds chosen layers of an ONNX model to INT8."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quantize_static

from vein_export.quiet import quiet

_WEIGHTED = ("Conv", "Gemm", "MatMul")  # nothing else gains from INT8


def weighted_layers(model: onnx.ModelProto) -> list[str]:
    weights = {tensor.name for tensor in model.graph.initializer}
    return [node.name for node in model.graph.node if node.op_type in _WEIGHTED and node.input[1] in weights]


def to_int8(model: bytes, examples: Sequence[np.ndarray], layers: Sequence[str]) -> bytes:
    """Symmetric Q/DQ with float biases: TensorRT rejects a zero point other than 0, and INT32 biases."""
    if not layers:
        return model
    parsed = onnx.load_from_string(model)
    activations = [node.name for node in parsed.graph.node if node.op_type == "Relu"]
    with quiet(), tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "int8.onnx"
        quantize_static(
            parsed,
            path,
            _Examples(parsed.graph.input[0].name, examples),
            quant_format=QuantFormat.QDQ,
            op_types_to_quantize=[*_WEIGHTED, "Relu"],
            nodes_to_quantize=[*layers, *activations],
            per_channel=True,
            activation_type=QuantType.QInt8,
            weight_type=QuantType.QInt8,
            extra_options={"ActivationSymmetric": True, "WeightSymmetric": True, "QuantizeBias": False},
        )
        return path.read_bytes()


class _Examples(CalibrationDataReader):
    def __init__(self, name: str, examples: Sequence[np.ndarray]) -> None:
        self._feeds = ({name: example[None, None]} for example in examples)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._feeds, None)
