"""The TensorRT back end's logic, against a stand-in."""

import dataclasses
import logging
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest

from edge_vein.imaging.region import REGION_SHAPES
from edge_vein.inference import gpu_process
from edge_vein.inference.backends import open_backend
from edge_vein.inference.bundle import NETWORK, Bundle
from edge_vein.inference.network import Network
from fake_gpu import FakeGpu
from operating import until
from vein_export.cli import main as vein_export

BUNDLE = Bundle.load()
SHAPE = REGION_SHAPES["finger"]
FLATS = np.random.default_rng(0).standard_normal((8, *SHAPE), np.float32)
EXPECTED = [Network(BUNDLE.files[NETWORK]).describe(flat) for flat in FLATS]


def describes_rightly(backend):
    return np.array_equal([backend.describe(flat) for flat in FLATS], EXPECTED)


def ended(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    return True


@pytest.fixture
def gpu(monkeypatch, tmp_path):
    monkeypatch.setattr(gpu_process, "DEADLINE", 10)  # a busy test machine is not a hung GPU
    gpu = FakeGpu(tmp_path / "gpu").install(monkeypatch)
    yield gpu
    until(lambda: all(map(ended, set(gpu.pids) - {os.getpid()})))
    assert not gpu.noted("misuse")


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "engines"


@pytest.fixture
def start(cache, caplog):
    """Opens a back end, and waits until it has said what it runs on."""
    caplog.set_level(logging.INFO, "edge-vein")

    def start(choice="auto", bundle=BUNDLE):
        caplog.clear()
        backend = open_backend(bundle, SHAPE, choice, cache)
        until(lambda: "Running on" in caplog.text)
        return closing(backend)

    return start


def serving(start, **options):
    with start(**options) as backend:
        assert describes_rightly(backend)
        return backend.name


@pytest.mark.parametrize("version", ["10.3.0", "11.4.0"])
def test_builds_once_and_then_loads_from_the_cache(gpu, start, cache, version):
    gpu.set(version=version)
    assert serving(start) == serving(start) == "tensorrt"
    assert (gpu.builds, gpu.runs) == (1, 2 * (1 + len(FLATS)))
    assert [file.suffix for file in cache.iterdir()] == [".engine"] and cache.stat().st_mode & 0o077 == 0


def test_onnxruntime_serves_while_the_engine_builds(gpu, cache):
    gpu.set(stalling=["build"])
    with closing(open_backend(BUNDLE, SHAPE, "auto", cache)) as backend:
        assert describes_rightly(backend) and backend.name == "onnxruntime" and gpu.runs == 0
        gpu.set(stalling=[])
        until(lambda: backend.name == "tensorrt")


def test_closing_does_not_wait_out_a_build(gpu, cache, caplog):
    gpu.set(stalling=["build"])
    backend = open_backend(BUNDLE, SHAPE, "auto", cache)
    until(lambda: gpu.noted("stall"))
    backend.close()
    until(lambda: ended(gpu.pids[0]))
    assert backend.name == "onnxruntime" and describes_rightly(backend) and "not TensorRT" not in caplog.text


def test_closing_at_once_leaves_no_process_or_descriptor(gpu, cache):
    def held():
        return len(list(Path("/proc/self/fd").iterdir())), threading.active_count()

    before = held()
    for _ in range(10):
        open_backend(BUNDLE, SHAPE, "auto", cache).close()
    until(lambda: held() <= before)


def test_engine_outlives_the_thread_that_opened_it(gpu, start):
    with ThreadPoolExecutor(1) as pool:
        opened = pool.submit(start).result()
    with opened as backend:
        assert describes_rightly(backend) and backend.name == "tensorrt"
    assert "tensorrt" not in sys.modules


def test_choosing_onnxruntime_leaves_the_gpu_alone(gpu, cache):
    with closing(open_backend(BUNDLE, SHAPE, "onnxruntime", cache)) as backend:
        assert describes_rightly(backend) and backend.name == "onnxruntime"
    assert gpu.builds == 0 and not cache.exists()


@pytest.mark.parametrize(("choice", "level"), [("auto", logging.INFO), ("tensorrt", logging.WARNING)])
def test_absent_tensorrt_is_one_line(start, caplog, monkeypatch, choice, level):
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    assert serving(start, choice=choice) == "onnxruntime"
    assert [record.levelno for record in caplog.records] == [level] and "not installed" in caplog.text


def test_absent_pycuda_names_the_remedy(gpu, start, caplog):
    (gpu.folder / "pycuda/driver.py").unlink()
    assert serving(start) == "onnxruntime" and "tensorrt extra" in caplog.text


def test_old_tensorrt_is_not_used(gpu, start, caplog):
    gpu.set(version="8.6.2")
    assert serving(start) == "onnxruntime" and "8.6.2 is not supported" in caplog.text
    assert "JetPack 6.1" in caplog.text


@pytest.mark.parametrize(
    ("call", "why"),
    [
        ("init", "no GPU can be used"),
        ("parse", "unsupported node"),
        ("build", "could not build"),
        ("deserialize", "failed to load"),
        ("mem_alloc", "mem_alloc failed"),
        ("execute", "failed to run"),
    ],
)
def test_failed_set_up_says_why_and_keeps_nothing(gpu, start, cache, caplog, call, why):
    gpu.set(failing=[call])
    assert serving(start) == "onnxruntime"
    assert why in caplog.messages[-1] and caplog.records[-1].levelno == logging.WARNING
    assert not list(cache.glob("*"))


def test_engine_that_disagrees_never_serves(gpu, start, cache, caplog):
    gpu.set(gain=1.2)
    assert serving(start) == "onnxruntime" and "from the bundle's reference" in caplog.text
    assert gpu.runs == 1 and not list(cache.glob("*"))


@pytest.mark.parametrize(
    "spoil", [lambda c: b"", lambda c: c[:-1], lambda c: c[:-1] + b"?"], ids=["empty", "cut off", "altered"]
)
def test_damaged_engine_is_rebuilt(gpu, start, cache, caplog, spoil):
    serving(start)
    (file,) = cache.iterdir()
    whole = file.read_bytes()
    file.write_bytes(spoil(whole))
    assert serving(start) == "tensorrt" and "cut off or damaged" in caplog.text
    assert gpu.builds == 2 and file.read_bytes() == whole


def test_engine_that_no_longer_loads_is_rebuilt(gpu, start):
    serving(start)
    gpu.set(driver=2)
    assert serving(start) == "tensorrt" and gpu.builds == 2


def test_cached_engine_is_checked_again_at_each_start(gpu, start, caplog):
    serving(start)
    gpu.set(failing=["arithmetic"])
    assert serving(start) == "onnxruntime" and "Not using the cached engine" in caplog.text


@pytest.mark.parametrize("change", ["version", "model_name", "model"])
def test_stale_engine_is_replaced(gpu, start, cache, change):
    serving(start)
    (stale,) = cache.iterdir()
    bundle = BUNDLE
    if change == "model":
        commented = BUNDLE.files[NETWORK] + b"\x32\x01x"  # the same network, with a doc string
        bundle = dataclasses.replace(BUNDLE, files=BUNDLE.files | {NETWORK: commented})
    else:
        gpu.set(**{change: gpu.get(change) + "1"})
    assert serving(start, bundle=bundle) == "tensorrt"
    assert gpu.builds == 2 and not stale.exists() and len(list(cache.iterdir())) == 1


def test_cache_that_cannot_be_written_costs_only_the_build(gpu, start, cache, caplog):
    cache.touch()
    assert serving(start) == "tensorrt" and "Cannot keep the engine" in caplog.text


@pytest.mark.parametrize("call", ["execute", "synchronize", "arithmetic"])
def test_later_error_falls_back_without_losing_the_frame(gpu, start, caplog, call):
    with start() as backend:
        gpu.set(failing=[call])
        assert describes_rightly(backend) and backend.name == "onnxruntime"
    assert caplog.text.count("not TensorRT") == 1


def test_hang_falls_back_for_good(gpu, start, caplog, monkeypatch):
    with start() as backend:
        monkeypatch.setattr(gpu_process, "DEADLINE", 0.05)
        gpu.set(stalling=["synchronize"])
        assert describes_rightly(backend) and caplog.text.count("no answer") == 1
        until(lambda: ended(gpu.pids[0]))
        assert describes_rightly(backend) and backend.name == "onnxruntime"


@pytest.mark.parametrize("call", ["build", "synchronize"])
def test_crash_falls_back_without_losing_the_frame(gpu, start, cache, caplog, call):
    gpu.set(stalling=["build"] * (call == "build"))
    with closing(open_backend(BUNDLE, SHAPE, "auto", cache)) as backend, ThreadPoolExecutor(1) as pool:
        until(lambda: call == "build" or backend.name == "tensorrt")
        gpu.set(stalling=[call])
        described = pool.submit(describes_rightly, backend)
        until(lambda: gpu.noted("stall"))
        os.kill(gpu.pids[0], signal.SIGKILL)
        until(lambda: "its process ended by a signal (Killed)" in caplog.text)
        assert described.result() and backend.name == "onnxruntime" and not backend.starting
    gpu.set(stalling=[])
    assert serving(start) == "tensorrt"


def test_threads_get_their_own_answers(gpu, start):
    with start() as backend, ThreadPoolExecutor(4) as pool:
        assert all(pool.map(describes_rightly, [backend] * 8)) and backend.name == "tensorrt"


def test_another_shape_goes_to_onnxruntime_and_spoils_nothing(gpu, start):
    palm = BUNDLE.reference(REGION_SHAPES["palm"])
    with start() as backend:
        assert palm.check(backend.describe(palm.flat)) < 0.03 and backend.name == "tensorrt"


@pytest.mark.parametrize(("end", "status"), [("pass", 0), ("os.kill(os.getpid(), 9)", -9)])
def test_hung_build_neither_keeps_its_parent_alive_nor_outlives_it(gpu, cache, end, status):
    gpu.set(stalling=["build"])
    script = f"""
import os, pathlib
from edge_vein.inference.backends import Bundle, open_backend
backend = open_backend(Bundle.load(), {SHAPE}, "auto", pathlib.Path({str(cache)!r}))
input()
{end}
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as parent:
        until(lambda: gpu.noted("stall"))
        parent.communicate(b"\n", timeout=60)
    assert parent.returncode == status
    until(lambda: ended(gpu.pids[0]))


def test_vein_export_builds_the_engines_that_the_daemon_loads(gpu, start, cache):
    assert vein_export(["--engine", str(cache)]) == 0
    assert len(list(cache.iterdir())) == gpu.builds == len(REGION_SHAPES)
    assert serving(start) == "tensorrt" and gpu.builds == len(REGION_SHAPES)


def test_vein_export_says_why_it_cannot(gpu, cache, capsys, monkeypatch):
    cache.touch()
    assert vein_export(["--engine", str(cache)]) == 2 and str(cache) in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "tensorrt", None)
    assert vein_export(["--engine", str(cache)]) == 2
    assert "Cannot build an engine on this machine: TensorRT is not installed" in capsys.readouterr().err


@pytest.mark.parametrize("words", ["", "run", "--out b", "run --engine e", "run --out b --model m"])
def test_vein_export_refuses_half_a_command(words, capsys):
    assert vein_export(words.split()) == 2 and "Give either" in capsys.readouterr().err
