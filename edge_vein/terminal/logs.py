"""The daemon's log, written on its own thread so that a stuck reader never delays the door."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging.handlers import QueueHandler, QueueListener
from queue import Full, Queue

_BACKLOG = 10_000


class _DroppingHandler(QueueHandler):
    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(Full):
            super().enqueue(record)


@contextmanager
def background_log() -> Iterator[None]:
    lines: Queue[logging.LogRecord] = Queue(_BACKLOG)
    stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "  # the journal adds its own
    handler, writer = _DroppingHandler(lines), QueueListener(lines, logging.StreamHandler())
    handler.setFormatter(logging.Formatter(stamp + "%(levelname)s %(message)s"))
    log = logging.getLogger("edge-vein")
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    writer.start()
    try:
        yield
    finally:
        log.removeHandler(handler)
        with suppress(Full):
            writer.stop()
