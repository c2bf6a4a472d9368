"""Times a decision with and without twenty open Status pages, and how soon Chromium shows a forced door."""

import argparse
import http.client
import json
import multiprocessing
import random
import shutil
import tempfile
import threading
import time
from contextlib import closing
from multiprocessing.synchronize import Event
from pathlib import Path

import numpy as np
from office import PASSWORD, Browser, fill_records, fill_store, time_entry
from playwright.sync_api import sync_playwright
from running import command, listen
from terminal import cpu_seconds

from edge_vein.terminal.virtual_door import VirtualDoor
from vein_bridge.panel import Input

_PAGES = 20
_EVERY_SECONDS = 1  # as console.js


def follow(port: int, cookie: str, looking: Event) -> None:
    """Asks as the pages do. Twenty real ones would measure Chromium's share of the cores."""

    def page() -> None:
        version = ""
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as link:
            while True:
                if not looking.is_set():
                    link.close()
                    looking.wait()
                    time.sleep(random.uniform(0, _EVERY_SECONDS))
                link.request("GET", f"/live?status=&version={version}", headers={"Cookie": cookie})
                version = json.load(link.getresponse())["version"]
                time.sleep(_EVERY_SECONDS)

    for _ in range(_PAGES):
        threading.Thread(target=page).start()


def time_decisions(door: VirtualDoor, port: int, pid: int, rounds: int) -> None:
    """In turns, so that the machine's other work falls on both alike."""
    looking = multiprocessing.Event()
    pages = multiprocessing.Process(target=follow, args=(port, Browser(port).cookie, looking), daemon=True)
    pages.start()
    times: dict[bool, list[float]] = {False: [], True: []}
    cpu = {False: 0.0, True: 0.0}
    for is_open in [False, True] * rounds:
        looking.set() if is_open else looking.clear()
        time.sleep(1)
        before = cpu_seconds(pid)
        times[is_open] += [time_entry(door) for _ in range(10)]
        cpu[is_open] += cpu_seconds(pid) - before
    pages.kill()
    for is_open, taken in times.items():
        print(
            f"Finger to relay with {_PAGES * is_open} open pages: median {np.median(taken):.1f} ms, "
            f"p95 {np.percentile(taken, 95):.1f} ms; "
            f"the daemon's CPU {1000 * cpu[is_open] / len(taken):.0f} ms an entry"
        )


def time_alarm(door: VirtualDoor, port: int) -> None:
    times = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"http://127.0.0.1:{port}")
        page.get_by_label("Name").fill("member")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button").click()
        time.sleep(5)  # until the last entry no longer explains an open door
        for _ in range(10):
            time.sleep(random.uniform(0, _EVERY_SECONDS))
            start = time.perf_counter()
            door.give(Input.DOOR_OPENED)
            page.get_by_text("The door was forced").wait_for()
            times.append(time.perf_counter() - start)
            door.give(Input.DOOR_CLOSED)
            command(door.state, "door", "acknowledge")
            page.get_by_text("The door was forced").wait_for(state="hidden")
    print(f"A forced door shows after: median {np.median(times):.2f} s, worst {max(times):.2f} s")


def main(folder: Path, people: int, records: int, rounds: int) -> None:
    door = VirtualDoor(folder)
    fill_store(door, people)
    fill_records(door, records)
    port = listen(door)
    with door.running() as daemon:
        time_decisions(door, port, daemon.pid, rounds)
        time_alarm(door, port)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=10_000)
    parser.add_argument("--records", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=10, help="of ten entries each way")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), arguments.people, arguments.records, arguments.rounds)
