"""The real daemon, as a process."""

import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from edge_vein import Recognizer
from edge_vein.capture.dataset import Dataset
from edge_vein.cli.main import main
from edge_vein.terminal.virtual_door import CONFIG, VirtualDoor
from vein_bridge.panel import Input, Signal


def door_with_admin(folder, images):
    door = VirtualDoor(folder)
    assert main(["enroll", "admin", *map(str, images[:3]), "--admin", "--state", str(door.state)]) == 0
    return door


def enrol_by_button(door, admin, placements):
    assert (door.press(), door.present(admin)) == (Signal.SHOW_ADMIN, Signal.PLACE)
    return [door.present(image) for image in placements]


def enrol_restart_and_enter(folder, admin, member, strangers):
    door = door_with_admin(folder, admin)
    with door.running() as daemon:
        assert door.present(member[3]) is Signal.DENIED
        assert enrol_by_button(door, admin[3], member[:3]) == [Signal.PLACE, Signal.PLACE, Signal.ENROLLED]
        daemon.kill()
    assert door.pulses_ms == []
    with door.running() as daemon:
        for entries, start in enumerate(range(0, len(strangers), 4), 1):
            for stranger in strangers[start : start + 4]:  # a fifth failure would pause the reader
                assert door.present(stranger[3]) is Signal.DENIED
            assert door.pulses_ms == [3000] * (entries - 1)
            assert door.present(member[3 + entries % 3]) is Signal.GRANTED
            assert door.pulses_ms == [3000] * entries
    assert daemon.returncode == 0


def test_real_finger_enrolled_by_button_opens_the_door_after_a_restart_and_no_other_does(tmp_path, data):
    fingers = list(Dataset.open(data / "sdumla").identities.values())
    enrol_restart_and_enter(
        tmp_path, admin=fingers[0], member=fingers[6], strangers=fingers[1:6] + fingers[7:30]
    )


def test_synthetic_finger_does_the_same(tmp_path, finger_files):
    enrol_restart_and_enter(tmp_path, finger_files[0], finger_files[1], finger_files[2:10])


def test_different_fingers_do_not_become_one_identity(tmp_path, finger_files):
    door = door_with_admin(tmp_path, finger_files[0])
    with door.running():
        placements = [*finger_files[1][:2], finger_files[2][0]]
        assert enrol_by_button(door, finger_files[0][3], placements)[-1] is Signal.ENROLMENT_FAILED
        assert door.present(finger_files[2][1]) is Signal.DENIED


def test_held_finger_gives_one_placement(tmp_path, finger_files):
    door = door_with_admin(tmp_path, finger_files[0])
    door.config.write_text(CONFIG + "[door]\nenrolment_timeout_s = 3")
    with door.running():
        enrol_by_button(door, finger_files[0][3], [])
        door.show_camera(*finger_files[1][:3])
        assert [door.next_signal(), door.next_signal()] == [Signal.PLACE, Signal.TIMED_OUT]


def test_empty_store_does_not_open_enrolment_to_whoever_is_there(tmp_path, finger_files):
    door = VirtualDoor(tmp_path)
    with door.running():
        assert (door.press(), door.present(finger_files[0][0])) == (Signal.SHOW_ADMIN, Signal.DENIED)


def test_camera_fault_ends_an_enrolment_and_removal_needs_no_restart(tmp_path, finger_files):
    door = door_with_admin(tmp_path, finger_files[0])
    with door.running():
        enrol_by_button(door, finger_files[0][3], finger_files[1][:2])
        assert (door.present(tmp_path / "missing.png"), door.next_signal()) == (Signal.FAULT, Signal.READY)
        assert door.present(finger_files[1][2]) is Signal.DENIED
        with Recognizer.open(door.state) as recognizer:
            recognizer.remove("admin")
        assert door.present(finger_files[0][4]) is Signal.DENIED
    assert door.pulses_ms == [] and "missing.png" in door.log.read_text()


def test_held_button_removes_a_finger_and_the_exit_button_unlocks(tmp_path, finger_files):
    admin, member = finger_files[:2]
    door = door_with_admin(tmp_path, admin)
    with door.running():
        enrol_by_button(door, admin[3], member[:3])
        assert enrol_by_button(door, admin[4], member[3:4]) == [Signal.ALREADY_ENROLLED]
        shown = [door.press(Input.HOLD), door.present(admin[3]), door.present(member[4])]
        assert shown == [Signal.SHOW_ADMIN, Signal.CHOOSE_REMOVAL, Signal.REMOVED]
        assert (door.present(member[5]), door.pulses_ms) == (Signal.DENIED, [])
        door.give(Input.EXIT)
        assert (door.press(), door.pulses_ms) == (Signal.SHOW_ADMIN, [3000])


def test_command_line_works_through_the_socket_without_the_key(tmp_path, finger_files, capsys):
    door, ada = VirtualDoor(tmp_path / ("long" * 30)), finger_files[0]
    state = ["--state", str(door.state)]
    with door.running():
        assert (door.state / "control.sock").stat().st_mode & 0o777 == 0o600
        (door.state / "store.key").rename(tmp_path / "key")
        assert main(["enroll", "ada", *map(str, ada[:3]), *state]) == 0
        assert door.present(ada[3]) is Signal.GRANTED
        capsys.readouterr()
        assert main(["identify", str(ada[4]), "--json", *state]) == 0
        remote = json.loads(capsys.readouterr().out)
        with Recognizer.open(door.state, key_file=tmp_path / "key") as recognizer:
            assert remote["score"] == recognizer.identify(ada[4]).score
        assert main(["verify", "ada", str(finger_files[1][0]), *state]) == 1
        assert [main(["remove", "ada", *state]) for _ in range(2)] == [0, 2]
        assert door.present(ada[5]) is Signal.DENIED
        assert main(["run", "--config", str(door.config)]) == 2
        assert "already runs" in capsys.readouterr().err


def test_first_administrator_enrols_at_the_sensor_from_a_shell(tmp_path, finger_files, capsys):
    door = VirtualDoor(tmp_path)
    command = ["enroll", "ada", "--admin", "--state", str(door.state)]
    with door.running(), ThreadPoolExecutor() as shell:
        cancelled = shell.submit(main, command)
        assert (door.next_signal(), door.press(), cancelled.result()) == (Signal.PLACE, Signal.CANCELLED, 2)
        enrolled = shell.submit(main, command)
        assert door.next_signal() is Signal.PLACE
        assert [door.present(image) for image in finger_files[0][:3]][-1] is Signal.ENROLLED
        assert enrolled.result() == 0
        assert (door.press(), door.present(finger_files[0][3])) == (Signal.SHOW_ADMIN, Signal.PLACE)
    assert "Nothing was stored: cancelled" in capsys.readouterr().err


def test_enrolment_order_dies_with_its_shell(tmp_path, finger_files):
    door = VirtualDoor(tmp_path)
    command = [sys.executable, "-m", "edge_vein.cli.main", "enroll", "ada", "--admin", "--state", door.state]
    with door.running(), subprocess.Popen(command) as shell:
        assert door.next_signal() is Signal.PLACE
        shell.kill()
        assert (door.next_signal(), door.present(finger_files[0][0])) == (Signal.CANCELLED, Signal.DENIED)


def test_door_does_not_wait_for_a_locked_store(tmp_path, finger_files):
    door = door_with_admin(tmp_path, finger_files[0])
    with door.running(), closing(sqlite3.connect(door.state / "store.sqlite")) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert door.present(finger_files[0][3]) is Signal.GRANTED


def test_daemon_ends_when_its_store_is_replaced_so_that_a_restart_opens_it(tmp_path, finger_files):
    door = door_with_admin(tmp_path, finger_files[0])
    with door.running() as daemon:
        Path(shutil.copy(door.state / "store.sqlite", tmp_path)).replace(door.state / "store.sqlite")
        assert daemon.wait(30) == 2


def test_bad_or_silent_callers_do_not_stop_the_door(tmp_path, finger_files, monkeypatch):
    door = door_with_admin(tmp_path, finger_files[0])
    monkeypatch.chdir(door.state)
    post = b"POST /api/v1/%s HTTP/1.1\r\nHost: door\r\nContent-Length: 2\r\n\r\n{}"
    with door.running(), socket.socket(socket.AF_UNIX) as silent:
        silent.connect("control.sock")
        for request in (b"\xff\r\n", b"{}\r\n", post % b"identify", post % b"credentials", post % b"unlock"):
            with socket.socket(socket.AF_UNIX) as caller:
                caller.connect("control.sock")
                caller.sendall(request)
                assert caller.recv(999).startswith(b"HTTP/1.1 40")
        assert door.present(finger_files[0][3]) is Signal.GRANTED


def test_systemd_hears_ready_and_then_the_watchdog(tmp_path, monkeypatch):
    name = f"edge-vein-test-{os.getpid()}"
    monkeypatch.setenv("NOTIFY_SOCKET", "@" + name)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("\0" + name)
        systemd.settimeout(30)
        with VirtualDoor(tmp_path).running():
            assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CONFIG + "[door]\nunlock_ms = 90000", "door.unlock_ms is 90000"),
        (CONFIG + "[door]\nunlok_ms = 900", "door.unlok_ms is not a known key"),
        (CONFIG.replace('kind = "virtual"\n', "", 1), "camera.kind is missing"),
    ],
)
def test_bad_configuration_stops_start_up(tmp_path, capsys, text, cause):
    (tmp_path / "door.toml").write_text(text)
    assert main(["run", "--config", str(tmp_path / "door.toml")]) == 2
    assert cause in capsys.readouterr().err
