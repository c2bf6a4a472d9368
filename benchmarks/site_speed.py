"""Times a site on a real PostgreSQL: a suspension at 100 doors, and a new door that takes 10,000 people.

python benchmarks/site_speed.py [suspension | intake] [--doors N] [--people N]
"""

import argparse
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.request import urlopen

import cv2
import numpy as np
from crowd import multiply
from running import command, listen

from edge_vein import Recognizer, Sensor
from edge_vein.api.client import Client, to_daemon
from edge_vein.directory.controller import Controller
from edge_vein.directory.directory import Directory
from edge_vein.directory.documents import Person
from edge_vein.recognition.gallery import BLOCK_SIZE
from edge_vein.site import ledger, reports
from edge_vein.site.cluster import Cluster, throw_away_cluster
from edge_vein.site.config import SiteConfig
from edge_vein.site.follower import following
from edge_vein.site.keys import KeyRing
from edge_vein.site.member import Member
from edge_vein.synthesis.people import captures
from edge_vein.terminal.virtual_door import VirtualDoor
from vein_bridge.panel import Signal

_SUSPENSIONS, _DECISIONS = 40, 40
_SECONDS_BETWEEN_PAIRS = 4


def suspension(cluster: Cluster, folder: Path, doors: int) -> None:
    """Three doors are daemons. The rest are the daemon's own replica with no camera, a process each."""
    daemons = [VirtualDoor(folder / f"door {n}") for n in range(3)]
    states = [door.state for door in daemons] + [folder / f"replica {n}" for n in range(3, doors)]
    with closing(Directory.open(states[0], create=True)) as directory, directory.changing() as change:
        people = [change.put(Person(name=f"Person {n}")) for n in range(1000)]
    command(states[0], "site", "create", "door 0", "--database", cluster.url(cluster.new_database()))
    for number, state in enumerate(states[1:], 1):
        _join(states[0], state, f"door {number}")
    forking = multiprocessing.get_context("forkserver")
    forking.set_forkserver_preload([name for name in sys.modules if name.startswith("edge_vein")])
    with ExitStack() as running:
        for state in states[len(daemons) :]:
            (process := forking.Process(target=_replica, args=(state,))).start()
            running.callback(process.kill)
        for door in daemons:
            running.enter_context(door.running())
        directory = running.enter_context(closing(Directory.open(states[0])))
        assert isinstance(directory.site, Member)
        database = running.enter_context(directory.site.connect())
        ring = KeyRing(directory.site.membership().keys)

        def all_have(revision: int) -> bool:
            found = reports.door_states(database, ring, directory.snapshot, "")
            return sum(door.state == "online" and door.revision >= revision for door in found) == doors

        latest, times = ledger.tip(database)[0].revision, []
        _until(lambda: all_have(latest))
        for revision, person in enumerate(people[:_SUSPENSIONS], latest + 1):
            time.sleep(0.5)
            start = time.perf_counter()
            to_daemon(states[0]).call("PATCH", f"people/{person.id}", {"suspended": "yes"})
            _until(partial(all_have, revision))
            times.append(1000 * (time.perf_counter() - start))
    print(f"A suspension is in force and confirmed at all {doors} doors in {_spread(times)}.", flush=True)


def intake(cluster: Cluster, folder: Path, people: int) -> None:
    first, door = folder / "first", VirtualDoor(folder / "new")
    with Recognizer.open(first) as recognizer:
        for identity in range(BLOCK_SIZE):
            recognizer.enroll(f"Original {identity}", captures(Sensor(), 1, identity, 3))
    multiply(first, people)
    start = time.perf_counter()
    command(first, "site", "create", "first", "--database", cluster.url(cluster.new_database()))
    print(f"A door with {people:,} people starts a site in {time.perf_counter() - start:.0f} s.", flush=True)
    frames = captures(Sensor(), 2, 0, 3 + _DECISIONS)
    with Recognizer.open(first) as recognizer:
        recognizer.enroll("Tester", frames[:3], admin=True)
    port = listen(door, "[metrics]")
    decide, new = _decider(door, frames[3:], port), to_daemon(door.state)
    with door.running() as daemon:
        start, paused = time.perf_counter(), 0.0
        _join(first, door.state, "new")
        _until(lambda: new.call("POST", "identify", _png(frames[3]))["accepted"], 0.5)
        print(
            f"The new door lets its administrator in after {time.perf_counter() - start:.0f} s.", flush=True
        )
        during, control = list[float](), list[float]()
        while _taking_in(new):
            # More people take longer, so each decision is compared with one among as many, with no intake.
            during.append(decide(len(during)))
            paused -= time.perf_counter()
            with _stopped(_children(daemon.pid)):
                time.sleep(0.3)  # for what was encoded already
                decide(-1)  # the first after a change may take longer, which is part of the intake
                control.append(decide(len(control)))
            paused += time.perf_counter()
            due = time.monotonic() + _SECONDS_BETWEEN_PAIRS
            while time.monotonic() < due and _taking_in(new):
                time.sleep(1)
        seconds = time.perf_counter() - start - paused
        print(f"It has everyone after {seconds:.0f} s, not counting {paused:.0f} s of pauses.")
        print(
            f"Meanwhile {len(during)} decisions take {_spread(during)}, and {_spread(control)} in the pauses."
        )
        print(
            f"The difference within a pair is {_spread(np.subtract(during, control).tolist())}.", flush=True
        )
        full = list(map(decide, range(_DECISIONS)))
        with _stopped(_server_processes(cluster)):
            hanging = list(map(decide, range(_DECISIONS)))
    print(
        f"Among everyone, a decision takes {_spread(full)}, and {_spread(hanging)} while the database hangs."
    )


def _decider(door: VirtualDoor, frames: list[np.ndarray], port: int) -> Callable[[int], float]:
    """The function presents a finger, and returns the milliseconds that the daemon measured."""

    def measured(name: str) -> float:
        with urlopen(f"http://127.0.0.1:{port}/metrics") as reply:
            return float(re.findall(rf"decision_seconds_{name} (\S+)", reply.read().decode())[0])

    def decide(turn: int) -> float:
        (file := door.folder / "finger.png").write_bytes(_png(frames[turn % len(frames)]))
        decisions, seconds = measured("count"), measured("sum")
        assert door.present(file) is Signal.GRANTED
        _until(lambda: measured("count") > decisions)
        time.sleep(0.2)
        return 1000 * (measured("sum") - seconds)

    return decide


@contextmanager
def _stopped(processes: list[int]) -> Iterator[None]:
    def send(number: int) -> None:
        for process in processes:
            with suppress(ProcessLookupError):
                os.kill(process, number)

    send(signal.SIGSTOP)
    try:
        yield
    finally:
        send(signal.SIGCONT)


def _children(parent: int) -> list[int]:
    return list(map(int, subprocess.run(["pgrep", "-P", str(parent)], capture_output=True).stdout.split()))


def _server_processes(cluster: Cluster) -> list[int]:
    server = int((cluster.folder / "data" / "postmaster.pid").read_text().split()[0])
    return [server, *_children(server)]


def _replica(state: Path) -> None:
    controller = Controller(state)
    controller.opened, controller.running = controller.directory, True
    with following(controller, SiteConfig()):
        signal.pause()


def _join(inviter: Path, state: Path, name: str) -> None:
    file = inviter.with_name("invitation")
    command(inviter, "site", "invite", name, "--out", str(file))
    command(state, "site", "join", str(file))


def _taking_in(door: Client) -> bool:
    return any("still to come" in text for text in door.call("GET", "status")["warnings"])


def _png(frame: np.ndarray) -> bytes:
    return cv2.imencode(".png", frame)[1].tobytes()


def _until(condition: Callable[[], object], pause: float = 0.05) -> None:
    while not condition():
        time.sleep(pause)


def _spread(milliseconds: list[float]) -> str:
    return "{:,.1f} ms (p95 {:,.1f})".format(*np.quantile(milliseconds, [0.5, 0.95]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", choices=["suspension", "intake"])
    parser.add_argument("--doors", type=int, default=100)
    parser.add_argument("--people", type=int, default=10_000)
    given = parser.parse_args()
    with throw_away_cluster(fsync=True) as server, tempfile.TemporaryDirectory() as scratch:
        if given.only != "intake":
            suspension(server, Path(scratch), given.doors)
        if given.only != "suspension":
            intake(server, Path(scratch), given.people)
