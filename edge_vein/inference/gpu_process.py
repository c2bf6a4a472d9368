"""Runs TensorRT in a child process.

Its set-up holds the interpreter's lock for seconds, and a call into it can hang or crash. None of that may
reach the process that keeps the panel's heartbeat. `gpu_child.py` is the other end.
"""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Pipe
from pathlib import Path
from queue import Empty, SimpleQueue

import numpy as np

from edge_vein.inference.reference import Reference

log = logging.getLogger("edge-vein")

DEADLINE = 0.5  # seconds that someone at the door may wait for the GPU, once
_CLOSING_TIME = 2.0
_LONGEST_BUILD_SECONDS = 600


def await_engine(starting: Callable[[], bool]) -> None:
    """For commands that measure the GPU. A door never waits for it."""
    deadline = time.monotonic() + _LONGEST_BUILD_SECONDS
    while starting() and time.monotonic() < deadline:
        time.sleep(0.1)


class GpuProcess:
    def __init__(self, model: bytes, reference: Reference, cache: Path) -> None:
        self.failure: str | None = None
        self._ready = self._stopped = False
        self._stopping, self._one_at_a_time = threading.Lock(), threading.Lock()
        self._answers: SimpleQueue[np.ndarray | None] = SimpleQueue()
        self._child: subprocess.Popen[bytes] | None = None
        job = model, reference, cache.absolute()
        # The kernel kills the child when the thread that started it ends, so it gets a thread of its own.
        self._thread = threading.Thread(target=self._supervise, args=(job,), name="gpu", daemon=True)
        self._thread.start()

    @property
    def serving(self) -> bool:
        return self._ready and not self._stopped

    @property
    def starting(self) -> bool:
        return not (self._ready or self._stopped)

    def describe(self, picture: np.ndarray) -> np.ndarray | None:
        """None if the GPU is not ready or has failed."""
        with self._one_at_a_time:  # so that the deadline times the GPU, not a queue
            if not self.serving:
                return None
            with suppress(OSError):  # the thread says what became of the child
                self._link.send(picture)  # one picture fits the socket's buffer, so this never waits
            try:
                return self._answers.get(timeout=DEADLINE)
            except Empty:
                self._stop(f"the GPU gave no answer within {DEADLINE} s.")
                return None

    def close(self) -> None:
        self._stop(None)
        self._thread.join(_CLOSING_TIME)

    def _supervise(self, job: tuple[bytes, Reference, Path]) -> None:
        try:
            if child := self._start():
                with self._link, suppress(EOFError, OSError):
                    self._link.send(job)
                    self._listen()
                self._stop(f"its process ended {_how(child.wait())}.")
        except OSError as error:
            self._stop(f"its process cannot be started: {error.strerror}.")

    def _start(self) -> "subprocess.Popen[bytes] | None":
        search_path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        with self._stopping:
            if not self._stopped:
                self._link, theirs = Pipe()
                with theirs:
                    self._child = subprocess.Popen(
                        [sys.executable, "-m", "edge_vein.inference.gpu_child", str(theirs.fileno())],
                        stdin=subprocess.DEVNULL,
                        cwd="/",  # -m would import from the current folder
                        env=os.environ | {"PYTHONPATH": search_path},
                        pass_fds=[theirs.fileno()],
                        start_new_session=True,  # out of Ctrl-C's reach
                    )
            return self._child

    def _listen(self) -> None:
        while True:
            match self._link.recv():
                case ("log", level, message):
                    log.log(level, "%s", message)
                case ("ready",):
                    self._ready = True
                    log.info("Running on TensorRT: its engine agrees with the bundle's reference outputs.")
                case ("described", descriptors):
                    self._answers.put(descriptors)
                case ("failed", reason):
                    self._stop(reason)

    def _stop(self, failure: str | None) -> None:
        """The driver frees whatever a killed process held, and nothing else ends a build or a hang."""
        with self._stopping:
            if self._stopped:
                return
            if failure:
                log.warning("Running on onnxruntime, not TensorRT: %s", failure)
            self.failure, self._stopped = failure, True
            if self._child:
                self._child.kill()
            self._answers.put(None)


def _how(status: int) -> str:
    return f"by a signal ({signal.strsignal(-status)})" if status < 0 else f"with status {status}"
