"""Measures how far INT8's rounding around each layer, alone, moves a network's output."""

import numpy as np
import onnx
from onnx.helper import make_node, make_tensor_value_info

from edge_vein.inference.network import OUTPUT
from edge_vein.sessions import open_session
from vein_export.int8 import weighted_layers

_NO_ROUNDING = np.array(2.0**-40, np.float32)


def most_fragile_first(fp32: bytes, example: np.ndarray) -> list[str]:
    """One graph whose rounding steps are inputs serves every layer. Quantising each would take minutes."""
    model = onnx.load_from_string(fp32)
    layers = weighted_layers(model)
    feed = {model.graph.input[0].name: example[None, None]}
    tensors = _add_rounding(model.graph, layers)
    session = open_session(model.SerializeToString())
    feed |= {f"{tensor}.step": _NO_ROUNDING for tensor in tensors}
    truth, *values = session.run([OUTPUT, *(f"{tensor}.scaled" for tensor in tensors)], feed)
    steps = {
        tensor: np.array(max(np.abs(value).max() / 127, 1) * _NO_ROUNDING, np.float32)
        for tensor, value in zip(tensors, values, strict=True)
    }

    def drift(layer: str) -> float:
        rounded = {f"{layer}.{side}.step": steps[f"{layer}.{side}"] for side in ("in", "out")}
        return float(np.linalg.norm(session.run([OUTPUT], feed | rounded)[0] - truth))

    return sorted(layers, key=drift, reverse=True)


def _add_rounding(graph: onnx.GraphProto, layers: list[str]) -> list[str]:
    nodes = []
    for node in graph.node:
        if node.name not in layers:
            nodes.append(node)
            continue
        before, after = f"{node.name}.in", f"{node.name}.out"
        nodes += [*_rounding(before, node.input[0], before), node, *_rounding(after, after, node.output[0])]
        node.input[0], node.output[0] = before, after
    del graph.node[:]
    graph.node.extend(nodes)
    tensors = [f"{layer}.{side}" for layer in layers for side in ("in", "out")]
    graph.input.extend(make_tensor_value_info(f"{each}.step", onnx.TensorProto.FLOAT, []) for each in tensors)
    graph.output.extend(onnx.ValueInfoProto(name=f"{each}.scaled") for each in tensors)
    return tensors


def _rounding(name: str, source: str, result: str) -> list[onnx.NodeProto]:
    return [
        make_node("Div", [source, f"{name}.step"], [f"{name}.scaled"]),
        make_node("Round", [f"{name}.scaled"], [f"{name}.whole"]),
        make_node("Mul", [f"{name}.whole", f"{name}.step"], [result]),
    ]
