"""Shows how far a long job has come, and keeps systemd from ending a start-up that is still working."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from edge_vein.notify import notify

T = TypeVar("T")
_QUIET_SECONDS = 1  # a job that is done by then shows nothing
_GRACE_MICROSECONDS = 300_000_000


def progress(items: Iterable[T], what: str, total: int) -> Iterator[T]:
    if not total:
        yield from items
        return
    from tqdm import tqdm

    # The main thread is the door's loop. Work on another must not hide from the watchdog that it is stuck.
    starting, next_ping = threading.current_thread() is threading.main_thread(), 0.0
    seconds = 0.2 if sys.stderr.isatty() else 5  # a log keeps every state of the bar
    for item in tqdm(items, what, total, delay=_QUIET_SECONDS, mininterval=seconds, unit=""):
        if starting and time.monotonic() >= next_ping:
            notify(f"EXTEND_TIMEOUT_USEC={_GRACE_MICROSECONDS}")
            notify("WATCHDOG=1")
            next_ping = time.monotonic() + 1
        yield item
