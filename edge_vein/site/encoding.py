"""Encodes the frames that other doors took. Many are left to other processes, so no decision waits."""

import os
import signal
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context, parent_process

import cv2

from edge_vein.directory.change import Change
from edge_vein.directory.directory import Directory
from edge_vein.directory.documents import Credential
from edge_vein.directory.matcher import KeptFrames, Matcher
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE
from edge_vein.recognition import cache
from edge_vein.recognition.enrolment import same_fingers
from edge_vein.recognition.gallery import BLOCK_SIZE, Block, Gallery, Member
from edge_vein.recognition.pipeline import BundlePipeline
from edge_vein.site.frames import Fetched
from edge_vein.storage.setup import Setup, bundle_of
from edge_vein.storage.store import Cache, Capture, Store

Entries = dict[Cache, dict[str, bytes]]
_FEW = 32  # encoding so many takes less than starting the workers
_pipeline: BundlePipeline  # a worker's own


@dataclass(frozen=True)
class Encoded:
    stamp: str
    blocks: list[Future[Entries]]

    def wait(self) -> None:
        wait(self.blocks)

    def save(self, directory: Directory) -> None:
        """In a change, whose matcher then finds them, and drops any that is no longer wanted."""
        if self.stamp == directory.matcher.pipeline.stamp:
            for block in self.blocks:
                for name, made in block.result().items():
                    directory.store.update_cache(name, self.stamp, made.items(), ())


class Encoder:
    def __init__(self, directory: Directory, credentials: int) -> None:
        with directory.lock:
            self._directory, self._matcher, setup = directory, directory.matcher, directory.store.setup
        self._pool: Executor
        self._encode: Callable[[Sequence[KeptFrames]], Entries]
        if credentials > _FEW:
            self._pool = ProcessPoolExecutor(None, get_context("spawn"), _start_worker, (setup,))
            self._encode = _work
        else:
            self._pool, self._encode = ThreadPoolExecutor(1), partial(_cache_entries, self._matcher.pipeline)

    def submit(self, fetched: Fetched) -> Encoded:
        credentials = filter(None, map(self._directory.snapshot.credentials.get, fetched))
        store = self._directory.store
        jobs = [KeptFrames.of(c, fetched[c.id], store) for c in filter(self._matcher.reads, credentials)]
        blocks = [jobs[start : start + BLOCK_SIZE] for start in range(0, len(jobs), BLOCK_SIZE)]
        return Encoded(self._matcher.pipeline.stamp, [self._pool.submit(self._encode, b) for b in blocks])

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)


def same_among(
    matcher: Matcher, store: Store, change: Change, others: Sequence[tuple[Credential, Sequence[Capture]]]
) -> list[str]:
    """Which of the others is a finger that the change enrols."""
    members = _members(matcher.pipeline, [KeptFrames.of(*other, store) for other in others])
    probes = [capture.reference for captures in change.captures.values() for capture in captures]
    rate = DEFAULT_FALSE_ACCEPT_RATE * len(members) / max(len(members) + len(matcher.gallery.ids), 1)
    return same_fingers(matcher.pipeline, probes, Gallery.of(members), rate) if members else []


def _cache_entries(pipeline: BundlePipeline, jobs: Sequence[KeptFrames]) -> Entries:
    """What the matcher would make for them, and then finds in the store. At most one block's."""
    members = _members(pipeline, jobs)
    entries: Entries = {"templates": {each.id: cache.pack_references(each.references) for each in members}}
    if len(members) == BLOCK_SIZE:
        block = Block.of(members)
        entries["heads"] = {cache.block_key(block): cache.pack_block(block)}
    return entries


def _members(pipeline: BundlePipeline, jobs: Sequence[KeptFrames]) -> list[Member]:
    return [Member(job.credential, made) for job in jobs if (made := job.references(pipeline))]


def _start_worker(setup: Setup) -> None:
    def end_with_daemon() -> None:
        if daemon := parent_process():
            daemon.join()
            os._exit(0)

    global _pipeline
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))  # unlike a nice one, it gives way at once
    cv2.setNumThreads(1)  # there is a worker for each core
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_daemon, daemon=True).start()
    _pipeline = BundlePipeline(setup.sensor, bundle_of(setup.model))


def _work(jobs: Sequence[KeptFrames]) -> Entries:
    return _cache_entries(_pipeline, jobs)
