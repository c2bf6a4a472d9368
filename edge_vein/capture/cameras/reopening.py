"""A camera that outlives unplugging and hung drivers."""

from collections.abc import Callable

import numpy as np

from edge_vein.capture.cameras.source import START_PATIENCE_S, CameraFault, Source
from edge_vein.capture.cameras.worker import SILENT, Worker

STUCK_S = 2.0 * START_PATIENCE_S
MOST_STUCK_THREADS = 3
CLOSE_TIMEOUT_S = 2.0
_LEAST_SHARE = 1e-4


class ReopeningCamera:
    """Opens its source in the background, and again after every fault. One thread at a time may read."""

    def __init__(self, name: str, open_source: Callable[[], Source]) -> None:
        self._name, self._open_source = name, open_source
        self._share = 1.0
        self._closed = False
        self._stuck: list[Worker] = []
        self._worker = self._start_worker(None)

    def read(self) -> np.ndarray:
        if self._closed:
            raise CameraFault(f"{self._name} is closed.")
        if self._worker.busy_seconds() > STUCK_S:
            self._replace_worker()
        return self._worker.read()

    def set_exposure(self, share: float) -> None:
        self._share = min(share, 1.0) if share > _LEAST_SHARE else _LEAST_SHARE  # NaN too
        self._worker.set_exposure(self._share)

    def close(self) -> None:
        self._closed = True
        self._worker.stop()
        self._worker.join(CLOSE_TIMEOUT_S)

    def _replace_worker(self) -> None:
        """A thread inside a driver cannot be ended. It closes its source if the driver ever lets go."""
        self._stuck = [worker for worker in self._stuck if worker.is_alive()]
        if len(self._stuck) >= MOST_STUCK_THREADS:
            raise CameraFault(f"{self._name} has a driver that keeps hanging. Replug it, or reboot.")
        self._worker.stop()
        self._stuck.append(self._worker)
        self._worker = self._start_worker(SILENT)

    def _start_worker(self, fault: str | None) -> Worker:
        worker = Worker(self._name, self._open_source, self._share, fault)
        worker.start()
        return worker
