"""Rewrites someone's ONNX graph in a form that JetPack 6's onnxruntime and TensorRT both read."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, inliner, numpy_helper, version_converter

from edge_vein.errors import VeinError
from vein_export.own.reading import explained

_OLDEST_OPSET, _NEWEST_OPSET = 17, 20  # TensorRT 10.3 reads none after 20
_STANDARD = ("", "ai.onnx")
_QUANTISED = {"DequantizeLinear", "QuantizeLinear", "DynamicQuantizeLinear", "QLinearConv", "QLinearMatMul"}
_RANDOM = {
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
}


def portable(original: onnx.ModelProto, output: str) -> onnx.ModelProto:
    """In float32, with one output, its constants folded, and a name for every node."""
    model = inliner.inline_local_functions(original)
    _keep_only(model.graph, output)
    for graph in _graphs(model.graph):
        for node in graph.node:
            _check_operator(node)
        _widen(graph)
    opset = next(each.version for each in model.opset_import if each.domain in _STANDARD)
    _declare(model, opset)
    wanted = min(max(opset, _OLDEST_OPSET), _NEWEST_OPSET)
    if wanted != opset:
        with explained(f"Its opset, {opset}, cannot be converted", f"Export it with opset {_OLDEST_OPSET}."):
            model = version_converter.convert_version(model, wanted)
        _declare(model, wanted)
    model = _folded(model)
    _declare(model, wanted)
    for graph in _graphs(model.graph):
        for node in graph.node:
            _check_mode(node)
    for number, node in enumerate(model.graph.node):
        node.name = f"{number}/{node.op_type}"
    return onnx.compose.add_prefix(model, "own/")


def _graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """With the branches and loops inside it."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _graphs(attribute.g)


def _keep_only(graph: onnx.GraphProto, output: str) -> None:
    needed, kept = {output}, []
    for node in reversed(graph.node):
        if not needed.isdisjoint(node.output):
            kept.append(node)
            inner = _graphs(onnx.GraphProto(node=[node]))
            needed.update(name for each in inner for step in each.node for name in step.input if name)
    parts = {
        "node": kept[::-1],
        "initializer": [tensor for tensor in graph.initializer if tensor.name in needed],
        # The shapes that an exporter notes are often its example's, though the input's size is free.
        "output": [onnx.helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
        "value_info": [],
    }
    for field, entries in parts.items():
        graph.ClearField(field)
        getattr(graph, field).extend(entries)


def _check_operator(node: onnx.NodeProto) -> None:
    if node.op_type in _QUANTISED:
        raise VeinError(f"It is already quantised ({node.op_type}). Give the floating-point network.")
    if node.domain not in _STANDARD or not onnx.defs.has(node.op_type):
        raise VeinError(
            f"It uses the operator {'.'.join(filter(None, (node.domain, node.op_type)))}, which is not in "
            f"standard ONNX. A door runs those of opsets {_OLDEST_OPSET} to {_NEWEST_OPSET}. Export it "
            "without custom operators, and before any tool optimises it for one runtime."
        )
    if node.op_type in _RANDOM:
        raise VeinError(f"It uses the operator {node.op_type}, but one picture must always give one result.")
    node.domain = ""


def _check_mode(node: onnx.NodeProto) -> None:
    """Folding has removed each dropout that does nothing."""
    training = any(each.name == "training_mode" and each.i for each in node.attribute)
    if training or (node.op_type == "Dropout" and len(node.input) > 2):
        raise VeinError(
            f"It was exported in training mode ({node.op_type}). Call eval() on the network first."
        )


def _widen(graph: onnx.GraphProto) -> None:
    """From float16 to float32, which is what the quantiser reads."""
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    for tensor in (*graph.initializer, *(each.t for each in attributes if each.HasField("t"))):
        if tensor.data_type == TensorProto.FLOAT16:
            tensor.CopyFrom(
                numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float32), tensor.name)
            )
    for attribute in attributes:
        if attribute.name in ("to", "dtype") and attribute.i == TensorProto.FLOAT16:
            attribute.i = TensorProto.FLOAT
    for value in (*graph.input, *graph.output, *graph.value_info):
        if value.type.tensor_type.elem_type == TensorProto.FLOAT16:
            value.type.tensor_type.elem_type = TensorProto.FLOAT


def _declare(model: onnx.ModelProto, opset: int) -> None:
    model.ClearField("opset_import")
    model.opset_import.append(onnx.helper.make_opsetid("", opset))
    model.ir_version = max(8, onnx.helper.find_min_ir_version_for(model.opset_import, ignore_unknown=True))


def _folded(model: onnx.ModelProto) -> onnx.ModelProto:
    """The basic level makes plain weights of constants and batch normalisation, in standard operators."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.log_severity_level = 4
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder) / "folded.onnx")
        with explained("onnxruntime cannot run it", "It needs standard operators on float32 or float16."):
            onnxruntime.InferenceSession(
                model.SerializeToString(), options, providers=["CPUExecutionProvider"]
            )
        folded = onnx.load(options.optimized_model_filepath)
    folded.graph.ClearField("value_info")
    return folded
