"""The process that does all GPU work for `gpu_process.py`. Its argument is a socket's descriptor."""

import ctypes
import logging
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from edge_vein.errors import VeinError
from edge_vein.inference.gpu import open_engine

_PR_SET_PDEATHSIG = 1


class _ToParent(logging.Handler):
    def __init__(self, link: Connection) -> None:
        super().__init__()
        self._link = link

    def emit(self, record: logging.LogRecord) -> None:
        self._link.send(("log", record.levelno, record.getMessage()))


def main(descriptor: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # systemd sends it to both, and the parent ends this one
    with suppress(OSError):  # if a build takes all the memory, the kernel is to kill this and not the door
        Path("/proc/self/oom_score_adj").write_text("1000")
    link = Connection(descriptor)
    logging.basicConfig(level=logging.INFO, handlers=[_ToParent(link)])
    with suppress(EOFError, ConnectionError):  # the parent has gone
        try:
            with open_engine(*link.recv()) as engine:
                link.send(("ready",))
                while True:
                    link.send(("described", engine.describe(link.recv())))
        except VeinError as error:
            link.send(("failed", str(error)))
        except Exception as error:  # the GPU's libraries raise whatever they like
            link.send(("failed", f"{type(error).__name__}: {error}"))


if __name__ == "__main__":
    main(int(sys.argv[1]))
