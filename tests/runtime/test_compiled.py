"""The cache of compiled loops."""

import errno
import importlib.util
import random
import subprocess
import sys

import pytest
from numba import config
from numba.core import caching
from numba.core.dispatcher import Dispatcher

from edge_vein import Sensor
from edge_vein.compiled import ForgivingCache
from edge_vein.synthesis.people import captures


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Does what a new process would, with a loop that compiles quickly. Returns whether the cache served."""
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "loop.py").write_text(
        "from edge_vein.compiled import compiled\n@compiled\ndef twice(n): return 2 * n"
    )

    def run():
        spec = importlib.util.spec_from_file_location("edge_vein.loop", tmp_path / "loop.py")
        monkeypatch.setitem(sys.modules, spec.name, module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        assert module.twice(21) == 42
        return bool(module.twice.stats.cache_hits)

    return run


def test_every_loop_has_the_forgiving_cache():
    modules = [module for name, module in sys.modules.items() if name.startswith("edge_vein.")]
    loops = [value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher)]
    assert len(loops) > 5 and all(isinstance(loop._cache, ForgivingCache) for loop in loops)


FIRST_DECISION = """
import sys
from numba.core.event import install_recorder
from pathlib import Path
from edge_vein import Recognizer
from edge_vein.directory.directory import Directory

with Recognizer(directory := Directory.open(Path(sys.argv[1])), 1e-4) as recognizer:
    directory.matcher.pipeline.warm_up()
    with install_recorder("numba:compiler_lock") as loading:
        print(recognizer.identify(sys.argv[2]).identity, len(loading.buffer))
"""


def test_first_person_at_a_large_door_waits_for_no_compiler(recognizer, state, finger_files):
    for number in range(22):  # more than the shortlist
        recognizer.enroll(str(number), captures(Sensor(), 7, 2 + number, 1))
    command = [sys.executable, "-c", FIRST_DECISION, state, finger_files[0][4]]
    assert subprocess.check_output(command, text=True) == "ada 0\n"


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_cut_off_file_is_compiled_again_once(start, tmp_path, suffix):
    chance = random.Random(0)
    assert [start(), start()] == [False, True]
    for share in (0, chance.random(), chance.random()):
        (file,) = tmp_path.rglob(f"*.{suffix}")
        file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
        assert [start(), start()] == [False, True]


@pytest.mark.parametrize(
    ("step", "cause"),
    [("IndexDataCacheFile._open_for_write", errno.ENOSPC), ("_CacheLocator.ensure_cache_path", errno.EROFS)],
)
def test_full_or_read_only_disk_costs_only_time(start, monkeypatch, step, cause):
    def refuse(*_):
        raise OSError(cause, "cannot write")

    monkeypatch.setattr(f"{caching.__name__}.{step}", refuse)
    assert [start(), start()] == [False, False]
