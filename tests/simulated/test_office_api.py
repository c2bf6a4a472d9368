"""Schemathesis against the real daemon's API, from the document that it serves."""

import json
import subprocess
import sys
from pathlib import Path
from urllib.request import Request, urlopen

from edge_vein.cli.main import main
from operating import PASSWORD, ManagedDoor, free_port


def test_no_server_error_and_no_mismatch_with_the_document(tmp_path, finger_files, capsys):
    door = ManagedDoor(tmp_path, f"[console]\nport = {(port := free_port())}")
    with door.running():
        door.office.set_password("boss", PASSWORD)  # the last administrator, so no request can end the token
        door.office.enroll("ada", finger_files[0][:3])
        assert main(["token", "boss", "--state", str(door.state)]) == 0
        bearer, base = f"Bearer {capsys.readouterr().out.strip()}", f"http://127.0.0.1:{port}/api/v1"
        with urlopen(Request(f"{base}/door/unlock", b"", {"Authorization": bearer})) as reply:
            assert json.load(reply) == {"done": "The door was unlocked."}
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{base}/openapi.json"]
        command += ["--header", f"Authorization: {bearer}", "--seed", "1", "--max-examples", "20"]
        # No schema can say which texts are schedules, dates or cards, so some that fit are refused.
        command += ["--checks", "all", "--exclude-checks", "positive_data_acceptance"]
        found = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
    print(found.stdout)
    assert found.returncode == 0 and "Traceback" not in door.log.read_text()
