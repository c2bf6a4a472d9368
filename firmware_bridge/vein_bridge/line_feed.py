"""How virtual devices are driven: by lines appended to a text file."""

import os
from pathlib import Path


class LineFeed:
    """Reads only what is appended from now on, so that a restart replays nothing."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            path.touch(0o600)
        self._path = path
        self._read_to = path.stat().st_size

    def next_line(self) -> str | None:
        with self._path.open("rb") as file:
            file.seek(min(self._read_to, file.seek(0, os.SEEK_END)))
            line = file.readline()
            self._read_to = file.tell()
        if not line.endswith(b"\n"):  # nothing yet, or still being written
            self._read_to -= len(line)
            return None
        return line.decode("utf-8-sig", "surrogateescape").strip()
