"""Times a site on a real PostgreSQL: a suspension at 100 doors, and a new door that takes 10,000 people.

python benchmarks/site_speed.py [suspension | intake] [--doors N] [--people N]
"""

import argparse
import io
import multiprocessing
import os
import re
import signal
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stdout
from itertools import count
from multiprocessing.synchronize import Event
from pathlib import Path
from urllib.request import urlopen

import cv2
import numpy as np
from crowd import multiply

from edge_vein import Recognizer, Sensor
from edge_vein.api.client import to_daemon
from edge_vein.cli.main import main as edge_vein
from edge_vein.directory.controller import Controller
from edge_vein.directory.directory import Directory
from edge_vein.directory.documents import Person
from edge_vein.recognition.gallery import BLOCK_SIZE
from edge_vein.site.cluster import Cluster, throw_away_cluster
from edge_vein.site.config import SiteConfig
from edge_vein.site.follower import following
from edge_vein.synthesis.people import captures
from edge_vein.terminal.virtual_door import CONFIG, VirtualDoor
from vein_bridge.panel import Signal

_SUSPENSIONS, _DECISIONS, _HOSTS = 40, 40, 4


def suspension(cluster: Cluster, folder: Path, doors: int) -> None:
    """Three doors are daemons. The rest are the daemon's own replica with no camera, in a few processes."""
    daemons = [VirtualDoor(folder / f"door {n}") for n in range(3)]
    states = [door.state for door in daemons] + [folder / f"replica {n}" for n in range(3, doors)]
    with closing(Directory.open(states[0], create=True)) as directory, directory.changing() as change:
        people = [change.put(Person(name=f"Person {n}")) for n in range(1000)]
    _command(states[0], "site", "create", "door 0", "--database", cluster.url(cluster.new_database()))
    for number, state in enumerate(states[1:], 1):
        _join(states[0], state, f"door {number}")
    spawning = multiprocessing.get_context("spawn")
    with ExitStack() as running:
        stop = spawning.Event()
        for first in range(_HOSTS):
            (host := spawning.Process(target=_host, args=(states[3 + first :: _HOSTS], stop))).start()
            running.callback(host.join)
        running.callback(stop.set)
        for door in daemons:
            running.enter_context(door.running())
        front, times = to_daemon(states[0]), []

        def all_have(revision: int) -> bool:
            found = front.call("GET", "site/doors")
            return sum(door["state"] == "online" and door["revision"] >= revision for door in found) == doors

        _until(lambda: all(not door["lag"] for door in front.call("GET", "site/doors")) and all_have(1))
        latest = max(door["revision"] for door in front.call("GET", "site/doors"))
        for revision, person in enumerate(people[:_SUSPENSIONS], latest + 1):
            time.sleep(0.5)
            start = time.perf_counter()
            front.call("PATCH", f"people/{person.id}", {"suspended": "yes"})
            while not all_have(revision):
                time.sleep(0.05)
            times.append(1000 * (time.perf_counter() - start))
    print(f"A suspension is in force and confirmed at all {doors} doors in {_spread(times)}. {_load()}")


def intake(cluster: Cluster, folder: Path, people: int) -> None:
    first, door = folder / "first", VirtualDoor(folder / "new")
    with Recognizer.open(first) as recognizer:
        for identity in range(BLOCK_SIZE):
            recognizer.enroll(f"Original {identity}", captures(Sensor(), 1, identity, 3))
    multiply(first, people)
    start = time.perf_counter()
    _command(first, "site", "create", "first", "--database", cluster.url(cluster.new_database()))
    print(f"A door with {people:,} people starts a site in {time.perf_counter() - start:.0f} s.", flush=True)
    frames = captures(Sensor(), 2, 0, 3 + _DECISIONS)
    with Recognizer.open(first) as recognizer:
        recognizer.enroll("Tester", frames[:3], admin=True)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    door.config.write_text(f"{CONFIG}\n[metrics]\nport = {port}\n")
    decide, new = _decider(door, frames[3:], port), to_daemon(door.state)
    with door.running():
        start, cpu = time.perf_counter(), _busy_seconds()
        _join(first, door.state, "new")
        _until(lambda: new.call("POST", "identify", _png(frames[3]))["accepted"])
        print(
            f"The new door lets its administrator in after {time.perf_counter() - start:.0f} s.", flush=True
        )
        during = []
        while left := _left(new.call("GET", "status")["warnings"]):
            during.append((1 - left / people, decide()))
            time.sleep(1)
        seconds, cpu = time.perf_counter() - start, _busy_seconds() - cpu
        print(f"It has everyone after {seconds:.0f} s, with {cpu:.0f} s of CPU time in all. {_load()}")
        full = [decide() for _ in range(_DECISIONS)]
        with _hanging(cluster):
            hanging = [decide() for _ in range(_DECISIONS)]
    alone = VirtualDoor(folder / "alone")
    alone.config.write_text(door.config.read_text())
    with Recognizer.open(alone.state) as recognizer:
        recognizer.enroll("Tester", frames[:3])
    with alone.running():
        decide = _decider(alone, frames[3:], port)
        empty = [decide() for _ in range(_DECISIONS)]
    print(f"A decision takes {_spread(empty)} with one person, and {_spread(full)} with everyone.")
    print(f"While the database hangs, it takes {_spread(hanging)}.")
    idle = [np.median(empty), np.median(full)]
    slower = [taken - float(np.interp(share, [0, 1], idle)) for share, taken in during]
    print(f"During the intake, it exceeds an idle door's median for that many people by {_spread(slower)}.")


def _decider(door: VirtualDoor, frames: list[np.ndarray], port: int) -> Callable[[], float]:
    """The function presents a finger, and returns the milliseconds that the daemon measured."""
    turns = count()

    def measured(name: str) -> float:
        with urlopen(f"http://127.0.0.1:{port}/metrics") as reply:
            return float(re.findall(rf"decision_seconds_{name} (\S+)", reply.read().decode())[0])

    def decide() -> float:
        (file := door.folder / "finger.png").write_bytes(_png(frames[next(turns) % len(frames)]))
        decisions, seconds = measured("count"), measured("sum")
        assert door.present(file) is Signal.GRANTED
        _until(lambda: measured("count") > decisions)
        time.sleep(0.2)
        return 1000 * (measured("sum") - seconds)

    return decide


@contextmanager
def _hanging(cluster: Cluster) -> Iterator[None]:
    server = int((cluster.folder / "data" / "postmaster.pid").read_text().split()[0])
    sessions = cluster.sql(
        "postgres", "SELECT pid FROM pg_stat_activity WHERE application_name = 'edge-vein'"
    )
    processes = [server, *map(int, sessions.split())]
    for process in processes:
        os.kill(process, signal.SIGSTOP)
    try:
        yield
    finally:
        for process in processes:
            os.kill(process, signal.SIGCONT)


def _host(states: list[Path], stop: Event) -> None:
    with ExitStack() as running:
        for state in states:
            controller = running.enter_context(closing(Controller(state)))
            controller.opened, controller.running = controller.directory, True
            running.enter_context(following(controller, SiteConfig()))
        stop.wait()
        os._exit(0)


def _join(inviter: Path, state: Path, name: str) -> None:
    file = inviter.with_name("invitation")
    _command(inviter, "site", "invite", name, "--out", str(file))
    _command(state, "site", "join", str(file))


def _command(state: Path, *words: str) -> None:
    with redirect_stdout(io.StringIO()):
        assert edge_vein([*words, "--state", str(state)]) == 0


def _left(warnings: list[str]) -> int:
    return sum(int(text.split()[0].replace(",", "")) for text in warnings if "still to come" in text)


def _png(frame: np.ndarray) -> bytes:
    return cv2.imencode(".png", frame)[1].tobytes()


def _until(condition: Callable[[], object]) -> None:
    while not condition():
        time.sleep(0.05)


def _spread(milliseconds: list[float]) -> str:
    return "{:,.1f} ms (p95 {:,.1f})".format(*np.quantile(milliseconds, [0.5, 0.95]))


def _busy_seconds() -> float:
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


def _load() -> str:
    return f"The load is {os.getloadavg()[0]:.1f} on {len(os.sched_getaffinity(0))} cores."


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
