"""Times the daemon on virtual devices: restart, finger to relay, idle load, and memory over a long run."""

import argparse
import os
import tempfile
import time
from contextlib import closing
from itertools import cycle
from pathlib import Path

import numpy as np

from edge_vein import Recognizer, Sensor
from edge_vein.capture.images import read_grey, to_jpeg
from edge_vein.capture.replay import LIFT
from edge_vein.directory.controller import Controller
from edge_vein.synthesis.people import captures
from edge_vein.terminal.config import DoorConfig
from edge_vein.terminal.loop import Terminal
from edge_vein.terminal.virtual_door import VirtualDoor
from vein_bridge.panel import Signal
from vein_bridge.virtual import VirtualPanel

_IDLE_SECONDS = 20


def memory_mb(pid: int, field: str) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) / 1024 for line in lines if line.startswith(field))


def cpu_seconds(pid: int) -> float:
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def enrolled_door(folder: Path, identities: int) -> tuple[VirtualDoor, Path]:
    door, probe = VirtualDoor(folder), folder / "probe.jpg"
    with Recognizer.open(door.state) as recognizer:
        for number in range(identities):
            *images, last = captures(Sensor(), 2024, number, 4)
            recognizer.enroll(str(number), images)
    probe.write_bytes(to_jpeg(last))
    return door, probe


def as_a_process(door: VirtualDoor, probe: Path) -> None:
    start = time.perf_counter()
    with door.running() as daemon:
        print(f"Start to ready: {time.perf_counter() - start:.2f} s")
        latencies = []
        for pause in np.random.default_rng(0).uniform(1.6, 1.7, 20):
            time.sleep(pause)  # so that the finger finds the daemon idle, at any point of its cycle
            outputs, start = door.folder / "panel.jsonl", time.perf_counter()
            written = outputs.stat().st_size
            door.show_camera(probe, LIFT)
            while outputs.stat().st_size == written and time.perf_counter() < start + 1:
                time.sleep(0.0005)  # the door's own waiting is too coarse for this
            latencies.append(1000 * (time.perf_counter() - start))
            if door.next_signal() is not Signal.GRANTED:
                raise SystemExit("The enrolled finger was refused.")
        print(f"Finger in view to relay: median {np.median(latencies):.0f} ms, worst {max(latencies):.0f} ms")
        time.sleep(1)
        before = cpu_seconds(daemon.pid)
        time.sleep(_IDLE_SECONDS)
        print(f"Idle: {(cpu_seconds(daemon.pid) - before) / _IDLE_SECONDS:.1%} of a core")
        print(f"Peak resident: {memory_mb(daemon.pid, 'VmHWM'):.0f} MB")


class _TirelessVisitor:
    """A camera that never waits, on which one finger comes and goes."""

    def __init__(self, probe: Path) -> None:
        finger = read_grey(probe)
        placements = (finger, np.roll(finger, 12, axis=1))  # an unmoved finger would not count again
        self._frames = cycle([f for placed in placements for f in [placed] * 2 + [np.zeros_like(finger)] * 4])

    def read(self) -> np.ndarray:
        return next(self._frames).copy()

    def set_exposure(self, share: float) -> None: ...

    def close(self) -> None: ...


def long_run(door: VirtualDoor, probe: Path, presentations: int) -> None:
    outputs = door.folder / "long-run.jsonl"
    with closing(Controller(door.state)) as controller:
        panel = VirtualPanel(door.folder / "no-inputs.txt", outputs)
        terminal = Terminal(controller, _TirelessVisitor(probe), panel, DoorConfig())
        for done in range(1, presentations + 1):
            for _ in range(6):
                terminal.step()
            if done in (100, presentations // 2, presentations):
                print(f"Resident after {done} presentations: {memory_mb(os.getpid(), 'VmRSS'):.1f} MB")
        panel.close()
    print(f"Relay pulses: {outputs.read_text().count('relay_ms')}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--identities", type=int, default=100)
    parser.add_argument("--long-run", type=int, metavar="PRESENTATIONS", help="watch memory instead")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.long_run:
            long_run(*enrolled_door(Path(scratch), arguments.identities), arguments.long_run)
        else:
            as_a_process(*enrolled_door(Path(scratch), arguments.identities))
