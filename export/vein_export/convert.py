"""A torch network as ONNX."""

import io

import numpy as np
import torch
from torch.nn.utils import parametrize

from edge_vein.inference.network import OUTPUT
from vein_export.quiet import quiet
from vein_models.describer import TorchDescriber


def to_onnx(describer: TorchDescriber, example: np.ndarray) -> bytes:
    for layer in list(describer.network.modules()):
        if parametrize.is_parametrized(layer, "weight"):
            parametrize.remove_parametrizations(layer, "weight")  # folds it into a plain weight
    free: dict[str, dict[int, str]] = {describer.reads: {2: "height", 3: "width"}}
    cells = {OUTPUT: {2: "rows", 3: "columns"}} if describer.describe(example).ndim == 3 else {}
    return traced(describer.network, example[None, None], describer.reads, free | cells, OUTPUT)


def traced(
    network: torch.nn.Module,
    batch: np.ndarray,
    reads: str,
    free_axes: dict[str, dict[int, str]],
    output: str | None = None,
) -> bytes:
    """Opset 17 and IR 8, which JetPack 6's TensorRT and onnxruntime both read."""
    file = io.BytesIO()
    with quiet():
        torch.onnx.export(
            network,
            (torch.from_numpy(batch),),
            file,  # type: ignore[arg-type]
            input_names=[reads],
            output_names=[output] if output else None,
            dynamic_axes=free_axes,
            opset_version=17,
            dynamo=False,  # the newer exporter cannot write IR 8
        )
    return file.getvalue()
