"""`collect` and `tune` on a replayed camera, with and without the daemon."""

import os
import pty
import subprocess
import sys
from contextlib import contextmanager, nullcontext

import cv2
import numpy as np
import pytest

from edge_vein import Sensor, VeinError
from edge_vein.capture.collection import Collection, Turn
from edge_vein.capture.images import read_grey
from edge_vein.capture.replay import LIFT
from edge_vein.cli.main import main
from edge_vein.directory.operations import sensor_loan
from operating import ManagedDoor, until
from vein_bridge.panel import Input, Signal

COMMAND = [sys.executable, "-m", "edge_vein.cli.main"]
FRAME = np.full((40, 40), 90, np.float32)
SMALL = ("--fingers", "Left Index, right_index", "--placements", 2)


class Collecting:
    """Acts as the volunteers: it reads each request, and then answers it."""

    def __init__(self, process, door):
        self.process, self._door, self.said = process, door, []

    def hear(self, words):
        for line in self.process.stdout:
            self.said.append(line)
            if words in line:
                return line
        raise AssertionError(f"It never said {words!r}, only: {self.said}")

    def place(self, request, *images):
        self.hear(request)
        for image in images:
            self._door.show_camera(image, LIFT)

    def type(self, request, text):
        self.hear(request)
        print(text, file=self.process.stdin, flush=True)


@contextmanager
def collecting(door, *words):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    words = words if words[0] == "collect" else ("collect", "set", "--config", door.config, *words)
    with subprocess.Popen([*COMMAND, *map(str, words)], cwd=door.folder, text=True, **pipes) as process:
        try:
            yield Collecting(process, door)
        finally:
            process.kill()


def saved(door):
    return sorted(str(path.relative_to(door.folder / "set")) for path in door.folder.glob("set/*/*"))


@pytest.fixture
def door(tmp_path):
    return ManagedDoor(tmp_path)


def test_slips_a_kill_and_a_second_session(door, finger_files):
    first, second = finger_files[:2]
    with collecting(door, *SMALL, "--people", 1) as guide:
        guide.place("left index, 1 of 2", second[0], second[1])  # the wrong finger, noticed late
        guide.type("right index, 1 of 2", "r")
        guide.place("left index, 1 of 2", *first[:3])  # one too many
        guide.place("still the left index", second[0])
        guide.hear("right index, 2 of 2")
    with collecting(door, "--people", 1) as guide:
        guide.place("001, right index, 2 of 2", second[1])
        assert guide.process.wait() == 0
    with collecting(door, "--session", 2) as guide:
        guide.type("001, left index, 1 of 2", "skip ")
        guide.place("001, right index, 1 of 2", *second[2:4])
        assert guide.process.wait() == 0
    expected = {"left-index/1-01": first[0], "left-index/1-02": first[1], "right-index/1-01": second[0]}
    expected |= {"right-index/1-02": second[1], "right-index/2-01": second[2], "right-index/2-02": second[3]}
    assert saved(door) == [f"001-{name}.png" for name in expected]
    for name, file in expected.items():
        assert np.array_equal(read_grey(door.folder / f"set/001-{name}.png"), read_grey(file))
    assert "relay" not in (door.folder / "panel.jsonl").read_text() and not door.state.exists()


def test_lent_sensor_neither_unlocks_nor_refuses_and_comes_back_by_itself(door, finger_files):
    ada, stranger = finger_files[:2]
    assert main(["enroll", "ada", *map(str, ada[:3]), "--state", str(door.state)]) == 0
    with door.running():
        with collecting(door, "--placements", 6) as guide:
            guide.place("left index, 1 of 6", *stranger)
            guide.place("left middle, 1 of 6", ada[3])
            guide.hear("left middle, 2 of 6")
            assert main(["enroll", "bo", "--state", str(door.state)]) == 2
            assert main(["tune", "--config", str(door.config)]) == 2
            door.give(Input.EXIT)
            door.show_camera(ada[4])  # and there it rests, while the command is killed
            guide.hear("left middle, 3 of 6")
        while (shown := door.next_signal()) is Signal.PLACE:
            pass
        assert shown is Signal.READY and len(door.pulses_ms) == 1
        door.show_camera(*[LIFT] * 5)
        assert door.present(stranger[0]) is Signal.DENIED and len(door.pulses_ms) == 1
        assert door.present(ada[5]) is Signal.GRANTED
        door.await_record("granted")
        events = [event for event, *_ in door.records() if event != "export"]
    assert events[-5:] == ["sensor lent", "exit button", "sensor returned", "denied", "granted"]


def test_button_takes_the_sensor_back(door):
    with door.running(), collecting(door, "--people", 1) as guide:
        guide.hear("1 of 6")
        assert door.next_signal() is Signal.PLACE and door.press() is Signal.READY
        assert "button" in guide.hear("edge-vein: ") and guide.process.wait() == 2


@pytest.mark.parametrize("daemon", [False, True])
def test_tune_draws_the_frame_and_names_the_remedy(door, finger_files, daemon):
    blurred = door.folder / "blurred.png"
    cv2.imwrite(str(blurred), cv2.GaussianBlur(cv2.imread(str(finger_files[0][0])), (0, 0), 10))
    screen, terminal = pty.openpty()

    def shows(words):
        shown = b""
        while words.encode() not in shown:
            shown = shown[-100:] + os.read(screen, 65536)
        return True

    with door.running() if daemon else nullcontext():
        with subprocess.Popen([*COMMAND, "tune", "--config", door.config], stdout=terminal) as process:
            os.close(terminal)
            try:
                assert shows("▀") and shows("Too dark")
                for image, words in ((blurred, "Out of focus"), (finger_files[0][0], "Nothing to turn")):
                    door.show_camera(image)
                    assert shows(words)
            finally:
                process.kill()
                os.close(screen)
        assert not daemon or until(lambda: ("sensor lent", "", "tuning") in door.records())


@pytest.mark.parametrize(("purpose", "minutes"), sensor_loan.UNUSED_MINUTES.items())
def test_loan_that_is_watched_but_forgotten_ends(monkeypatch, purpose, minutes):
    clock = type("Clock", (), {"now": 0, "monotonic": lambda self: self.now})()
    monkeypatch.setattr(sensor_loan, "time", clock)
    loan = sensor_loan.Loan(None, purpose, "")
    with pytest.raises(VeinError, match=f"{minutes} minutes"):
        for clock.now in range(0, 3600, 5):
            loan.offer(sensor_loan.Sighting(FRAME if purpose == "tuning" else None))
            loan.take()
    assert clock.now == 60 * minutes + 5


@pytest.mark.parametrize(
    ("fingers", "placements", "sensor", "cause"),
    [
        (["../up"], None, Sensor(), "letters and digits"),
        (["index", " Index"], None, Sensor(), "Name each once"),
        (None, 100, Sensor(), "placements is 100"),
        (None, 4, Sensor(), "was begun with 6 placements"),
        (None, None, Sensor(rotate=90), "rotate = 0"),
    ],
)
def test_set_cannot_be_changed_halfway(tmp_path, fingers, placements, sensor, cause):
    (collection := Collection(tmp_path, Sensor(), None, None)).make_folder()
    collection.add(Turn(1, "left-index", 1), FRAME)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    with pytest.raises(VeinError, match=cause):
        Collection(tmp_path, sensor, fingers, placements)
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*.*")}


def test_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "thesis.txt").touch()
    tmp_path.chmod(0o755)
    with pytest.raises(VeinError, match="holds other files"):
        Collection(tmp_path, Sensor(), None, None)
    assert tmp_path.stat().st_mode & 0o077


def test_whose_turn_it_is(tmp_path):
    collection = Collection(tmp_path, Sensor(modality="palm"), None, 2)
    with pytest.raises(VeinError, match="no first session"):
        collection.remaining(2, 10, None)
    assert not any(tmp_path.iterdir())
    collection.make_folder()
    left, right = Turn(1, "left-hand", 1), Turn(1, "right-hand", 1)
    for turn in (left, right, right):
        collection.add(turn, FRAME)
    collection.discard(left)
    assert not (tmp_path / "001-left-hand").exists()  # training refuses an empty folder
    assert collection.remaining(1, 1, None) == [] and collection.remaining(1, 1, 1) == [left]
    assert collection.remaining(2, 10, None) == [Turn(1, "right-hand", 2)]
    collection.pictures(right)[0].unlink()
    collection.add(right, FRAME)
    assert [path.name for path in collection.pictures(right)] == ["1-01.png", "1-02.png"]
