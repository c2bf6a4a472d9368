"""Adds the nodes around someone's network that make it take and give what a door expects."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from onnx import helper, numpy_helper

from edge_vein.errors import VeinError
from edge_vein.inference.network import OUTPUT
from edge_vein.matching.grid import CELL_BITS
from edge_vein.sessions import open_session
from vein_export.own.ends import Entrance
from vein_export.own.reading import explained
from vein_models.bundles import CENTRE

_CELL_PIXELS = 4
_SHORTEST_VECTOR, _LONGEST_VECTOR = 8, 65_535  # a stored template gives its length two bytes
_MOST_CHANNELS = 4096
_PICTURES_FOR_AXES = 40


class Chain:
    """A graph from one picture, which grows at its end."""

    def __init__(self, reads: str, like: onnx.ModelProto) -> None:
        """`like` gives the opset and the IR version."""
        self.reads = self.end = reads
        self._like, self._graph = like, onnx.GraphProto(name="bundle")
        self._graph.input.append(_floats(reads, [1, 1, "height", "width"]))

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> None:
        self.end = self.aside(operator, self.end, *inputs, **attributes)

    def aside(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        name = f"adapter/{len(self._graph.node)}/{operator}"
        names = [
            each if isinstance(each, str) else self.weight(f"{name}/{n}", each)
            for n, each in enumerate(inputs)
        ]
        self._graph.node.append(helper.make_node(operator, names, [name], name, **attributes))
        return name

    def weight(self, name: str, value: np.ndarray) -> str:
        self._graph.initializer.append(numpy_helper.from_array(value, name))
        return name

    def attach(self, network: onnx.GraphProto) -> None:
        self._graph.node.append(
            helper.make_node("Identity", [self.end], [network.input[0].name], "adapter/in")
        )
        self._graph.node.extend(network.node)
        self._graph.initializer.extend(network.initializer)
        self.end = network.output[0].name

    def resize(self, channels: int, *sides: str | np.ndarray) -> None:
        sizes = self.aside("Concat", np.array([1, channels]), *sides, axis=0)
        self.add("Resize", "", "", sizes, mode="linear")

    def model(self, shape: Sequence[int | str] | None = None) -> bytes:
        model = helper.make_model(
            self._graph, ir_version=self._like.ir_version, opset_imports=self._like.opset_import
        )
        model.graph.node.append(helper.make_node("Identity", [self.end], [OUTPUT], "adapter/out"))
        model.graph.output.append(_floats(OUTPUT, shape))
        return model.SerializeToString()

    def run(self, pictures: Sequence[np.ndarray]) -> list[np.ndarray]:
        session, quiet = open_session(self.model()), onnxruntime.RunOptions()
        quiet.log_severity_level = 4  # or it prints each error as well as raising it
        return [session.run(None, {self.reads: picture[None, None]}, quiet)[0] for picture in pictures]


def entering(entrance: Entrance, network: onnx.ModelProto) -> Chain:
    """From a region's picture to the network's input."""
    chain = Chain(entrance.reads, network)
    if any(entrance.size):
        sides = (
            np.array([side]) if side else chain.aside("Shape", chain.reads, start=axis, end=axis + 1)
            for axis, side in enumerate(entrance.size, 2)
        )
        chain.resize(1, *sides)
    if entrance.channels == 3:
        chain.add("Concat", chain.end, chain.end, axis=1)
    if entrance.mean.any() or (entrance.std != 1).any():
        chain.add("Sub", entrance.mean)
        chain.add("Div", entrance.std)
    if entrance.axes.endswith("C"):
        chain.add("Transpose", perm=[0, 2, 3, 1])
    if len(entrance.axes) == 3:
        chain.add("Squeeze", np.array([0]))
    return chain


def outputs_of(chain: Chain, pictures: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Of the network that has just been attached, which must be worth matching."""
    sizes = " or ".join(sorted({"{} by {}".format(*picture.shape) for picture in pictures}))
    with explained(
        f"It cannot run on a region of {sizes}", "If it needs one size, give --size HEIGHT WIDTH."
    ):
        outputs = chain.run(pictures)
    if not all(np.isfinite(each).all() for each in outputs):
        raise VeinError(
            f"Its output is not finite on {chain.reads!r} pictures. Check --reads, --mean and --std."
        )
    if all(np.array_equal(each, outputs[0]) for each in outputs) and len(outputs) > 1:
        raise VeinError("Its output is the same for every picture. Check its weights, --reads and --std.")
    return outputs


def leaving(chain: Chain, entrance: Entrance, pictures: Sequence[np.ndarray]) -> bytes:
    """The whole model, with the network's output as a vector or a grid."""
    few = list({picture.shape: picture for picture in pictures}.values())
    shapes = [output.shape for output in chain.run(few)]
    shape = shapes[0]
    if math.prod(shape) == max(shape, default=0) and _SHORTEST_VECTOR <= max(shape) <= _LONGEST_VECTOR:
        if len(set(shapes)) > 1:
            raise VeinError("Its vector's length depends on the region's size. Give --size HEIGHT WIDTH.")
        chain.add("Reshape", np.array([1, -1]))
        chain.add("Sub", chain.weight(CENTRE, np.mean(chain.run(pictures), axis=0)[0]))
        return chain.model([1, max(shape)])
    last = entrance.axes.endswith("C")
    if len(shape) == 3 == len(entrance.axes) and 1 not in (shape[:2] if last else shape[1:]):
        chain.add("Unsqueeze", np.array([0]))
    if last and len(shape) == len(entrance.axes):
        chain.add("Transpose", perm=[0, 3, 1, 2])
    grids = [output.shape for output in chain.run(few)]
    if not all(len(s) == 4 and s[0] == 1 and s[1] <= _MOST_CHANNELS and min(s[2:]) > 1 for s in grids):
        raise VeinError(
            f"Its output has shape {shape}. It must be a vector, (1, length), of {_SHORTEST_VECTOR} to "
            f"{_LONGEST_VECTOR:,} numbers, or a grid, (1, channels, rows, columns), of up to "
            f"{_MOST_CHANNELS:,} channels."
        )
    _to_cells(chain, grids, [picture.shape for picture in few])
    if grids[0][1] != CELL_BITS:
        _to_cell_bits(chain, grids[0][1], pictures[:: -(-len(pictures) // _PICTURES_FOR_AXES)])
    return chain.model([1, CELL_BITS, "rows", "columns"])


def _to_cells(chain: Chain, grids: Sequence[tuple[int, ...]], regions: Sequence[tuple[int, ...]]) -> None:
    """The matcher's reach and costs are for one descriptor in every 4x4 pixels."""
    fineness = np.array(grids)[:, 2:] * _CELL_PIXELS / np.array(regions)
    pool = np.maximum(fineness.min(0), 1).astype(int)
    if pool.max() > 1:  # resizing alone would skip most of a fine grid
        chain.add("AveragePool", kernel_shape=pool.tolist(), strides=pool.tolist())
    if (fineness != pool).any():
        cells = chain.aside("Div", chain.aside("Shape", chain.reads, start=2), np.array([_CELL_PIXELS] * 2))
        chain.resize(grids[0][1], cells)


def _to_cell_bits(chain: Chain, channels: int, pictures: Sequence[np.ndarray]) -> None:
    """Keeps the principal components. A cell with too few channels takes in its neighbours'."""
    reach = math.ceil((math.sqrt(CELL_BITS / channels) - 1) / 2)
    side = 2 * reach + 1
    if reach:
        chain.add("Pad", np.array([0, 0, reach, reach] * 2), mode="edge")
    windows = (sliding_window_view(grid[0], (side, side), (1, 2)) for grid in chain.run(pictures))
    rows = np.concatenate([np.moveaxis(each, 0, 2).reshape(-1, channels * side**2) for each in windows])
    mean = rows.mean(0)
    rows -= mean
    axes = np.linalg.eigh(rows.T @ rows)[1][:, -CELL_BITS:]
    # Turned at random, so that each bit gets a share of the strong components and can be trusted.
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((CELL_BITS, CELL_BITS)))[0]
    weights = (axes @ turn).T.astype(np.float32)
    chain.add("Conv", weights.reshape(CELL_BITS, channels, side, side), -weights @ mean)


def _floats(name: str, shape: Sequence[int | str] | None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
