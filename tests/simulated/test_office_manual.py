"""The manual's walk-throughs for one door, run from their text on virtual devices."""

import re

import cv2
import numpy as np

from edge_vein.capture.images import read_grey
from edge_vein.capture.replay import LIFT
from manual import follow
from operating import PASSWORD, ManagedDoor, free_port
from vein_bridge.panel import Input

# The service, as a daemon that the shell starts and stops. `doctor` fails for want of an administrator.
SUDO = """
sudo() {
    case "$*" in
    "systemctl start edge-vein")
        : > panel.jsonl
        edge-vein run --config door.toml 2>> daemon.log &
        until grep -q ready panel.jsonl; do kill -0 $!; sleep 0.1; done ;;
    "systemctl stop edge-vein") kill $!; wait $! ;;
    "-u edge-vein edge-vein doctor "*) "${@:3}" || test $? = 2 ;;
    *) false ;;
    esac
}
sudo systemctl start edge-vein
"""


def test_try_it(tmp_path):
    printed = follow("try.md", tmp_path)
    assert "Accepted: ada" in printed and "Refused: no match" in printed and '{"relay_ms": 3000}' in printed


def test_use_it_from_python(tmp_path):
    printed = follow("python.md", tmp_path)
    assert "True ada" in printed and "['ada']" in printed and "Pose(" in printed


def test_fit_an_office(tmp_path):
    port = free_port()
    printed = follow(
        "office.md",
        tmp_path,
        before=f"exec < <(yes '{PASSWORD}')",
        replace={
            "[console]": f"[console]\nport = {port}",
            ":8443": f":{port}",
            "# yes in her group's hours": "|| test $? = 1 #",
        },
    )
    assert '"granted"' in printed and '"E3"' in printed and any((tmp_path / "backups").iterdir())


def test_bring_up_a_sensor(tmp_path, finger_files):
    door, coin = ManagedDoor(tmp_path), tmp_path / "coin.png"
    cv2.imwrite(str(coin), cv2.circle(np.zeros((240, 320), np.uint8), (160, 120), 60, 200, -1))
    fingers = dict(zip(("left index", "left middle", "right index"), finger_files, strict=False))

    def person(line):
        if "Press the enrolment button" in line:
            door.give(Input.PRESS)
        elif "Press the exit button twice" in line:
            door.give(Input.EXIT)
            door.give(Input.EXIT)
        elif "Open the door" in line:
            door.give(Input.DOOR_OPENED)
            door.give(Input.DOOR_CLOSED)
        elif "Lay a coin" in line:
            door.show_camera(coin)
        elif line.startswith("Tuning."):
            door.show_camera(finger_files[3][0])
        elif "in the clear" in line:
            door.show_camera(LIFT)
        elif asked := re.match(r"Volunteer 001, (.+), (\d) of 6", line):
            if asked[1] not in fingers:
                return "Q"
            door.show_camera(fingers[asked[1]][int(asked[2]) - 1], LIFT)
        elif line.startswith("Place the finger"):
            for file in finger_files[3][1:4]:
                door.show_camera(file, LIFT)

    printed = follow(
        "bring-up.md",
        tmp_path,
        before=SUDO,
        replace={
            "/etc/edge-vein/edge-vein.toml": "door.toml",
            "/var/lib/edge-vein": "state",
            "edge-vein tune": "edge-vein tune --seconds 1",
            "rm -r my-set": "cp -a my-set kept; rm -r my-set",
        },
        person=person,
    )
    assert re.findall(r"FAIL +(\w+: \w+ \w+)", printed) == ["store: No administrator"]
    assert "Nothing to turn." in printed and "Fingers or hands: 3. Pictures: 18." in printed
    assert re.search(r"Rank-1\W+100", printed) and "Enrolled ada." in printed
    kept = tmp_path / "kept"
    assert np.array_equal(read_grey(kept / "001-left-middle/1-04.png"), read_grey(finger_files[1][3]))
    assert not any(path.stat().st_mode & 0o077 for path in (kept, *kept.rglob("*")))
    assert "relay" not in (tmp_path / "panel.jsonl").read_text()
