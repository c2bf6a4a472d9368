"""A stand-in for tensorrt and pycuda.driver, with onnxruntime underneath. It shows only our logic.

It keeps their rules: calls need the calling thread's context, copies happen only once the stream is
synchronised, TensorRT fails by return value, and everything is freed before the context is popped.
"""

import ctypes
import json
import os
import sys
import threading
import weakref
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from edge_vein.inference.network import OUTPUT, Network


class CudaError(Exception):
    pass


class Thing:
    """Like SimpleNamespace, but hashable and weakly referable."""

    def __init__(self, **attributes):
        vars(self).update(attributes)


class Allocation(Thing):
    def __int__(self):
        return id(self)


class FakeGpu:
    """What a test sets and counts. It is kept in files, since the libraries run in another process."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def install(self, monkeypatch):
        (self.folder / "pycuda").mkdir(parents=True)
        (self.folder / "events").touch()
        self.set(
            version="10.3.0",
            model_name="Orin",
            failing=[],  # the names of calls that fail
            stalling=[],  # and of those that hold the interpreter's lock, until taken off this list
            gain=1.0,  # of engines built from now on: anything else is a miscompiled one
            driver=1,  # engines built under another do not load
        )
        for file, name in (("tensorrt.py", "trt"), ("pycuda/driver.py", "cuda")):
            (self.folder / file).write_text(
                f"import sys\nsys.path.append({str(Path(__file__).parent)!r})\nimport fake_gpu\n"
                f"globals().update(fake_gpu.libraries({str(self.folder)!r}).{name})"
            )
        monkeypatch.syspath_prepend(self.folder)
        monkeypatch.setenv("PYTHONPATH", str(self.folder), prepend=os.pathsep)
        for name in ("tensorrt", "pycuda", "pycuda.driver"):  # forgotten when the test ends
            monkeypatch.setitem(sys.modules, name, None)
            del sys.modules[name]
        return self

    def set(self, **settings):
        for name, value in settings.items():
            (self.folder / "draft").write_text(json.dumps(value))
            (self.folder / "draft").replace(self.folder / f"{name}.json")

    def get(self, name):
        return json.loads((self.folder / f"{name}.json").read_text())

    def note(self, kind, detail=""):
        with (self.folder / "events").open("a") as events:
            print(kind, detail, file=events)

    def noted(self, kind):
        lines = (line.partition(" ") for line in (self.folder / "events").read_text().splitlines())
        return [detail for seen, _, detail in lines if seen == kind]

    @property
    def builds(self):
        return len(self.noted("build"))

    @property
    def runs(self):
        return len(self.noted("run"))

    @property
    def pids(self):
        """Of the processes that have taken the GPU."""
        return list(map(int, self.noted("push")))


class Libraries:
    def __init__(self, folder):
        self._gpu = FakeGpu(folder)
        self._owner = None  # the thread that has pushed the context
        self._alive, self._memory = weakref.WeakSet(), weakref.WeakValueDictionary()
        self._queued = []
        self.trt = {
            "__version__": self._gpu.get("version"),
            "Logger": type("Logger", (), {"WARNING": 2, "__init__": lambda self, severity: None}),
            "NetworkDefinitionCreationFlag": SimpleNamespace(STRONGLY_TYPED=1),
            "MemoryPoolType": SimpleNamespace(WORKSPACE=0),
            "Builder": self._builder,
            "OnnxParser": self._parser,
            "Runtime": lambda logger: self._held(Thing(deserialize_cuda_engine=self._deserialize)),
        }
        self.cuda = {
            "Error": CudaError,
            "init": lambda: self._raise_if_failing("init"),
            "Device": self._device,
            "Stream": lambda: self._held(Thing(handle=7, synchronize=self._synchronize)),
            "pagelocked_empty": lambda shape, dtype: self._on_owner() and np.zeros(shape, dtype),
            "mem_alloc": self._allocate,
            "memcpy_htod_async": lambda device, host, stream: self._enqueue(
                np.copyto, device.data, host.ravel()
            ),
            "memcpy_dtoh_async": lambda host, device, stream: self._enqueue(
                np.copyto, host.ravel(), device.data
            ),
        }

    def _device(self, number):
        return Thing(
            name=lambda: self._gpu.get("model_name"),
            compute_capability=lambda: (8, 7),
            retain_primary_context=lambda: Thing(push=self._push, pop=self._pop),
        )

    def _push(self):
        self._owner = threading.current_thread()
        self._gpu.note("push", os.getpid())

    def _pop(self):
        self._on_owner()
        if self._alive:
            self._gpu.note("misuse", "objects outlived the context")
        self._owner = None

    def _allocate(self, size):
        self._raise_if_failing("mem_alloc")
        allocation = self._held(Allocation(data=np.zeros(size // 4, np.float32)))
        self._memory[int(allocation)] = allocation
        return allocation

    def _enqueue(self, *call):
        self._on_owner()
        self._queued.append(call)
        return True

    def _synchronize(self):
        self._stall("synchronize")
        queued, self._queued = self._queued, []
        self._raise_if_failing("synchronize")
        for function, *arguments in queued:
            function(*arguments)

    def _builder(self, logger):
        self._on_owner()
        shapes, profiles = {}, []
        profile = Thing(set_shape=lambda name, least, usual, most: shapes.update({name: usual}))
        config = Thing(
            add_optimization_profile=profiles.append, set_memory_pool_limit=lambda pool, size: None
        )

        def build(network, config):
            self._stall("build")
            self._gpu.note("build")
            if "build" in self._gpu.get("failing") or not profiles or not network.strongly_typed:
                return None
            shape = shapes[Network(network.model).reads]
            return memoryview(
                json.dumps([self._gpu.get("driver"), self._gpu.get("gain"), shape]).encode()
                + b"\n"
                + network.model
            )

        return Thing(
            create_network=lambda flags: Thing(strongly_typed=flags == 2),
            create_optimization_profile=lambda: profile,
            create_builder_config=lambda: config,
            build_serialized_network=build,
        )

    def _parser(self, network, logger):
        def parse(model):
            network.model = model
            network.get_input = lambda number: Thing(name=Network(model).reads)
            return "parse" not in self._gpu.get("failing")

        return Thing(parse=parse, num_errors=1, get_error=lambda number: "unsupported node")

    def _deserialize(self, plan):
        header, model = plan.split(b"\n", 1)
        driver, gain, shape = json.loads(header)
        if driver != self._gpu.get("driver") or "deserialize" in self._gpu.get("failing"):
            return None
        network = Network(model)
        return self._held(
            Thing(
                get_tensor_name=(network.reads, OUTPUT).__getitem__,
                create_execution_context=lambda: self._context(network, gain, tuple(shape)),
            )
        )

    def _context(self, network, gain, shape):
        *cells, channels = network.describe(np.zeros(shape[2:], np.float32)).shape
        shapes, addresses = {network.reads: shape, OUTPUT: (1, channels, *cells)}, {}

        def run():
            self._gpu.note("run")
            descriptors = network.describe(self._memory[addresses[network.reads]].data.reshape(shape[2:]))
            scale = np.nan if "arithmetic" in self._gpu.get("failing") else gain
            self._memory[addresses[OUTPUT]].data[:] = scale * np.moveaxis(descriptors, -1, 0).ravel()

        return self._held(
            Thing(
                set_input_shape=lambda name, given: (name, given) == (network.reads, shape),
                get_tensor_shape=shapes.__getitem__,
                set_tensor_address=lambda name, address: addresses.setdefault(name, address) == address,
                execute_async_v3=lambda stream: (
                    "execute" not in self._gpu.get("failing") and self._enqueue(run)
                ),
            )
        )

    def _held(self, thing):
        self._on_owner()
        self._alive.add(thing)
        return thing

    def _on_owner(self):
        if threading.current_thread() is not self._owner:
            self._gpu.note("misuse", "a call from a thread without the context")
        return True

    def _raise_if_failing(self, call):
        if call in self._gpu.get("failing"):
            raise CudaError(f"{call} failed")

    def _stall(self, call):
        """Like TensorRT's bindings, this lets no other thread of its process run."""
        while call in self._gpu.get("stalling"):
            self._gpu.note("stall", call)
            ctypes.PyDLL(None).usleep(int(float(os.environ.get("FAKE_GPU_STALL", 0.05)) * 1e6))


libraries = cache(Libraries)  # the two modules share one GPU
