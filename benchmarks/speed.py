"""Times decisions, restarts, enrolments, the generator and the commands, on synthetic veins."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import get_args

import cv2
import numpy as np
from crowd import multiply
from office import fill_records
from tables import print_columns, print_rows
from terminal import cpu_seconds, memory_mb
from timing import shown, timed

from edge_vein import Recognizer, Sensor
from edge_vein.capture.sensor import Framing, Modality
from edge_vein.recognition.gallery import BLOCK_SIZE
from edge_vein.synthesis.people import CAPTURES, captures, write_set
from edge_vein.terminal.virtual_door import VirtualDoor

_SEED, _NEWCOMERS_SEED = 2024, 2025
_REAL_FINGERS, _REAL_HANDS = 300, 32  # larger galleries are filled with a crowd
_PROBES, _LARGE_STORE = 32, 10_000
_HAND_FRAME = (768, 576)
_TABLES = ("fingers", "hands", "synthesis", "commands")
Row = dict[str, str]


def galleries(sensor: Sensor, sizes: Sequence[int], real: int) -> Iterator[tuple[str, Row]]:
    # A block's worth, so that one of them has the largest refit.
    newcomers = np.array([_frames(sensor, _NEWCOMERS_SEED, n, 3) for n in range(BLOCK_SIZE)])
    probes: list[np.ndarray] = []
    with tempfile.TemporaryDirectory() as folder:
        originals, state, images = (Path(folder, name) for name in ("originals", "state", "images.npz"))
        for size in sorted(sizes):
            with Recognizer.open(originals, sensor) as recognizer:
                for number in range(len(probes), min(size, real)):
                    *enrolment, probe = _frames(sensor, _SEED, number, 4)
                    recognizer.enroll(str(number), enrolment)
                    probes.append(probe)
                recognizer.identify(probes[0])  # compiles the matcher, which only a first start has to
            shutil.copytree(originals, state)
            multiply(state, size, frames=False)
            np.savez(images, probes=probes[:_PROBES], newcomers=newcomers)
            yield f"{size:,} {sensor.modality}", _restart(state, images, min(len(probes), _PROBES))
            shutil.rmtree(state)


def _frames(sensor: Sensor, seed: int, identity: int, count: int) -> list[np.ndarray]:
    frames = captures(sensor, seed, identity, count)
    return [cv2.resize(frame, _HAND_FRAME) for frame in frames] if sensor.sees_whole_hand else frames


def _restart(state: Path, images: Path, probes: int) -> Row:
    command = [sys.executable, str(Path(__file__).with_name("restarted.py")), str(state), str(images)]
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        process.stdout.readline()
        ready = 1000 * (time.perf_counter() - start), 1000 * cpu_seconds(process.pid)
        decisions, refusals, named = json.loads(process.stdout.readline())
        enrolments = json.loads(process.stdout.readline())
        resident = memory_mb(process.pid, "VmHWM")
        process.communicate("\n")
    return {
        "Decision, median": shown(decisions),
        "p95": shown(decisions, 0.95),
        "Stranger, p95": shown(refusals, 0.95),
        "Start to first decision": shown([ready]),
        "Enrolment, median": shown(enrolments),
        "Slowest enrolment": shown(enrolments, 1),
        "Peak resident": f"{resident:.0f} MB",
        "Owners let in": f"{named} of {probes}",
    }


def synthesis(modality: Modality, framing: Framing, identities: int = 5) -> str:
    with tempfile.TemporaryDirectory() as folder:
        sensor = Sensor(modality=modality, framing=framing)
        captures(sensor, _SEED, 0, 1)
        wall, cpu = np.divide(
            timed(write_set, Path(folder), sensor, identities, _SEED), identities * CAPTURES
        )
    return shown([(wall, cpu)])


def commands() -> dict[str, Row]:
    """With no daemon, on a small store and a large one, with ten records a person."""
    once = ("--help", "synthesize set --identities 8", "evaluate set", "demo")
    on_any_store = (
        "enroll name{n} set/0000{n}/01.jpg",
        "identify set/0000{n}/02.jpg",
        "verify name{n} set/0000{n}/02.jpg",
        "status",
        "users",
        "people",
        "add visitor{n}",
        "group staff{n}",
        "set visitor{n} --groups staff{n}",
        "why name{n}",
        "import list{n}.csv",
        "records",
        "remove visitor{n}",
    )
    # The large store has no frames. office.py times these two on one that has.
    with_frames = (
        "backup saved{n} --passphrase-file secret",
        "restore saved1 --passphrase-file secret --replace",
    )

    def run(line: str) -> None:
        program = Path(sys.executable).with_name("edge-vein")
        subprocess.run([program, *line.split()], cwd=folder, check=True, stdout=subprocess.DEVNULL)

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "secret").write_text("for this benchmark only")
        for n in (1, 2, 3):
            Path(folder, f"list{n}.csv").write_text(
                "name\n" + "".join(f"Staff {n}-{row}\n" for row in range(10))
            )
        small, large = {f"`{line.split()[0]}`": shown([timed(run, line)]) for line in once}, Row()
        for name, people in (("small", 1), ("large", _LARGE_STORE)):
            door = VirtualDoor(Path(folder, name))
            run(f"enroll donor set/00008/01.jpg set/00008/02.jpg set/00008/03.jpg --state {door.state}")
            multiply(door.state, people, frames=False)
            fill_records(door, 10 * people)
        for column, state, lines in (
            (small, "small", on_any_store + with_frames),
            (large, "large", on_any_store),
        ):
            for line in lines:
                times = [timed(run, f"{line.format(n=n)} --state {state}/state") for n in (1, 2, 3)]
                column[f"`{line.split()[0]}`"] = shown(times)
    return {"A few people": small, f"{_LARGE_STORE:,} people": large}


def main(tables: Sequence[str], sizes: Sequence[int]) -> None:
    print("Times are in milliseconds: wall (CPU).\n")
    rows = dict(galleries(Sensor(), sizes, _REAL_FINGERS)) if "fingers" in tables else {}
    if "hands" in tables:
        for sensor in (Sensor(modality="palm"), Sensor(modality="dorsal")):
            rows.update(galleries(sensor, [100], _REAL_HANDS))
    print_rows("Identities", rows)
    if "synthesis" in tables:
        rows = {each: {f: synthesis(each, f) for f in get_args(Framing)} for each in get_args(Modality)}
        print_rows("`synthesize`, an image", rows)
    if "commands" in tables:
        print_columns("Command", commands())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sizes", type=int, nargs="*", default=[1, 300, 3000, 100_000], help="of finger galleries"
    )
    parser.add_argument("--tables", nargs="+", choices=_TABLES, default=_TABLES)
    arguments = parser.parse_args()
    main(arguments.tables, arguments.sizes)
