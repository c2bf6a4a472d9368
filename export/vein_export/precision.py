"""Chooses which layers run in INT8, and which it would harm."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import onnx

from edge_vein.inference.network import Network
from edge_vein.inference.reference import relative_error
from vein_export.fragility import most_fragile_first
from vein_export.int8 import to_int8, weighted_layers

# Two back ends round differently by about the mean drift, and their reference check allows 8%.
_MEAN_DRIFT, _WORST_DRIFT = 0.06, 0.15
_FLOAT_SHARES = (1 / 2, 1 / 4, 1 / 8)


@dataclass(frozen=True)
class Quantised:
    model: bytes
    int8_layers: Sequence[str]
    float_layers: Sequence[str]


def quantise(fp32: bytes, examples: Sequence[np.ndarray], others: Sequence[np.ndarray]) -> Quantised:
    """Keeps the fewest fragile layers in floating point that leave the drift on `others` harmless."""
    truth = list(map(Network(fp32).describe, others))

    def harmless(layers: list[str], share: float) -> Quantised | None:
        kept = round(share * len(layers))
        model = to_int8(fp32, examples, layers[kept:])
        drifts = list(map(relative_error, map(Network(model).describe, others), truth))
        if np.mean(drifts) <= _MEAN_DRIFT and np.max(drifts) <= _WORST_DRIFT:
            return Quantised(model, layers[kept:], layers[:kept])
        return None

    if whole := harmless(weighted_layers(onnx.load_from_string(fp32)), 0):
        return whole
    layers = most_fragile_first(fp32, examples[0])
    best = Quantised(fp32, [], layers)
    for share in _FLOAT_SHARES:
        if not (smaller := harmless(layers, share)):
            break
        best = smaller
    return best
