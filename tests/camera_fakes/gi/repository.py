"""A stand-in for GStreamer with Argus. Files in $FAKE_ARGUS say how it fails, and record what it was told."""

import os
import re
import time
from pathlib import Path
from types import SimpleNamespace

HOME = Path(os.environ["FAKE_ARGUS"])
PERIOD_NS = 10**9 // 30


def record(line):
    with (HOME / "log").open("a") as log:
        print(line, file=log)


class Pipeline:
    """Also its own elements and bus. A pixel is 10 grey levels for each millisecond of exposure."""

    def __init__(self, description):
        if (HOME / "no-plugin").exists():
            raise RuntimeError('no element "nvarguscamerasrc"')
        record(f"pid {os.getpid()}\n{description}")
        print("GST_ARGUS: Creating output stream", flush=True)
        self.width, self.height = map(int, re.search(r"width=(\d+),height=(\d+)", description).groups())
        self.base = time.monotonic_ns()

    def get_by_name(self, name):
        return self

    def get_bus(self):
        return self

    def get_base_time(self):
        return self.base

    def use_clock(self, clock):
        assert clock == "system"

    def set_state(self, state):
        record(state)

    def set_property(self, name, value):
        record(f"{name}={value}")
        self.level = int(value.split()[0]) // 100_000

    def pop_filtered(self, kind):
        return SimpleNamespace(parse_error=lambda: (SimpleNamespace(message="No cameras available"), ""))

    def emit(self, signal, timeout_ns):
        assert signal == "try-pull-sample"
        if (HOME / "unplugged").exists():
            return None
        if (HOME / "hung").exists():
            time.sleep(60)
        time.sleep(-(time.monotonic_ns() - self.base) % PERIOD_NS / 1e9)
        pixels = (bytes([self.level]) * self.width + b"\xff" * (-self.width % 4)) * self.height
        buffer = SimpleNamespace(
            pts=time.monotonic_ns() - self.base,
            get_size=lambda: len(pixels),
            extract_dup=lambda start, size: pixels[start : start + size],
        )
        return SimpleNamespace(get_buffer=lambda: buffer)


Gst = SimpleNamespace(
    init=lambda arguments: None,
    parse_launch=Pipeline,
    SECOND=10**9,
    State=SimpleNamespace(PLAYING="PLAYING", NULL="NULL"),
    MessageType=SimpleNamespace(ERROR="ERROR"),
    SystemClock=SimpleNamespace(obtain=lambda: "system"),
)
