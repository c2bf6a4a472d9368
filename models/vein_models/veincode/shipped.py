"""Reads the shipped bundle's weights back into the network, so that fine-tuning needs no run."""

import numpy as np
import onnx
import torch
from torch import nn

from edge_vein.inference.bundle import NETWORK, Bundle


@torch.no_grad()
def load_shipped(network: nn.Module, pictures: torch.Tensor) -> None:
    """Export folded each batch normalisation into its convolution. Here each is set to add just the bias.

    It does so on batches like `pictures`, so training starts from the shipped function.
    """
    folded = iter(_convolutions(onnx.load_from_string(Bundle.load().files[NETWORK]).graph))
    for layer in network.eval().children():
        if isinstance(layer, nn.Conv2d):
            weight, bias = map(torch.tensor, next(folded))
            layer.weight.copy_(weight)
        elif isinstance(layer, nn.BatchNorm2d):
            variance, mean = torch.var_mean(pictures, (0, 2, 3))
            # The last has no weights of its own. It was trained to give a mean of 0 and a variance of 1.
            layer.running_mean, layer.running_var = -bias, torch.ones_like(bias)
            if layer.affine:
                layer.running_mean, layer.running_var = mean, variance
                layer.weight.copy_((variance + layer.eps).sqrt())
                layer.bias.copy_(mean + bias)
        pictures = layer(pictures)
    network.train()


def _convolutions(graph: onnx.GraphProto) -> list[tuple[np.ndarray, np.ndarray]]:
    tensors = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in tensors:
            tensors[node.output[0]] = tensors[node.input[0]] * tensors[node.input[1]].reshape(-1, 1, 1, 1)
    return [(tensors[node.input[1]], tensors[node.input[2]]) for node in graph.node if node.op_type == "Conv"]
