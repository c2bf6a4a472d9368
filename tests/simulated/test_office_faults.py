"""The real daemon with a full or read-only disk, a slow browser, and an OSDP panel. Needs root, to mount."""

import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, nullcontext, suppress

import pytest

from bridge.test_osdp_reader import KEY, AccessPanel
from edge_vein import Recognizer, VeinError
from edge_vein.cli.main import main
from operating import PASSWORD, ManagedDoor, free_port, office_at, until
from vein_bridge.cards import Card
from vein_bridge.panel import Signal


@pytest.fixture
def door(tmp_path, fingers):
    """Its state folder is a small disk, on which ada is an administrator."""
    door = ManagedDoor(tmp_path)
    door.state.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m,mode=700", "tmpfs", door.state], check=True)
    try:
        with Recognizer.open(door.state) as recognizer:
            recognizer.enroll("ada", fingers[0][:3], admin=True)
        yield door
    finally:
        subprocess.run(["umount", door.state], check=True)


def enrol_by_button(door, finger_files):
    assert (door.press(), door.present(finger_files[0][5])) == (Signal.SHOW_ADMIN, Signal.PLACE)
    return [door.present(image) for image in finger_files[1][:3]][-1]


def test_full_disk_keeps_no_one_out_and_the_records_catch_up(door, finger_files, tmp_path):
    with suppress(OSError):
        (door.state / "filler").write_bytes(bytes(9_000_000))
    (tmp_path / "passphrase").write_text(PASSWORD)
    backup = [
        str(tmp_path / "backup"),
        "--state",
        str(door.state),
        "--passphrase-file",
        str(tmp_path / "passphrase"),
    ]
    with door.running():
        assert door.present(finger_files[0][3]) is Signal.GRANTED
        assert enrol_by_button(door, finger_files) is Signal.ENROLMENT_FAILED
        with pytest.raises(VeinError, match="disk is full"):
            door.office.enroll("bo", finger_files[1][:3])
        until(lambda: "disk is full" in door.office.status().faults.get("records", ""))
        assert (main(["backup", *backup]), main(["restore", *backup])) == (0, 2)
        assert door.present(finger_files[0][4]) is Signal.GRANTED
        (door.state / "filler").unlink()
        until(lambda: door.office.status().faults == {})
        assert len(door.records(kind="granted")) == 2
        assert enrol_by_button(door, finger_files) is Signal.ENROLLED
    assert door.pulses_ms == [3000] * 2


@pytest.mark.parametrize("daemon", [False, True])
def test_suspension_and_erasure_on_a_full_disk_hold_and_outlast_a_restart(door, finger_files, daemon):
    at = ["--state", str(door.state)]
    for name, images in zip(("bo", "cy"), finger_files[1:], strict=False):
        assert main(["enroll", name, *map(str, images[:3]), *at]) == 0
    with door.running() if daemon else nullcontext():
        for number, command in enumerate((["set", "bo", "--suspended", "yes"], ["remove", "cy"])):
            with suppress(OSError):
                (door.state / f"filler {number}").write_bytes(bytes(9_000_000))
            assert main(["add", "di", *at]) == 2 and main([*command, *at]) == 0
            assert not daemon or door.present(finger_files[1 + number][3]) is Signal.DENIED
    with door.running():
        assert [door.present(images[4]) for images in finger_files[:3]] == [
            Signal.GRANTED,
            *[Signal.DENIED] * 2,
        ]


def test_suspension_that_the_disk_refuses_holds_and_is_saved_later(door, finger_files):
    with door.running():
        door.office.enroll("bo", finger_files[1][:3])
        (door.state / "store.reserve").unlink()
        with suppress(OSError):
            (door.state / "filler").write_bytes(bytes(9_000_000))
        with pytest.raises(VeinError, match=r"is kept out.* saves that when it can"):
            door.office.change_person("bo", {"suspended": "yes"})
        assert door.present(finger_files[1][3]) is Signal.DENIED
        until(lambda: "saving" in door.office.status().faults)
        (door.state / "filler").unlink()
        until(lambda: door.office.status().faults == {})
        door.await_record("person changed", "bo", "suspended: yes")
    with door.running():
        assert door.present(finger_files[1][4]) is Signal.DENIED


def test_daemon_starts_on_a_read_only_disk(door, finger_files, capsys):
    subprocess.run(["mount", "-o", "remount,ro", door.state], check=True)
    with door.running():
        assert door.present(finger_files[0][3]) is Signal.GRANTED
        assert enrol_by_button(door, finger_files) is Signal.ENROLMENT_FAILED
        until(lambda: "readonly database" in door.log.read_text() and "records fault" in door.log.read_text())
        assert main(["enroll", "bo", str(finger_files[1][0]), "--state", str(door.state)]) == 2
        assert "readonly database" in capsys.readouterr().err
        subprocess.run(["mount", "-o", "remount,rw", door.state], check=True)
        until(lambda: "command line works again" in door.log.read_text())
        door.await_record("granted", "ada")


def test_busy_port_and_slow_browsers_keep_no_one_out(tmp_path, finger_files):
    port = free_port()
    door = ManagedDoor(tmp_path, f"[console]\nport = {port}")
    with (
        socket.create_server(("127.0.0.1", port)) as squatter,
        door.running() as daemon,
        ExitStack() as browsers,
    ):
        door.office.enroll("ada", finger_files[0][:3])
        assert "console" in door.office.status().faults
        assert door.present(finger_files[0][3]) is Signal.GRANTED
        squatter.close()
        until(lambda: door.office.status().faults == {})
        for _ in range(24):  # more than the server has threads
            browser = browsers.enter_context(socket.create_connection(("127.0.0.1", port)))
            browser.sendall(b"GET / HTTP/1.1\r\nHost: loc")
        assert door.present(finger_files[0][4]) is Signal.GRANTED
        daemon.terminate()
        assert daemon.wait(8) == 0  # sooner than the browsers time out


def test_osdp_panel_gets_a_card_now_or_never(tmp_path, finger_files):
    (tmp_path / "osdp.key").write_text(KEY.hex() + "\n")
    door = ManagedDoor(
        tmp_path,
        '[access_panel]\nkind = "osdp"\nport = "rs485"\naddress = 5\nkey_file = "osdp.key"\nbits = 34',
    )
    with closing(AccessPanel(tmp_path / "rs485")) as panel, door.running(), ThreadPoolExecutor() as person:

        def present_while_polled(image):
            panel.until(lambda: panel.core.sc_status() and "access panel" not in door.office.status().faults)
            panel.carry_on()
            shown = person.submit(door.present, image)
            panel.until(shown.done)
            return shown.result()

        for name, images, card in (("ada", finger_files[0], "300:7"), ("bo", finger_files[1], "12:3456")):
            door.office.enroll(name, images[:3])
            door.office.change_person(name, {"card": card})
        assert present_while_polled(finger_files[0][3]) is Signal.GRANTED
        panel.until(panel.cards)
        door.present(finger_files[1][3])  # the panel has just stopped, and may not be missed yet
        until(lambda: "not polling" in door.office.status().faults.get("access panel", ""))
        assert door.present(finger_files[1][4]) is Signal.DENIED
        door.await_record("denied", "bo", "the access panel is away")
        panel.restart()
        assert present_while_polled(finger_files[0][4]) is Signal.GRANTED
        panel.until(lambda: len(panel.cards()) > 1)
        panel.carry_on()
        assert panel.cards() == [(34, Card(300, 7).encode(34))] * 2 and door.pulses_ms == []
        assert len(door.records(kind="card not delivered")) + len(door.records(kind="denied")) == 2


def test_lockdown_holds_on_a_read_only_disk(door):
    subprocess.run(["mount", "-o", "remount,ro", door.state], check=True)
    with office_at(door.state) as office:
        office.controller.running = True
        assert "a restart would end it" in office.call("POST", "door/lockdown")["done"]
        assert office.status().lockdown


def test_lockdown_and_alarms_hold_on_a_full_disk(door, finger_files):
    with door.running():
        door.office.enroll("bo", finger_files[1][:3], duress=True)
        (door.state / "store.reserve").unlink()
        with suppress(OSError):
            (door.state / "filler").write_bytes(bytes(9_000_000))
        assert "a restart would end it" in door.office.call("POST", "door/lockdown")["done"]
        assert [door.present(images[3]) for images in finger_files[:2]] == [Signal.GRANTED, Signal.DENIED]
        (door.state / "filler").unlink()
        until(
            lambda: door.office.status().faults == {} and "duress" in door.office.status().alarms[0]["kind"]
        )
        door.office.add_person({"name": "cy"})  # the next change saves it, if nothing has yet
    with door.running():
        assert door.office.status().lockdown and door.office.status().alarms[0]["person"] == "bo"
