"""A torch network in the place of a back end, so that the runtime's own evaluation can measure it."""

import numpy as np
import torch

from edge_vein.inference.network import Input


class TorchDescriber:
    name = "torch"
    starting = False
    aligned = True

    def __init__(self, network: torch.nn.Module, reads: Input) -> None:
        self.network, self.reads = network.eval(), reads

    def describe(self, picture: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return self.network(torch.from_numpy(picture)[None, None])[0].movedim(0, -1).numpy()

    def close(self) -> None:
        """It holds only memory."""
