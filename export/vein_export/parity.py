"""Checks that torch, FP32 ONNX and INT8 ONNX describe the same images alike."""

from collections.abc import Sequence

import numpy as np
import torch

from edge_vein.errors import VeinError
from edge_vein.inference.network import Network
from edge_vein.inference.reference import relative_error

# On the worst image.
_LIMITS = {"fp32_error": 1e-3, "int8_error": 0.2}


def check_parity(
    network: torch.nn.Module, fp32: bytes, int8: bytes, examples: Sequence[np.ndarray]
) -> dict[str, float]:
    with torch.no_grad():
        truth = [network(torch.from_numpy(flat)[None, None])[0].permute(1, 2, 0).numpy() for flat in examples]
    errors = {}
    for (name, limit), model in zip(_LIMITS.items(), (fp32, int8), strict=True):
        runtime = Network(model)
        worst = np.max(
            [relative_error(runtime.describe(flat), want) for flat, want in zip(examples, truth, strict=True)]
        )
        if not worst <= limit:  # NaN fails too
            raise VeinError(
                f"The export drifts from torch: {name} is {worst:.3g}, above {limit}. Nothing was written."
            )
        errors[name] = round(float(worst), 6)
    return errors
