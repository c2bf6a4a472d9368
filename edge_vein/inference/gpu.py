"""From a network to a checked TensorRT engine on this machine's GPU."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from edge_vein.errors import VeinError
from edge_vein.inference.engine import Engine, build_engine
from edge_vein.inference.engine_cache import EngineCache
from edge_vein.inference.reference import Reference

log = logging.getLogger("edge-vein")

_VERSIONS = ("10", "11")


@contextmanager
def open_engine(
    model: bytes, reference: Reference, folder: Path, *, must_keep: bool = False
) -> Iterator[Engine]:
    """The cached engine if it passes the check, or else a new one. Use it on the calling thread alone."""
    trt, cuda = _libraries()
    shape = reference.flat.shape
    log.info("Setting up TensorRT %s. Until it is ready, onnxruntime serves.", trt.__version__)
    with _current_context(cuda) as gpu, closing(Engine(trt, cuda, shape)) as engine:
        cache = EngineCache(folder, model, trt.__version__, gpu, shape)
        if not _load_cached(engine, cache, reference):
            log.info("Building a TensorRT engine for %s.", gpu)
            plan = build_engine(trt, model, shape)
            _load_checked(engine, plan, reference)
            _keep(plan, cache, must_keep)
        yield engine


def _libraries() -> tuple[Any, Any]:
    try:
        trt = import_module("tensorrt")
    except (ImportError, OSError) as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "tensorrt":
            raise VeinError("TensorRT is not installed.") from None
        raise VeinError(f"TensorRT is installed but does not load: {error}.") from None
    if trt.__version__.split(".")[0] not in _VERSIONS:
        raise VeinError(
            f"TensorRT {trt.__version__} is not supported. Install {' or '.join(_VERSIONS)}: "
            "on a Jetson, JetPack 6.1 or later."
        )
    try:
        return trt, import_module("pycuda.driver")
    except (ImportError, OSError) as error:
        raise VeinError(f"pycuda does not load ({error}). Install Edge Vein's tensorrt extra.") from None


@contextmanager
def _current_context(cuda: Any) -> Iterator[str]:
    """Yields the GPU's description. The primary context is the one that TensorRT's own CUDA calls use."""
    try:
        cuda.init()
        device = cuda.Device(0)
        gpu = "{} (compute capability {}.{})".format(device.name(), *device.compute_capability())
        context = device.retain_primary_context()
        context.push()
    except cuda.Error as error:
        raise VeinError(
            f"no GPU can be used ({error}). Check the driver, and this user's groups (video, render)."
        ) from None
    try:
        yield gpu
    finally:
        context.pop()


def _load_cached(engine: Engine, cache: EngineCache, reference: Reference) -> bool:
    try:
        if (plan := cache.read()) is not None:
            _load_checked(engine, plan, reference)
            return True
    except VeinError as error:
        log.warning("Not using the cached engine %s: %s", cache.path, error)
    return False


def _load_checked(engine: Engine, plan: bytes, reference: Reference) -> None:
    engine.load(plan)
    reference.check(engine.describe(reference.flat))


def _keep(plan: bytes, cache: EngineCache, must_keep: bool) -> None:
    try:
        cache.write(plan)
    except OSError as error:
        if must_keep:
            raise
        log.warning("Cannot keep the engine, so the next start builds it again: %s", error)
