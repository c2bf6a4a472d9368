"""A stand-in for GStreamer with Argus and an IMX219, written from the source of nvarguscamerasrc.

Files in $FAKE_ARGUS say how it fails, and record what it was told.
"""

import ctypes
import os
import re
import time
from pathlib import Path
from types import SimpleNamespace

HOME = Path(os.environ["FAKE_ARGUS"])
PERIOD_NS = 10**9 // 100
MODES = [
    (3280, 2464, 21.0),
    (3280, 1848, 28.000001),
    (1920, 1080, 29.999999),
    (1640, 1232, 29.999999),
    (1280, 720, 59.999999),
]


def printf(text):
    ctypes.CDLL(None).printf(b"GST_ARGUS: %s\n", text.encode())


def record(line):
    with (HOME / "log").open("a") as log:
        print(line, file=log)


class Pipeline:
    """Also its own elements and bus. A pixel is 10 grey levels for each millisecond of exposure."""

    def __init__(self, description):
        if (HOME / "no-plugin").exists():
            raise RuntimeError('no element "nvarguscamerasrc"')
        record(f"pid {os.getpid()}\n{description}")
        self.mode = int(re.search(r"sensor-mode=(\S+)", description)[1])
        self.playing, self.limits, self.coin = False, [0, 0], (HOME / "coin").exists()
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
        self.playing = state == "PLAYING"
        if self.playing:
            printf("Available Sensor modes :")
            for width, height, fps in MODES:
                printf(f"{width} x {height} FR = {fps:f} fps Duration = {1e9 / fps:.0f} ; Analog Gain range")

    def set_property(self, name, value):
        record(f"{name}={value}")
        low, high = map(int, value.split())
        if self.playing and (HOME / "clamps").exists():  # to limits that it never read, and then overwrites
            if low < self.limits[0]:
                printf(f"Invalid min exp value, using default minimum exp: {self.limits[0]} instead.")
            if high > self.limits[1]:
                printf(f"Invalid max exp value, using default maximum exp: {self.limits[1]} instead.")
            low, high = self.limits = max(low, self.limits[0]), min(high, self.limits[1])
        if low <= high:
            self.level = low // 100_000

    def row(self, y):
        """The mode is stretched to whatever size is asked for. Left to itself, it takes the narrowest."""
        width, height, _ = MODES[self.mode]
        half = 0
        if self.coin:
            chord = max(0, 0.3**2 - ((y + 0.5) / self.height - 0.5) ** 2) ** 0.5
            half = round(chord * height / width * self.width)
        return bytes(2 * half).center(self.width, bytes([self.level])) + b"\xff" * (-self.width % 4)

    def pop_filtered(self, kind):
        return SimpleNamespace(parse_error=lambda: (SimpleNamespace(message="No cameras available"), ""))

    def emit(self, signal, timeout_ns):
        assert signal == "try-pull-sample"
        if (HOME / "unplugged").exists():
            return None
        if (HOME / "hung").exists():
            time.sleep(60)
        time.sleep(-(time.monotonic_ns() - self.base) % PERIOD_NS / 1e9)
        pixels = b"".join(map(self.row, range(self.height)))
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
