"""Times the console's pages, backup, restore and the door under load, on a large synthetic site."""

import argparse
import http.client
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from itertools import cycle
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
from crowd import multiply
from running import listen
from terminal import cpu_seconds, memory_mb

from edge_vein import Recognizer, Sensor
from edge_vein.capture.images import to_jpeg
from edge_vein.directory.controller import Actor, Controller
from edge_vein.directory.directory import Directory
from edge_vein.directory.operations.people import set_password
from edge_vein.recognition.gallery import BLOCK_SIZE
from edge_vein.storage.files import RECORDS_FILE
from edge_vein.storage.record_file import RecordFile, Row, record_id
from edge_vein.synthesis.people import captures
from edge_vein.terminal.virtual_door import VirtualDoor
from vein_bridge.panel import Signal

_PROBES = cycle(("probe-0.jpg", "probe-1.jpg"))  # the same image twice running would count as no lift
PASSWORD = "for this benchmark only"
_ROUNDS = 10


def fill_store(door: VirtualDoor, people: int) -> None:
    """One block of real fingers, and a crowd. The member has a finger of their own."""
    with Recognizer.open(door.state) as recognizer:
        for number in range(BLOCK_SIZE):
            recognizer.enroll(f"Person {number}", captures(Sensor(), 2024, number, 3))
    multiply(door.state, people)
    member = captures(Sensor(), 2024, BLOCK_SIZE, 5)
    for number, image in enumerate(member[3:]):
        (door.folder / f"probe-{number}.jpg").write_bytes(to_jpeg(image))
    with Recognizer.open(door.state) as recognizer:
        recognizer.enroll("member", member[:3], admin=True)
    with closing(Controller(door.state)) as controller:
        set_password(Actor(controller, "benchmark"), "member", PASSWORD)


def ids_by_name(door: VirtualDoor) -> dict[str, str]:
    with closing(Directory.open(door.state)) as directory:
        return {person.name: id for id, person in directory.snapshot.people.items()}


def fill_records(door: VirtualDoor, records: int) -> None:
    chance, start, ids = random.Random(0), time.time() - 300 * 86400, list(ids_by_name(door).values())

    def row(number: int) -> Row:
        kind = chance.choices(["granted", "door opened", "door closed", "denied"], [3, 3, 3, 1])[0]
        at, person = start + number * 300 * 86400 / records, chance.choice(ids) if kind == "granted" else None
        return Row(
            record_id(at, chance.randbytes(6).hex()),
            "",
            at,
            kind,
            person,
            "no match" * (kind == "denied"),
            None,
            "",
        )

    RecordFile.create(door.state / RECORDS_FILE)
    with closing(RecordFile(door.state / RECORDS_FILE)) as file:
        file.add([map(row, range(records))])


def time_command(label: str, *arguments: object) -> None:
    start = time.perf_counter()
    command = [sys.executable, "-m", "edge_vein.cli.main", *map(str, arguments)]
    _, status, used = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise SystemExit(f"{label} failed.")
    wall, cpu = time.perf_counter() - start, used.ru_utime + used.ru_stime
    print(f"{label}: {wall:.1f} s, CPU {cpu:.1f} s, peak {used.ru_maxrss / 1024:.0f} MB", flush=True)


class Browser:
    def __init__(self, port: int) -> None:
        self._port = port
        self._headers = {
            "Origin": f"http://127.0.0.1:{port}",
            "Content-Type": "application/x-www-form-urlencoded",
        }
        self.cookie = self.ask("/login", name="member", password=PASSWORD).partition(";")[0]
        self._headers["Cookie"] = self.cookie

    def ask(self, path: str, **form: str) -> str:
        """Returns any cookie."""
        with closing(http.client.HTTPConnection("127.0.0.1", self._port)) as link:
            link.request("POST" if form else "GET", path, urlencode(form) or None, self._headers)
            reply = link.getresponse()
            while reply.read(2**16):
                pass
        if reply.status >= 400:
            raise SystemExit(f"{path} gave status {reply.status}.")
        return reply.headers.get("Set-Cookie", "")


def time_pages(browser: Browser, pid: int, ids: dict[str, str]) -> None:
    long_ago = time.time() - 250 * 86400
    day = time.strftime("%Y-%m-%d", time.localtime(long_ago))
    pages = [
        *(
            "/",
            "/people",
            "/people?page=150",
            "/people?q=son+77",
            f"/person?id={ids['Person 7']}",
            "/backup",
            "/records",
        ),
        *(f"/records?from={long_ago:.0f}_1", "/records?person=person+7", "/records?kind=duress"),
        *(f"/records?kind=denied&since={day}&until={day}", "/records?person=Person+7&kind=denied"),
        *("/records?person=son+77", "/records?after=22:00&before=06:00"),
    ]
    for path in pages:
        times, cpu = [], cpu_seconds(pid)
        for _ in range(_ROUNDS):
            start = time.perf_counter()
            browser.ask(path)
            times.append(1000 * (time.perf_counter() - start))
        cpu = 1000 * (cpu_seconds(pid) - cpu) / _ROUNDS
        print(f"{path:<58} median {np.median(times):4.0f} ms, worst {max(times):4.0f} ms, CPU {cpu:4.0f} ms")
    for label, path, form in (
        ("Saving a person", f"/person?id={ids['Person 7']}", {"name": "Person 7", "suspended": "yes"}),
        ("Erasing a person", f"/person/erase?id={ids['Person 8']}", {"sure": "on"}),
    ):
        start = time.perf_counter()
        browser.ask(path, **form)
        print(f"{label}: {1000 * (time.perf_counter() - start):.0f} ms")


def time_entry(door: VirtualDoor) -> float:
    """In milliseconds, from the finger to the relay."""
    placed = time.perf_counter()
    if door.present(door.folder / next(_PROBES)) is not Signal.GRANTED:
        raise SystemExit("The member was refused.")
    taken = 1000 * (time.perf_counter() - placed)
    time.sleep(0.5)  # for the lift
    return taken


def time_door(label: str, door: VirtualDoor, browser: Browser, path: str = "", **form: str) -> None:
    """While the browser makes one long request, if there is a path."""
    start = time.perf_counter()
    times: list[float] = []
    load = threading.Thread(target=browser.ask, args=[path or "/"], kwargs=form)
    load.start()
    while load.is_alive() or len(times) < _ROUNDS * (not path):
        times.append(time_entry(door))
    took = f", which took {time.perf_counter() - start:.0f} s" * bool(path)
    print(
        f"Finger to relay {label}{took}: median {np.median(times):.0f} ms, worst {max(times):.0f} ms",
        flush=True,
    )


def main(folder: Path, people: int, records: int) -> None:
    door, backup = VirtualDoor(folder), folder / "door.backup"
    for fill, sizes in ((fill_store, [people]), (fill_records, [records])):
        # In another process, since a child's peak memory starts at its parent's.
        filler = multiprocessing.Process(target=fill, args=(door, *sizes))
        filler.start()
        filler.join()
    (folder / "passphrase").write_text(PASSWORD)
    options = ("--passphrase-file", folder / "passphrase", "--state")
    time_command("Backup", "backup", backup, *options, door.state)
    time_command("Restore", "restore", backup, *options, folder / "replacement")
    print(f"{people} people and {records} records make a backup of {backup.stat().st_size / 1e6:.0f} MB")
    port = listen(door)
    with door.running() as daemon:
        browser = Browser(port)
        time_pages(browser, daemon.pid, ids_by_name(door))
        time_door("alone", door, browser)
        time_door("during an export of every record", door, browser, "/records.csv")
        time_door("during a backup", door, browser, "/backup", passphrase=PASSWORD, again=PASSWORD)
        print(f"The daemon's peak: {memory_mb(daemon.pid, 'VmHWM'):.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=10_000)
    parser.add_argument("--records", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), arguments.people, arguments.records)
