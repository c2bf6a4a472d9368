"""The real daemon, firmware and OSDP control panel, while a stand-in for TensorRT stalls or dies."""

import os
import signal
import time
from contextlib import closing

import numpy as np
import pytest

from bridge.test_osdp_reader import KEY, AccessPanel
from bridge.waiting import until
from edge_vein.capture.replay import LIFT
from edge_vein.cli.main import main
from edge_vein.terminal.virtual_door import VirtualDoor
from fake_gpu import FakeGpu
from simulated.firmware.daemon import daemon_on
from vein_bridge.timing import LAPSE_SECONDS

pytest_plugins = ["simulated.firmware.plugin"]

STALL_SECONDS = 10
SECTIONS = """[door]
unlock_ms = 100
[access_panel]
kind = "osdp"
port = "rs485"
address = 5
key_file = "osdp.key"
relay = true
"""


@pytest.mark.parametrize("trouble", ["stalls in the build", "stalls in a run", "is killed"])
def test_gpu_costs_no_heartbeat_reply_or_entry(tmp_path, board, finger_files, monkeypatch, capfd, trouble):
    gpu, door = FakeGpu(tmp_path / "gpu").install(monkeypatch), VirtualDoor(tmp_path)
    monkeypatch.setenv("FAKE_GPU_STALL", str(STALL_SECONDS))
    gpu.set(stalling=["build"] * ("build" in trouble))
    (tmp_path / "osdp.key").write_text(KEY.hex())
    assert main(["enroll", "ada", *map(str, finger_files[0][:3]), "--state", str(door.state)]) == 0
    assert main(["set", "ada", "--card", "12:3456", "--state", str(door.state)]) == 0
    heard, log = {"heartbeat": {}, "OSDP reply": {}}, []

    def logged(words):
        log.append(capfd.readouterr().err)
        return words in "".join(log)

    def watching(condition):
        def watched():
            assert panel.core.sc_status(), "the secure channel dropped"
            heard["heartbeat"].setdefault(len(board.host_bytes), time.monotonic())
            heard["OSDP reply"].setdefault(len(panel.heard), time.monotonic())
            return condition()

        panel.until(watched)

    with closing(AccessPanel(tmp_path / "rs485")) as panel, daemon_on(board, door.config, SECTIONS):
        panel.restart()
        until(lambda: gpu.noted("stall") or logged("Running on TensorRT"), 120, panel.core.refresh)
        panel.until(panel.core.sc_status)
        panel.carry_on()
        gpu.set(stalling=gpu.get("stalling") or ["synchronize"] * ("run" in trouble))
        entries, end = 0, time.monotonic() + (STALL_SECONDS + 1) * ("build" in trouble)
        while entries < 3 or time.monotonic() < end:
            if trouble == "is killed" and entries == 1:
                assert gpu.runs > 1  # after its check, the first entry was the GPU's
                os.kill(gpu.pids[0], signal.SIGKILL)
            door.show_camera(finger_files[0][3 + entries % 3], *[LIFT] * 6)
            entries += 1
            watching(lambda n=entries: len(panel.cards()) == n and len(board.history("relay")) == 2 * n)
    gaps = {name: float(np.diff(list(times.values())).max()) for name, times in heard.items()}
    print(f"{trouble}: {entries} entries; longest gaps in seconds: {gaps}")
    assert max(gaps.values()) < LAPSE_SECONDS and not logged("panel fault")
    assert logged({"stalls in a run": "no answer", "is killed": "Killed"}.get(trouble, "Building"))
