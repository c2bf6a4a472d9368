"""People's limits, the records, cards and metrics, through the real daemon."""

import os
import random
import sqlite3
import time
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path
from urllib.request import ProxyHandler, build_opener
from zoneinfo import ZoneInfo

import cv2
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from edge_vein import VeinError
from edge_vein.capture.images import read_grey
from edge_vein.cli.main import main
from edge_vein.terminal.virtual_door import VirtualDoor
from operating import AWKWARD_NAME, ManagedDoor, free_port, office_at, until
from vein_bridge.panel import Input, Signal

ZONE = "Pacific/Kiritimati"  # 14 hours from any machine that keeps UTC
PORT = free_port()


@pytest.fixture(scope="module")
def door(tmp_path_factory, finger_files):
    """One daemon for all these tests. Each has its own fingers."""
    settings = f"[door]\nheld_open_s = 1\nunlock_ms = 100\n[metrics]\nport = {PORT}"
    door = ManagedDoor(tmp_path_factory.mktemp("door"), settings, f'time_zone = "{ZONE}"')
    with door.running():
        door.office.enroll("admin", finger_files[0][:3], admin=True)
        yield door


def metric(name, **labels):
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{PORT}/metrics") as reply:
        samples = [
            s for family in text_string_to_metric_families(reply.read().decode()) for s in family.samples
        ]
    return sum(
        s.value for s in samples if s.name == f"edge_vein_{name}" and labels.items() <= s.labels.items()
    )


def test_each_limit_refuses_at_once_and_is_recorded(door, finger_files):
    images, now = finger_files[1], datetime.now(ZoneInfo(ZONE))
    door.office.enroll(AWKWARD_NAME, images[:3])
    around = f"{now - timedelta(hours=1):%a %H:%M}-{now + timedelta(hours=1):%H:%M}"
    pulses, shown = len(door.pulses_ms), []
    for number, details in enumerate(
        [
            {"suspended": "yes"},
            {"suspended": "no", "expires": str(now.date() - timedelta(1))},
            {"expires": "", "schedule": f"{now + timedelta(2):%a}"},
            {"schedule": around},
        ]
    ):
        door.office.change_person(AWKWARD_NAME, details)
        shown.append(door.present(images[3 + number % 3]))
    assert shown == [Signal.DENIED] * 3 + [Signal.GRANTED] and len(door.pulses_ms) == pulses + 1
    door.await_record("granted", "'" + AWKWARD_NAME)
    denied = door.records(person=AWKWARD_NAME, kind="denied")
    assert [detail for *_, detail in denied] == ["suspended", "expired", "outside the schedule"]
    assert repr(AWKWARD_NAME) in door.log.read_text()


def test_duress_finger_looks_like_any_other_and_raises_an_event(door, finger_files):
    door.office.enroll("cy", finger_files[2][:3])
    command = ["enroll", "cy", *map(str, finger_files[3][:3]), "--duress", "--state", str(door.state)]
    assert main(command) == 0
    pulses = len(door.pulses_ms)
    assert [door.present(finger_files[n][3]) for n in (2, 3)] == [Signal.GRANTED] * 2
    assert door.pulses_ms[pulses:] == [100, 100]
    until(lambda: [event for event, *_ in door.records(person="cy")][2:] == ["granted", "duress", "granted"])


def test_wrong_clock_refuses_only_the_time_limited_and_is_shown(door, finger_files):
    door.office.enroll("di", finger_files[4][:3])
    door.office.change_person("di", {"expires": "2099-01-01"})
    os.utime(
        door.state / "store.sqlite", (0, time.time() + 30 * 86400)
    )  # so the clock seems to have gone back
    assert [door.present(finger_files[n][3]) for n in (4, 0)] == [Signal.DENIED, Signal.GRANTED]
    door.await_record("denied", "di", "the clock is wrong")
    until(lambda: metric("fault", part="clock") == 1)
    assert "Set the clock" in door.office.status().faults["clock"]
    assert main(["add", "visitor", "--state", str(door.state)]) == 0
    assert "clock" in door.office.status().faults and door.present(finger_files[4][5]) is Signal.DENIED
    assert main(["accept-clock", "--state", str(door.state)]) == 0
    assert door.present(finger_files[4][4]) is Signal.GRANTED
    door.await_record("recovered", "", "clock")


def test_button_acts_name_their_administrator_who_must_not_be_suspended(door, finger_files):
    door.office.enroll("deputy", finger_files[5][:3], admin=True)
    assert (door.press(), door.present(finger_files[5][3])) == (Signal.SHOW_ADMIN, Signal.PLACE)
    assert [door.present(image) for image in finger_files[6][:3]][-1] is Signal.ENROLLED
    door.await_record("finger enrolled", "finger-1")
    assert '"finger-1","","deputy","button"' in (door.folder / "export.csv").read_text()
    door.office.change_person("deputy", {"suspended": "yes"})
    assert (door.press(), door.present(finger_files[5][4])) == (Signal.SHOW_ADMIN, Signal.DENIED)


def test_forced_and_held_open_are_events(door):
    door.give(Input.EXIT)
    door.give(Input.DOOR_OPENED)
    door.await_record("door held open")
    assert door.office.status().door == "open" and door.records(kind="door forced") == []

    def opened_with_no_unlock():
        door.give(Input.DOOR_CLOSED)
        door.give(Input.DOOR_OPENED)
        return door.records(kind="door forced")

    until(opened_with_no_unlock)
    door.give(Input.DOOR_CLOSED)
    assert metric("door_events_total", kind="door forced") >= 1


def test_metrics_count_decisions_retries_latency_and_faults(door, finger_files, tmp_path):
    def counts():
        outcomes = [metric("decisions_total", outcome=kind) for kind in ("granted", "denied", "try again")]
        return [*outcomes, metric("retries_total"), metric("faults_total", part="camera")]

    cv2.imwrite(
        str(tmp_path / "tip.png"),
        np.pad(read_grey(finger_files[0][5])[:, :110], ((0, 0), (0, 210))).astype("u1"),
    )
    before = counts()
    shown = [door.present(image) for image in (finger_files[0][5], finger_files[19][0], tmp_path / "tip.png")]
    assert shown == [Signal.GRANTED, Signal.DENIED, Signal.TRY_AGAIN]
    assert (door.present(tmp_path / "absent.png"), door.next_signal()) == (Signal.FAULT, Signal.READY)
    assert counts() == [count + 1 for count in before]
    assert (
        metric("decision_seconds_count") == metric("decisions_total") and metric("decision_seconds_sum") > 0
    )


def test_door_waits_for_neither_file_and_the_records_catch_up(door, finger_files):
    door.office.enroll("eve", finger_files[7][:3])
    door.await_record("finger enrolled", "eve")
    with (
        closing(sqlite3.connect(door.state / "store.sqlite")) as store,
        closing(sqlite3.connect(door.state / "records.sqlite")) as records,
    ):
        store.execute("BEGIN EXCLUSIVE")
        records.execute("BEGIN EXCLUSIVE")
        assert (door.press(), door.present(finger_files[0][4])) == (Signal.SHOW_ADMIN, Signal.PLACE)
        assert [door.present(image) for image in finger_files[8][:2]] == [Signal.PLACE] * 2
        door.show_camera(finger_files[8][2], "lift")  # this enrolment has to wait for the store
        assert door.present(finger_files[7][3]) is Signal.GRANTED
    assert door.next_signal() is Signal.ENROLLED
    door.await_record("granted", "eve")


def test_no_request_on_the_socket_stops_the_daemon(door, finger_files):
    chance = random.Random(0)
    values = ["", "nobody", 7, None, True, [], {"name": 1}, {"x": "y"}, "\ud800"]
    calls = [
        "POST backup",
        "PUT model",
        "PATCH people/nobody",
        "POST identify",
        "POST restore",
        "PUT status",
        "GET close",
    ]
    for _ in range(150):
        keys = chance.sample(["name", "details", "replace", "force", "undo"], chance.randrange(1, 4))
        given = {key: chance.choice(values) for key in keys}
        with pytest.raises(VeinError) as refusal:
            door.office.call(*chance.choice(calls).split(), given, **chance.choice([given, {}]))
        assert "log may say why" not in str(refusal.value)
    assert door.present(finger_files[0][3]) is Signal.GRANTED


@pytest.mark.parametrize("relay", [False, True])
def test_reader_sends_the_card_of_whoever_may_enter(tmp_path, finger_files, relay):
    door = ManagedDoor(tmp_path, f'[access_panel]\nkind = "wiegand"\nrelay = {str(relay).lower()}')
    with door.running():
        for name, images in zip(("ada", "no card", "suspended"), finger_files, strict=False):
            door.office.enroll(name, images[:3])
        door.office.change_person("ada", {"card": "12:3456"})
        door.office.change_person("suspended", {"card": "12:1", "suspended": "yes"})
        with pytest.raises(VeinError, match="does not fit 26 bits"):
            door.office.change_person("no card", {"card": "300:1"})
        shown = [door.present(images[3]) for images in finger_files[:3]]
        assert shown == [Signal.GRANTED, Signal.GRANTED if relay else Signal.DENIED, Signal.DENIED]
        door.await_record("card not delivered" if relay else "denied", "no card", "no card number")
    assert (door.cards, door.pulses_ms) == ([("12:3456", 26)], [3000, 3000] * relay)


@pytest.mark.parametrize(
    ("keys", "settings", "cause"),
    [
        ('time_zone = "Europe/Berlim"', "", "time_zone is 'Europe/Berlim'. No such zone"),
        ('key_file = ""', "", "key_file is ''. Write a path"),
        ('model = "~/bundle"', "", "model is '~/bundle'. Write a path"),
        ("", '[console]\ncertificate = "a\\u0000"', "console.certificate is 'a\\x00'. Write a path"),
        ("", "[metrics]\nlisten = false", "metrics.listen is False. Write an address"),
        ("", "[console]\nlisten = 0", "console.listen is 0. Write an address"),
        ("", "max_days = 0", "records.max_days is 0"),
        ("", '[mqtt]\nhost = "localhost"\nid = "a/#"', "mqtt.id is 'a/#'"),
        ("", '[mqtt]\nhost = "localhost"\nid = "a"\nca_file = "ca.pem"', "mqtt: ca_file needs tls"),
        ("", '[console]\nlisten = "everywhere"', "console.listen is 'everywhere'"),
        ("", '[access_panel]\nkind = "wiegand"\nbits = 37', "access_panel.bits is 37"),
    ],
)
def test_mistaken_setting_is_named(tmp_path, capsys, keys, settings, cause):
    assert main(["run", "--config", str(ManagedDoor(tmp_path, settings, keys).config)]) == 2
    assert cause in capsys.readouterr().err


def test_unconfigured_daemon_keeps_no_records_and_has_no_network_socket(recognizer, state, finger_files):
    with office_at(state) as office:
        office.add_person({"name": "from when records were kept"})
    before, door = (state / "records.sqlite").read_bytes(), VirtualDoor(state.parent)
    with door.running() as daemon:
        assert door.present(finger_files[0][3]) is Signal.GRANTED
        held = {
            os.path.realpath(path).rpartition("[")[2][:-1]
            for path in Path(f"/proc/{daemon.pid}/fd").iterdir()
        }
        for table in Path("/proc/net").glob("tcp*"):
            assert not held & {line.split()[9] for line in table.read_text().splitlines()[1:]}
    assert (state / "records.sqlite").read_bytes() == before
