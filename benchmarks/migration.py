"""Times the daemon's first start on a large store that an earlier release wrote, and its pings to systemd."""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from terminal import cpu_seconds, memory_mb

from edge_vein import Sensor
from edge_vein.capture.images import to_jpeg
from edge_vein.synthesis.people import captures
from edge_vein.terminal.virtual_door import VirtualDoor

_RELEASE = "ec403b7"
_PROBES = 20
# Its templates are never read, so one serves for all. Drawing a finger takes longer than migrating it, so
# only 100 people have their own. The rest share 100, which is the worst case for the search for doubles.
_FILL = """
import sys
from functools import cache
from edge_vein import Recognizer, Sensor
from edge_vein.capture.images import read_grey
from edge_vein.matching.block import BLOCK_SIZE, Block, Identity
from edge_vein.people.person import Finger, Person
from edge_vein.storage.records import pack_frame
from edge_vein.synthesis.people import captures

@cache
def frames_of(finger):
    return [pack_frame(read_grey(image), Sensor()) for image in captures(Sensor(), 2024, finger, 3)]

with Recognizer.open(sys.argv[1]) as old, old.register._store.transaction(writing=True):
    store, templates = old.register._store, [old.encode(image) for image in captures(Sensor(), 2024, 0, 3)]
    fit = Block([Identity(str(n), templates) for n in range(BLOCK_SIZE)]).fit
    for block in range(int(sys.argv[2]) // BLOCK_SIZE):
        numbers = range(block * BLOCK_SIZE, (block + 1) * BLOCK_SIZE)
        members = [Identity(f"Person {number}", templates) for number in numbers]
        for number, member in zip(numbers, members):
            frames = frames_of(number if number < 100 else 100 + number % 100)
            store.put_person(Person(member.name, card=f"1:{number}", fingers=(Finger(member.name),)))
            store.add(member, member.name, block, frames)
        store.set_head(block, Block(members, fit))
"""


def fill(door: VirtualDoor, people: int) -> None:
    (release := door.folder / "release").mkdir()
    tree = subprocess.check_output(["git", "archive", _RELEASE, "edge_vein"], cwd=Path(__file__).parents[1])
    subprocess.run(["tar", "x"], input=tree, cwd=release, check=True)
    subprocess.run([sys.executable, "-c", _FILL, door.state, str(people)], cwd=release, check=True)


def main(folder: Path, people: int) -> None:
    fill(door := VirtualDoor(folder), people)
    command = [sys.executable, "-m", "edge_vein.cli.main"]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(address := str(folder / "notify"))
        systemd.settimeout(300)
        heard, environment = [time.monotonic()], os.environ | {"NOTIFY_SOCKET": address}
        with subprocess.Popen([*command, "run", "--config", door.config], env=environment) as daemon:
            try:
                while systemd.recv(99) != b"READY=1":
                    heard.append(time.monotonic())
                heard.append(time.monotonic())
                print(f"Ready after {heard[-1] - heard[0]:.0f} s, CPU {cpu_seconds(daemon.pid):.0f} s")
                peak = memory_mb(daemon.pid, "VmHWM")
                print(f"Longest silence {np.diff(heard).max():.1f} s, peak {peak:.0f} MB")
            finally:
                daemon.terminate()
    door, start, named = VirtualDoor(folder), time.monotonic(), 0
    with door.running():
        print(f"The next start: {time.monotonic() - start:.1f} s", flush=True)
        status = json.loads(subprocess.check_output([*command, "status", "--json", "--state", door.state]))
        print(f"{status['people']} people, {status['fingers']} fingers, {len(status['warnings'])} warnings")
        for number in range(_PROBES):
            (folder / "probe.jpg").write_bytes(to_jpeg(captures(Sensor(), 2024, number, 4)[3]))
            identify = [*command, "identify", str(folder / "probe.jpg"), "--state", str(door.state)]
            named += f"Person {number} ".encode() in subprocess.run(identify, capture_output=True).stdout
    print(f"{named} of {_PROBES} further captures were named rightly")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=10_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), arguments.people)
