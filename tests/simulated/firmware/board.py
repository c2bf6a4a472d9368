"""The real firmware under simavr, behind a pseudo-terminal, with a wire that tests can damage."""

import os
import random
import select
import subprocess
import threading
import tty
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from bridge.waiting import until

FIRMWARE = Path(__file__).parents[3] / "firmware_bridge" / "firmware"
VERSION_1 = Path(__file__).with_name("link_version_1.hex")  # as released, and still at doors
BUTTON, EXIT, DOOR = 1 << 2, 1 << 3, 1 << 4


class Event(NamedTuple):
    ms: float  # on the simulated clock
    name: str
    value: int


class WiegandPulse(NamedTuple):
    ms: float
    width_us: float
    bit: int


def build(folder):
    """The command that runs the board."""
    subprocess.run(["make", "-s", "-C", FIRMWARE, f"BUILD={folder}"], check=True)
    source, program = Path(__file__).with_suffix(".c"), folder / "board"
    flags = ["-O2", "-I/usr/include/simavr", "-lsimavr", "-lelf"]
    subprocess.run(["gcc", source, "-o", program, *flags], check=True)
    return [program, folder / "panel.elf"]


def noisy(seed, rate):
    """A wire that flips, drops, doubles or adds to that share of bytes."""
    chance = random.Random(seed)

    def damage(byte):
        if chance.random() >= rate:
            return [byte]
        flipped = byte ^ 1 << chance.randrange(8)
        return chance.choice([[flipped], [], [byte, byte], [byte, *chance.randbytes(chance.randrange(1, 9))]])

    return lambda data: bytes(each for byte in data for each in damage(byte))


class Board:
    """`to_board` and `to_host` may be replaced, to change the bytes on their way."""

    def __init__(self, command, port):
        self.port, self.events, self.now_ms = port, [], 0.0
        self.host_bytes, self.board_bytes = bytearray(), bytearray()
        self.to_board = self.to_host = bytes
        self.resets_on_open = True  # as an Arduino does, through DTR
        self._closed_contacts, self._is_open, self._master = 0, False, None
        self._lock = threading.RLock()
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.plug_in()
        self._thread = threading.Thread(target=self._carry, daemon=True)
        self._thread.start()

    def plug_in(self):
        master, slave = os.openpty()
        tty.setraw(slave)
        os.set_blocking(master, False)
        self.port.symlink_to(os.ttyname(slave))
        os.close(slave)
        self._master = master

    def unplug(self):
        with self._lock:
            if self._master is not None:
                self.port.unlink()
                os.close(self._master)
            self._master, self._is_open = None, False

    def send(self, data):
        for byte in data:
            self._command("b", byte)

    def send_to_host(self, data):
        with self._lock:
            if self._is_open:
                os.write(self._master, data)

    def set_contact(self, contact, closed):
        self._closed_contacts = self._closed_contacts & ~contact | contact * closed
        self._command("c", self._closed_contacts)

    def press(self, contact, ms=80, meanwhile=lambda: None):
        for closed, wait_ms in ((True, ms), (False, 80)):
            self.set_contact(contact, closed)
            self.wait(wait_ms, meanwhile)

    def play(self, steps, meanwhile=lambda: None):
        """Drives the reader's lines. Each step is which are low, and n for n * n * 10 us, or 0 for 2 us."""
        before = len(self.history("played"))
        for low, n in steps:
            self._command("w", low << 6 | n)
        self._command("p", 0)
        until(lambda: len(self.history("played")) > before, 60, meanwhile)
        self.wait(60, meanwhile)

    def reset(self):
        self._command("r", 0)

    def hang(self, interrupts):
        self._command("h", interrupts)

    def wait(self, ms, meanwhile=lambda: None):
        end = self.now_ms + ms
        until(lambda: self.now_ms >= end, ms / 1000 + 20, meanwhile)

    def history(self, name):
        return [event for event in self.events if event.name == name]

    def level(self, name):
        return next((event.value for event in reversed(self.history(name))), 0)

    def pulses_ms(self):
        """The length of every pulse on the relay pin. One still going counts up to now."""
        edges = [event.ms for event in self.history("relay")] + [self.now_ms]
        return [off - on for on, off in zip(edges[::2], edges[1::2], strict=False)]

    def wiegand_pulses(self):
        """Anything but one line driven at a time fails the test."""
        edges = self.history("wiegand")
        assert {edge.value for edge in edges[::2]} <= {1, 2} and not any(edge.value for edge in edges[1::2])
        pairs = [*pairwise(edges)][::2]
        return [WiegandPulse(on.ms, (off.ms - on.ms) * 1000, on.value - 1) for on, off in pairs]

    def close(self):
        self.unplug()
        self._process.kill()
        self._thread.join()
        self._process.communicate()

    def _command(self, letter, value):
        self._process.stdin.write(bytes([ord(letter), value]))

    def _carry(self):
        output, unfinished = self._process.stdout.fileno(), b""
        while data := os.read(output, 65536):  # the simulated clock speaks every 5 ms
            *lines, unfinished = (unfinished + data).split(b"\n")
            sent = bytearray()
            for ms, name, value in (line.split() for line in lines if line[:1].isdigit()):
                if name == b"byte":
                    sent.append(int(value))
                elif name != b"clock":
                    self.events.append(Event(float(ms), name.decode(), int(value)))
                self.now_ms = float(ms)
            self.board_bytes += sent
            with self._lock:
                self._serve_port(bytes(sent))

    def _serve_port(self, sent):
        if self._master is None:
            return
        poller = select.poll()
        poller.register(self._master, select.POLLIN)
        flags = dict(poller.poll(0)).get(self._master, 0)
        was_open, self._is_open = self._is_open, not flags & select.POLLHUP
        if self._is_open and not was_open and self.resets_on_open:
            self.reset()
        try:
            if flags & select.POLLIN:
                data = os.read(self._master, 4096)
                self.host_bytes += data
                self.send(self.to_board(data))
            if sent:
                self.send_to_host(self.to_host(sent))
        except OSError:  # the host has just closed the port, or is not reading it
            pass
