"""Shares short jobs between the caller and the other cores. Compiled loops let threads run side by side."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

T = TypeVar("T")
_CORES = os.cpu_count() or 1
_JOBS_PER_THREAD = 4  # fewer are done before a thread has woken


def shared_out(jobs: Sequence[Callable[[], T]]) -> list[T]:
    """The caller takes jobs too, so it never waits for a thread that has yet to start."""
    results: dict[int, T] = {}
    waiting = enumerate(jobs)

    def work() -> None:
        for number, job in waiting:
            results[number] = job()

    threads = min(_CORES, len(jobs) // _JOBS_PER_THREAD)
    helpers = [_pool(os.getpid()).submit(work) for _ in range(threads - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[number] for number in range(len(jobs))]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Kept, since starting a thread takes as long as its share. A forked process has to start its own."""
    return ThreadPoolExecutor(_CORES)
