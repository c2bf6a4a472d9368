"""Runs under an emulator, with only NumPy and onnxruntime: REPOSITORY MODEL REGIONS.npz OUT.npz."""

import platform
import sys
from pathlib import Path

import numpy as np

if __name__ == "__main__":
    repository, model, regions, out = sys.argv[1:]
    sys.path.insert(0, repository)
    from edge_vein.inference.network import quickest_network

    pictures = list(np.load(regions).values())
    network = quickest_network(Path(model).read_bytes(), pictures[0])
    np.savez(out, *map(network.describe, pictures))
    print(platform.machine())
