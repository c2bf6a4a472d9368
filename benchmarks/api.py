"""Times the largest import, and the real daemon's API on a large site whose people are all enrolled."""

import argparse
import json
import tempfile
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
from office import fill_records, fill_store
from running import command, listen
from tables import print_rows
from terminal import cpu_seconds
from timing import shown, timed

from edge_vein.api.client import PREFIX, to_daemon
from edge_vein.directory.spreadsheet import MAX_CSV_ROWS, write_rows
from edge_vein.terminal.virtual_door import VirtualDoor

_HEADINGS = ["Employee ID", "First name", "Last name", "Card", "Groups", "Schedule", "Expires"]
_ROUNDS = 100


def staff(people: int, year: int = 2090) -> list[list[str]]:
    return [
        [
            f"E{n}",
            "Zoë",
            f"Müller {n * 7919 % people}",
            f"12:{n}",
            "staff",
            "weekdays 8:00-18:00",
            f"31.12.{year}",
        ]
        for n in range(people)
    ]


def fill(state: Path, file: Path) -> None:
    command(state, "group", "staff")
    command(state, "import", file)


def time_imports(folder: Path) -> None:
    for name, year in (("staff.csv", 2090), ("sooner.csv", 2080)):
        (folder / name).write_bytes(b"".join(write_rows(_HEADINGS, [staff(MAX_CSV_ROWS, year)])))
    sheet = (workbook := openpyxl.Workbook(write_only=True)).create_sheet()
    for row in (_HEADINGS, *staff(MAX_CSV_ROWS)):
        sheet.append(row)
    workbook.save(folder / "staff.xlsx")
    times = {
        "CSV, all new": timed(fill, folder / "a", folder / "staff.csv"),
        "CSV, all changed": timed(command, folder / "a", "import", folder / "sooner.csv"),
        "Workbook, all new": timed(fill, folder / "b", folder / "staff.xlsx"),
    }
    print_rows(
        f"{MAX_CSV_ROWS:,} rows", {label: {"ms (CPU)": shown([took])} for label, took in times.items()}
    )


def time_api(folder: Path, people: int) -> None:
    door = VirtualDoor(folder / "door")
    port = listen(door)
    fill_store(door, people)
    fill_records(door, people)
    with door.running() as daemon, closing(HTTPConnection("127.0.0.1", port)) as link:
        shell = to_daemon(door.state)
        boss = shell.call("POST", "people", {"name": "boss", "role": "administrator"})["id"]
        headers = {"Authorization": f"Bearer {shell.call('POST', f'people/{boss}/tokens')['token']}"}

        def call(method: str, path: str, body: object = None) -> Any:
            link.request(
                method, f"{PREFIX}/{path}", None if body is None else json.dumps(body).encode(), headers
            )
            reply = link.getresponse()
            if reply.status >= 400:
                raise SystemExit(reply.read())
            return json.load(reply)

        ids = [person["id"] for person in call("GET", f"people?limit={_ROUNDS}")]
        requests: dict[str, Callable[[int], object]] = {
            "A page of 100 people": lambda _: call("GET", "people"),
            "One person": lambda n: call("GET", f"people/{ids[n]}"),
            "A page of 100 records": lambda _: call("GET", "records"),
            "Add": lambda n: call("POST", "people", {"name": f"New {n}"}),
            "Suspend": lambda n: call("PATCH", f"people/{ids[n]}", {"suspended": True}),
            "Erase": lambda n: call("DELETE", f"people/{ids[n]}"),
        }
        rows = {}
        for label, request in requests.items():
            before = cpu_seconds(daemon.pid)
            median, p95 = np.quantile([timed(request, n)[0] for n in range(_ROUNDS)], [0.5, 0.95])
            cpu = 1000 * (cpu_seconds(daemon.pid) - before) / _ROUNDS
            rows[label] = {"Median, ms": f"{median:.1f}", "p95": f"{p95:.1f}", "Mean CPU": f"{cpu:.1f}"}
    print_rows(f"{people:,} people", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=10_000)
    with tempfile.TemporaryDirectory() as scratch:
        time_imports(Path(scratch))
        time_api(Path(scratch), parser.parse_args().people)
