"""Plays a Show in a thread, so that a slow camera read does not stretch a beep."""

import threading
import time
from collections.abc import Callable

from vein_bridge.patterns import STEP_SECONDS, Show


class Player:
    def __init__(self, show: Show, write: Callable[[int], None]) -> None:
        self.error: OSError | None = None  # what stopped the thread
        self._show, self._write = show, write
        self._started = time.monotonic()
        self._changed = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="panel lights", daemon=True)
        self._thread.start()

    def play(self, show: Show) -> None:
        with self._changed:
            if show.number != self._show.number:
                self._started = time.monotonic()
            self._show = show
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def _run(self) -> None:
        with self._changed:
            while not self._closed:
                index, into_step = divmod(time.monotonic() - self._started, STEP_SECONDS)
                try:
                    self._write(self._show.step(int(index)))
                except OSError as error:
                    self.error = error
                    return
                self._changed.wait(STEP_SECONDS - into_step)
