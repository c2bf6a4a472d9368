"""The product's build function on TensorRT for RTX, which builds with no GPU but runs nothing.

That is a separate, proprietary product, used for this gate alone. .ci/targets installs it.
"""

from importlib import import_module
from pathlib import Path

import pytest

from edge_vein import VeinError
from edge_vein.imaging.region import REGION_SHAPES
from edge_vein.inference.bundle import NETWORK, Bundle
from edge_vein.inference.engine import build_engine

MODEL = Bundle.load().files[NETWORK]


@pytest.fixture
def trt(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "build" / "targets" / "tensorrt-rtx")
    import_module("tensorrt_rtx_libs")  # loads the shared libraries
    return import_module("tensorrt_rtx_bindings")


@pytest.mark.parametrize("shape", REGION_SHAPES.values())
def test_shipped_model_builds(trt, shape):
    assert len(build_engine(trt, MODEL, shape)) > len(MODEL) / 2  # it holds at least the weights


def test_parser_errors_reach_the_user(trt):
    with pytest.raises(VeinError, match=r"cannot read the model: .*Failed to parse"):
        build_engine(trt, MODEL[:1000], REGION_SHAPES["finger"])
