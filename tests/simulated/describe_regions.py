"""Runs under an emulator, with only NumPy and onnxruntime: NETWORK_PY MODEL REGIONS.npz OUT.npz."""

import platform
import runpy
import sys
from pathlib import Path

import numpy as np

if __name__ == "__main__":
    source, model, regions, out = sys.argv[1:]
    # By path, because importing the package would need OpenCV and Numba for this CPU too.
    network = runpy.run_path(source)["Network"](Path(model).read_bytes())
    np.savez(out, *map(network.describe, np.load(regions).values()))
    print(platform.machine())
