"""One JSON request and one JSON reply for each connection, each on a line."""

import base64
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import PositiveInt

from edge_vein.settings import Settings

SOCKET_FILE = "control.sock"
MAX_REQUEST_BYTES = 64_000_000


class Picture(Settings):
    """Grey levels, not a path: the daemon may not be able to read the caller's files."""

    columns: PositiveInt
    levels: str

    @classmethod
    def of(cls, grey: np.ndarray) -> "Picture":
        return cls(columns=grey.shape[1], levels=base64.b64encode(grey.astype("<f4").tobytes()).decode())

    def grey(self) -> np.ndarray:
        return np.frombuffer(base64.b64decode(self.levels), "<f4").reshape(-1, self.columns)


class Request(Settings):
    call: Literal[
        "enroll", "enroll_at_sensor", "identify", "verify", "remove", "identities", "administrators"
    ]
    name: str = ""
    admin: bool = False
    pictures: tuple[Picture, ...] = ()


@contextmanager
def socket_address(state: Path) -> Iterator[str]:
    """Through an open folder, since an address holds only 107 bytes and a path can be longer."""
    folder = os.open(state, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{SOCKET_FILE}"
    finally:
        os.close(folder)
