"""A camera that stays away for hours costs nothing. .ci/targets installs the real picamera2."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from simulated.orin import PROJECT, TARGETS

TIMES = 2000
SLOW_TIMES = int(os.environ.get("EDGE_VEIN_ARGUS_OPENS", 100))  # each starts a Python


@pytest.mark.parametrize(
    ("settings", "busy", "times", "cause"),
    [
        ({"kind": "v4l2", "device": "absent"}, False, TIMES, "is not there"),
        ({"kind": "v4l2", "device": "unplugged"}, False, TIMES, "cannot capture video"),
        ({"kind": "picamera2"}, False, TIMES, "is not there"),
        ({"kind": "picamera2"}, True, TIMES, "resource busy"),
        ({"kind": "argus", "python": "absent"}, False, TIMES, "cannot run"),
        ({"kind": "argus", "python": "/bin/false"}, False, TIMES, "lost its GStreamer process"),
        ({"kind": "argus", "python": "python"}, False, SLOW_TIMES, "No cameras available"),
    ],
    ids=str,
)
def test_failed_opens_leak_nothing(tmp_path, settings, busy, times, cause):
    (tmp_path / "unplugged").touch()
    (tmp_path / "gi").symlink_to(PROJECT / "tests/camera_fakes/gi")
    (tmp_path / "python").symlink_to(sys.executable)
    path = (tmp_path, TARGETS / "picamera2", PROJECT / "tests", os.environ.get("PYTHONPATH", ""))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, path)), "FAKE_ARGUS": str(tmp_path)}
    settings |= {key: str(tmp_path / settings[key]) for key in ("device", "python") if key in settings}
    script = Path(__file__).with_name("fail_to_open.py")
    command = [sys.executable, script, *map(json.dumps, (times, busy, settings))]
    process = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr[-2000:]
    grown = json.loads(process.stdout)
    print(grown)
    assert cause in grown["fault"][0] and grown["fault"][1] >= times
    assert grown["descriptors"] == 0 and grown["kilobytes"] < 500
