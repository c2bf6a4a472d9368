"""The thread that makes every call into a camera's driver, so that no one else waits on it."""

import threading
import time
from collections.abc import Callable
from contextlib import closing

import numpy as np

from edge_vein.capture.cameras.fresh import FreshFrames
from edge_vein.capture.cameras.source import START_PATIENCE_S, CameraFault, CameraStarting, Source

READ_TIMEOUT_S = 0.5
_START_WAIT_S = 0.05  # keeps a caller that retries at once from spinning
FIRST_RETRY_S, LAST_RETRY_S = 0.25, 2.0
_LATE_FRAMES_BEFORE_REOPENING = 2  # one may be the fault of a busy computer
_REMEDY = "Check its cable and power; it is being reopened."
SILENT = f"gives no frames. {_REMEDY}"


class Worker(threading.Thread):
    """Sleeps until a frame is asked for. A source's faults are worded to follow the camera's name."""

    def __init__(
        self, camera: str, open_source: Callable[[], Source], share: float, fault: str | None = None
    ) -> None:
        super().__init__(name="camera", daemon=True)
        self._camera, self._open_source = camera, open_source
        self._changed = threading.Condition()
        self._share, self._fault = share, fault
        self._starting, self._stopping = fault is None, False
        self._asked_at: float | None = None
        self._frame: np.ndarray | None = None
        self._busy_since: float | None = time.monotonic()
        self._retry_s = FIRST_RETRY_S

    def read(self) -> np.ndarray:
        with self._changed:
            if self._starting:
                self._changed.wait_for(lambda: not self._starting, _START_WAIT_S)
            if self._starting and self.busy_seconds() < START_PATIENCE_S:
                raise CameraStarting(f"{self._camera} is starting.")
            if not self._starting and self._fault is None and (frame := self._ask()) is not None:
                return frame
            self._report(self._fault or SILENT)
            raise CameraFault(f"{self._camera} {self._fault}")

    def set_exposure(self, share: float) -> None:
        with self._changed:
            self._share = share
            self._changed.notify_all()

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._report("is closed.")

    def busy_seconds(self) -> float:
        """How long the driver has kept the thread."""
        since = self._busy_since
        return 0 if since is None else time.monotonic() - since

    def run(self) -> None:
        while not self._stopping:
            self._busy_since = time.monotonic()
            try:
                with closing(self._open_source()) as source:
                    self._serve(source)
            except CameraFault as fault:
                self._report(str(fault))
            except Exception as error:  # drivers raise whatever they like, and the thread must outlive it
                self._report(f"failed ({type(error).__name__}: {str(error).strip()}). {_REMEDY}")
            with self._changed:
                self._busy_since = None
                self._changed.wait_for(lambda: self._stopping, self._retry_s)
            self._retry_s = min(2 * self._retry_s, LAST_RETRY_S)

    def _serve(self, source: Source) -> None:
        frames, applied, late = FreshFrames(source), self._share, 0
        source.set_exposure(applied)
        frames.next(time.monotonic())  # a device that opens may still give nothing
        self._report(None)
        while late < _LATE_FRAMES_BEFORE_REOPENING:
            with self._changed:
                self._busy_since = None
                # A reader that gave up before this thread woke has left a fault to clear.
                while not (self._stopping or self._asked_at or self._fault or self._share != applied):
                    self._changed.wait()
                if self._stopping:
                    return
                self._busy_since = time.monotonic()
                asked_at, share = self._asked_at, self._share
            if share != applied:
                source.set_exposure(applied := share)
            if asked_at is not None:
                late = 0 if self._deliver(frames.next(asked_at), asked_at) else late + 1
            if late < _LATE_FRAMES_BEFORE_REOPENING:
                self._report(None)

    def _ask(self) -> np.ndarray | None:
        self._asked_at = time.monotonic()
        self._changed.notify_all()
        self._changed.wait_for(lambda: self._frame is not None or self._fault, READ_TIMEOUT_S)
        frame, self._frame, self._asked_at = self._frame, None, None
        return frame

    def _deliver(self, frame: np.ndarray, asked_at: float) -> bool:
        with self._changed:
            if self._asked_at != asked_at:
                return False
            self._frame, self._asked_at, self._retry_s = frame, None, FIRST_RETRY_S
            self._changed.notify_all()
            return True

    def _report(self, fault: str | None) -> None:
        with self._changed:
            self._fault, self._starting = fault, False
            self._changed.notify_all()
