"""Runs an edge-vein command, or the daemon, again and again in order to kill it. Each is a cheap fork."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager, redirect_stdout
from pathlib import Path

from edge_vein.cli.main import main
from operating import ManagedDoor
from vein_bridge.line_feed import LineFeed

_CALLS = {"execute", "executemany", "__exit__", "fsync", "mkdir", "replace", "rmdir", "unlink"}


def forker(**environment):
    command = [sys.executable, Path(__file__)]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    )


class ForkedDoor(ManagedDoor):
    @contextmanager
    def forked(self, parent):
        """Yields the daemon at once, and ends by killing it."""
        self._outputs = LineFeed(self.folder / "panel.jsonl")
        print(
            json.dumps([["run", "--config", str(self.config)], str(self.log)]), file=parent.stdin, flush=True
        )
        self._daemon = _Fork(parent)
        try:
            yield self._daemon
        finally:
            self._daemon.kill()


class _Fork:
    def __init__(self, parent):
        self._parent, self._status = parent, None
        self._pid = int(parent.stdout.readline())

    def poll(self):
        return self._status

    def kill(self):
        if self._status is None:
            os.kill(self._pid, signal.SIGKILL)
            self.wait()

    def wait(self):
        print(file=self._parent.stdin, flush=True)  # until now it is not reaped, so its number is not reused
        self._status = int(self._parent.stdout.readline())
        return self._status


@contextmanager
def killer():
    """Yields `run(command, n)`, which kills it before its Nth call to SQLite or the file system.

    It returns how many such calls an unharmed command made, or None.
    """
    with forker() as parent:

        def run(command, calls=-1):
            print(json.dumps([list(map(str, command)), calls]), file=parent.stdin, flush=True)
            *made, status = parent.stdout.readline().split()
            assert int(status) == (0 if made else -signal.SIGKILL)
            return int(made[0]) if made else None

        yield run


def _victim(command, allowed):
    made = 0

    def count(_frame, event, function):
        nonlocal made
        if event == "c_call" and function.__name__ in _CALLS and _touches_the_disk(function):
            if made == allowed:
                os.kill(os.getpid(), signal.SIGKILL)
            made += 1

    with redirect_stdout(None):
        sys.setprofile(count)
        status = main(command)
        sys.setprofile(None)
    print(made, end=" ", flush=True)
    os._exit(status)


def _daemon(command, log):
    sys.stderr = Path(log).open("a", buffering=1)  # noqa: SIM115
    os._exit(main(command))


def _touches_the_disk(function):
    return function.__self__ is sys.modules["posix"] or type(function.__self__).__module__ == "sqlite3"


if __name__ == "__main__":
    from edge_vein.api import in_process  # noqa: F401
    from edge_vein.cli import fingers, people, run, upkeep  # noqa: F401
    from edge_vein.directory.directory import Directory

    # Forking spares each victim the imports and the loading of the matcher.
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(Directory.open(Path(scratch), create=True)) as directory,
    ):
        directory.matcher.pipeline.warm_up()
    for line in sys.stdin:
        command, calls_or_log = json.loads(line)
        runs_on = command[0] == "run"
        if (child := os.fork()) == 0:
            (_daemon if runs_on else _victim)(command, calls_or_log)
        if runs_on:
            print(child, flush=True)
            sys.stdin.readline()
        print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
