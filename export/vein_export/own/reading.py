"""Reads an ONNX file or a torch.export program, and can run it as its author made it."""

import contextlib
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from edge_vein.errors import VeinError
from edge_vein.inference.network import OUTPUT
from edge_vein.sessions import open_session
from vein_export.quiet import quiet
from vein_models.cli import require_workstation

_FORMATS = "Give an ONNX file from torch.onnx.export, a .pt2 file from torch.export.save, or a training run."
# Error codes, and the C++ function that raised the error.
_NOISE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : |/onnxruntime_src/.* was false\. |/project/onnx/.* failed: "
)
_MOST_WEIGHT_BYTES = 10**9  # a quarter of that is left in INT8, and a door takes a bundle of 500 MB


@dataclass(frozen=True)
class Original:
    model: onnx.ModelProto
    run: Callable[[np.ndarray], list[np.ndarray]]  # from its one input to all its outputs


@contextlib.contextmanager
def explained(failure: str, remedy: str = "") -> Iterator[None]:
    """torch, onnx and onnxruntime raise errors of many kinds, each with the cause in its text."""
    try:
        yield
    except (VeinError, OSError):
        raise
    except Exception as error:
        while error.__cause__ and isinstance(error.__cause__, Exception):
            error = error.__cause__
        cause = _NOISE.sub("", " ".join(str(error).split()))[:400].rstrip(".")
        raise VeinError(f"{failure}: {cause}. {remedy}".strip()) from None


def read_network(file: Path) -> Original:
    if not zipfile.is_zipfile(file) or file.suffix.lower() == ".onnx":
        return _from_onnx(file)
    with zipfile.ZipFile(file) as archive:
        names = {name.rpartition("/")[2] for name in archive.namelist()}
    if names.isdisjoint({"archive_format", "serialized_exported_program.json"}):
        kind = "TorchScript" if "constants.pkl" in names else "a checkpoint or another archive"
        raise VeinError(f"It is {kind}, not an exported network. {_FORMATS}")
    return _from_program(file)


def _from_onnx(file: Path) -> Original:
    try:
        model = onnx.load(file, "protobuf", load_external_data=False)
    except DecodeError:
        model = onnx.ModelProto()
    if not model.graph.node:
        raise VeinError(f"It is not a network, or it is cut off. {_FORMATS}")
    with explained("Its weights cannot be read", "Keep the data files that were exported with it beside it."):
        onnx.load_external_data_for_model(model, str(file.absolute().parent))
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [each for each in model.graph.input if each.name not in weights]  # old files list both
    model.graph.ClearField("input")
    model.graph.input.extend(inputs)
    # Tools write their newest IR version, which onnxruntime may not know yet.
    model.ir_version = max(4, onnx.helper.find_min_ir_version_for(model.opset_import, ignore_unknown=True))
    _check_size(model)
    return Original(
        model, lambda given: open_session(model.SerializeToString()).run(None, {inputs[0].name: given})
    )


def _from_program(file: Path) -> Original:
    require_workstation("torch", "onnxscript")
    import torch
    from torch.export.passes import move_to_device_pass
    from torch.utils import _pytree as pytree

    with quiet():
        with explained("The program cannot be read", f"Save it on the CPU, with torch {torch.__version__}."):
            program = move_to_device_pass(torch.export.load(io.BytesIO(file.read_bytes())), "cpu")
        if program.graph_signature.buffers_to_mutate or any(map(_trains, program.graph.nodes)):
            raise VeinError("It was exported in training mode. Call eval() on the network first.")
        module, nesting = program.module(), program.call_spec.out_spec
        # Outputs are named by their keys in a dictionary, or their places in a tuple.
        paths = pytree.tree_leaves_with_path(nesting.unflatten(range(nesting.num_leaves)))
        names = [".".join(re.findall(r"\w+", pytree.keystr(path))) or OUTPUT for path, _ in paths]
        with explained("The program has no ONNX form", "Use operators that torch.onnx.export knows."):
            converted = torch.onnx.export(
                program, output_names=names, dynamo=True, opset_version=18, verbose=False
            )
    assert converted
    _check_size(model := converted.model_proto)
    arguments, keywords = program.example_inputs or ((None,), {})

    def run(given: np.ndarray) -> list[np.ndarray]:
        tensor = torch.from_numpy(given)
        with torch.no_grad():
            outputs = module(*(tensor for _ in arguments), **dict.fromkeys(keywords, tensor))
        return [each.numpy() for each in pytree.tree_leaves(outputs)]

    return Original(model, run)


def _trains(node: Any) -> bool:
    """Dropout and batch normalisation take a flag. Instance normalisation sets it, but learns no mean."""
    schema = getattr(node.target, "_schema", None)
    given = dict(zip((each.name for each in schema.arguments), node.args, strict=False)) if schema else {}
    return bool(given.get("train") or (given.get("training") and given.get("running_mean")))


def _check_size(model: onnx.ModelProto) -> None:
    if (size := sum(len(tensor.raw_data) for tensor in model.graph.initializer)) > _MOST_WEIGHT_BYTES:
        raise VeinError(f"Its weights take {size / 1e6:,.0f} MB, and the limit is 1,000 MB.")
