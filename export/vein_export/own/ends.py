"""What someone's network takes and gives, as its file and the command's options say."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast, get_args

import numpy as np
import onnx

from edge_vein.errors import VeinError
from edge_vein.inference.network import OUTPUT, Input

_FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16)
_LONGEST_SIDE = 1024
_PICTURES = (
    "flat or unstreaked (the light removed, about unit contrast), or pixels or equalised (grey levels, "
    "0 to 255)"
)


@dataclass(frozen=True)
class Options:
    """For what a file does not say."""

    reads: Input | None = None
    mean: Sequence[float] = (0.0,)
    std: Sequence[float] = (1.0,)
    size: Sequence[int] | None = None
    output: str | None = None


@dataclass(frozen=True)
class Entrance:
    reads: Input
    axes: str  # in order, from N (batch), C (channels), H (height) and W (width)
    channels: int
    size: tuple[int | None, int | None]  # None where the region's own will do
    dtype: np.dtype
    mean: np.ndarray  # for each channel
    std: np.ndarray


def entrance_of(graph: onnx.GraphProto, options: Options) -> Entrance:
    if len(graph.input) != 1:
        raise VeinError(f"It has {_listed('input', graph.input)}. It must have one: the picture.")
    name, kind = graph.input[0].name, graph.input[0].type.tensor_type
    if kind.elem_type not in _FLOATS:
        raise VeinError(
            f"Its input {name!r} is of type {_type_name(kind.elem_type)}. It must be float32 or float16."
        )
    declared = [each.dim_value for each in kind.shape.dim] if kind.HasField("shape") else [0] * 4
    sides = [side if side > 0 else None for side in declared]
    axes = _axes(sides)
    fixed = dict(zip(axes, sides, strict=False))
    channels = fixed.get("C") or 1
    if not axes or fixed.get("N") not in (None, 1) or channels not in (1, 3):
        raise VeinError(
            f"Its input {name!r} has shape ({', '.join(str(side or 'free') for side in sides)}). It must be "
            "(batch, channels, height, width), with a batch that is 1 or free, and 1 or 3 channels."
        )
    mean, std = (_per_channel(option, getattr(options, option), channels) for option in ("mean", "std"))
    if not std.all():
        raise VeinError("--std cannot be 0.")
    dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type)
    size = _size(fixed["H"], fixed["W"], options.size)
    return Entrance(_reads(name, options.reads), axes, channels, size, dtype, mean, std)


def output_of(graph: onnx.GraphProto, wanted: str | None) -> int:
    """The place of the output that holds the descriptors."""
    names = [each.name for each in graph.output]
    wanted = wanted or (names[0] if len(names) == 1 else OUTPUT)
    if wanted not in names:
        raise VeinError(
            f"It has {_listed('output', graph.output)}, and none is named {wanted!r}. "
            "Choose one with --output."
        )
    place = names.index(wanted)
    if (kind := graph.output[place].type.tensor_type.elem_type) not in _FLOATS:
        raise VeinError(
            f"Its output {wanted!r} is of type {_type_name(kind)}. It must be float32 or float16."
        )
    return place


def _type_name(kind: int) -> str:
    return onnx.TensorProto.DataType.Name(kind).lower()


def _axes(sides: list[int | None]) -> str:
    if len(sides) == 4:
        return "NHWC" if sides[3] in (1, 3) and sides[1] not in (1, 3) else "NCHW"
    if len(sides) == 3:
        return "HWC" if sides[2] in (1, 3) else "CHW" if sides[0] == 3 else "NHW"
    return ""


def _reads(name: str, given: Input | None) -> Input:
    """A guess would export a network that runs, but on pictures unlike those that it learnt from."""
    if not given and name.lower() not in get_args(Input):
        raise VeinError(
            f"Its input is named {name!r}, which does not say what picture it reads. Name the input, or "
            f"give --reads, as {_PICTURES}. For grey levels from 0 to 1, give --reads pixels --std 255."
        )
    return given or cast(Input, name.lower())


def _size(
    height: int | None, width: int | None, given: Sequence[int] | None
) -> tuple[int | None, int | None]:
    if given and (height not in (None, given[0]) or width not in (None, given[1])):
        raise VeinError(
            f"Its input's size is fixed at {height or 'free'} by {width or 'free'}. Leave out --size."
        )
    height, width = given or (height, width)
    if (longest := max(height or 0, width or 0)) > _LONGEST_SIDE:
        raise VeinError(f"Its input has a side of {longest:,} pixels, and the limit is {_LONGEST_SIDE:,}.")
    return height, width


def _per_channel(option: str, values: Sequence[float], channels: int) -> np.ndarray:
    if len(values) not in (1, channels) or not np.isfinite(values).all():
        raise VeinError(f"--{option} takes one number{', or three' * (channels == 3)} for this network.")
    return np.broadcast_to(np.array(values, np.float32), channels).reshape(1, -1, 1, 1)


def _listed(noun: str, values: Sequence[onnx.ValueInfoProto]) -> str:
    names = ", ".join(repr(each.name) for each in values)
    return f"{len(values)} {noun}{'s' * (len(values) != 1)}" + f" ({names})" * bool(names)
