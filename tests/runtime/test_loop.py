"""The terminal's loop with the real recogniser and store, stepped by hand."""

import random
import sqlite3
import time
from collections import Counter
from contextlib import closing, contextmanager

import numpy as np
import pytest

from edge_vein import StoreError
from edge_vein.capture.cameras import worker
from edge_vein.capture.cameras.reopening import ReopeningCamera
from edge_vein.capture.cameras.source import CameraFault, Stamp
from edge_vein.directory.controller import RemoteUnlock
from edge_vein.inference.bundle import Bundle
from edge_vein.terminal.config import DoorConfig
from edge_vein.terminal.loop import Terminal
from operating import directory_at, renamed_bundle, until
from stores import sql
from vein_bridge.panel import Input, PanelFault, Signal

EMPTY = np.zeros((240, 320), np.float32)
DOOR = DoorConfig(unlock_ms=1234)


class Devices:
    """A panel, and a camera or a camera's source."""

    def __init__(self):
        self.view, self.noise, self.broken = EMPTY, None, set()
        self.inputs, self.shown, self.pulses_ms = [], [], []
        self.show = self.shown.append

    def poll(self):
        inputs, self.inputs = self.inputs, []
        if "panel" in self.broken:
            raise PanelFault("unplugged")
        return inputs

    def pulse_relay(self, milliseconds):
        if "relay" in self.broken:
            raise PanelFault("the link is down")
        self.pulses_ms.append(milliseconds)

    def grab(self):
        return Stamp(time.monotonic(), 1e-6)

    def read(self):
        if "camera" in self.broken:
            raise CameraFault("unplugged")
        return (self.view + (self.noise.random(EMPTY.shape) if self.noise else 0)).astype(np.float32)

    retrieve = read

    def _ignore(self, *_):
        pass

    set_light = set_exposure = close = _ignore


@contextmanager
def running(office, camera, devices):
    """Yields a function that takes some steps, and returns how many pulses they gave."""
    with closing(Terminal(office.controller, camera, devices, DOOR)) as terminal, closing(camera):
        terminal.start()

        def steps(count=1):
            before = len(devices.pulses_ms)
            for _ in range(count):
                terminal.step()
            return len(devices.pulses_ms) - before

        yield steps


@pytest.mark.parametrize("seed", range(3))
def test_relay_moves_only_for_a_permitted_finger_the_exit_button_or_a_fresh_command(
    office, state, fingers, seed
):
    chance, devices, causes = random.Random(seed), Devices(), Counter()
    office.change_person("ada", {"role": "admin"})
    owners = {0: "ada", 1: "bo", 2: None}
    limits = [{"suspended": "yes"}, {"expires": "2025-01-01"}, {}, {}]
    barred, finger, served, away = set(), None, False, state / "away"
    with running(office, devices, devices) as steps:
        for _ in range(150):
            event = chance.choice(
                ["finger"] * 4 + ["lift"] * 3 + ["input", "input", "command", "limit", "fault"]
            )
            mended = devices.broken or away.exists()
            if mended and chance.random() < 0.5:
                devices.broken.clear()
                if away.exists():
                    away.rename(state / "store.sqlite")
            fresh = False
            if event == "finger":
                finger = chance.choice(list(owners))
                devices.view = chance.choice(fingers[finger][3:])
            elif event == "lift":
                finger, devices.view, served = None, EMPTY, False
            elif event == "input":
                devices.inputs = [chance.choice([Input.EXIT, *Input])]
            elif event == "command":
                fresh = chance.random() < 0.5
                office.controller.requests.put(RemoteUnlock(time.monotonic() + (60 if fresh else -60)))
            elif event == "limit" and not mended and office.controller.snapshot.find("bo"):
                limit = chance.choice(limits)
                office.change_person("bo", {"suspended": "no", "expires": ""} | limit)
                barred = {"bo"} if limit else set()
            elif event == "fault" and (part := chance.choice(["camera", "panel", "store"])) != "store":
                devices.broken.add(part)
            elif event == "fault" and not away.exists():
                (state / "store.sqlite").rename(away)
            asked = (fresh or Input.EXIT in devices.inputs) and "panel" not in devices.broken
            for step in range(5 if finger is None else chance.randrange(1, 4)):
                for_a_finger = steps() - (asked and step == 0)
                assert for_a_finger in (0, 1)
                if for_a_finger:
                    assert owners.get(finger) not in {None, *barred}
                    assert not (served or devices.broken or away.exists())
                    served = True
                    causes["finger"] += 1
            causes[event] += asked
    assert set(devices.pulses_ms) == {1234} and all(causes[cause] for cause in ("finger", "input", "command"))


def test_frozen_camera_never_unlocks_again_and_is_a_fault(office, fingers, monkeypatch):
    monkeypatch.setattr(worker, "READ_TIMEOUT_S", 60)
    devices = Devices()

    def started():
        return running(office, ReopeningCamera("The camera", lambda: devices), devices)

    def unplug_and_replug():
        devices.broken.add("camera")
        until(lambda: steps() or "unplugged" in office.controller.faults.get("camera", ""))
        devices.view, devices.broken = EMPTY, set()
        until(lambda: steps() or not office.controller.faults)
        steps(30)

    with started() as steps:
        unplug_and_replug()
        devices.view, devices.noise = fingers[0][4], np.random.default_rng(0)
        assert steps(3) == 1
        devices.noise = None
        assert steps(30) == 0 and "frozen" in office.controller.faults["camera"]
        devices.view = EMPTY  # as a camera's first frames can be
        steps(30)
        unplug_and_replug()
        devices.view = fingers[0][4]
        assert steps(30) == 0 and devices.shown[-1] is Signal.FAULT
    office.controller.set_fault("camera", None)
    with started() as steps:  # a restart knows nothing of that frame
        unplug_and_replug()
        devices.view = fingers[0][4]
        until(lambda: steps() or office.controller.faults)
    assert devices.pulses_ms == [1234]


def test_finger_held_across_a_restart_or_a_change_of_model_counts_only_once_lifted(
    office, fingers, tmp_path, monkeypatch
):
    monkeypatch.setattr(worker, "READ_TIMEOUT_S", 60)
    devices = Devices()
    camera = ReopeningCamera("The camera", lambda: devices)
    devices.view, devices.noise = fingers[0][4], np.random.default_rng(0)
    with running(office, camera, devices) as steps:
        assert steps(30) == 0
        devices.view = EMPTY
        steps(30)
        devices.view = fingers[0][4]
        assert steps(5) == 1
        office.change_model(Bundle.load(renamed_bundle(tmp_path / "other", "other")))
        assert steps(10) == 0


def test_failed_pulse_is_the_panels_fault(office, fingers):
    devices = Devices()
    devices.view, devices.broken = fingers[0][4], {"relay"}
    with running(office, devices, devices) as steps:
        until(lambda: steps() or office.controller.faults)
    assert list(office.controller.faults) == ["panel"] and Signal.GRANTED not in devices.shown


def test_damaged_store_does_not_seem_mended_while_it_is_busy(recognizer, state):
    with directory_at(state) as directory, closing(sqlite3.connect(state / "store.sqlite")) as other:
        sql(state, "UPDATE documents SET revision = 9")
        for statement in ("SELECT 1", "BEGIN EXCLUSIVE"):
            other.execute(statement)
            with pytest.raises(StoreError, match="damaged"):
                directory.refresh()
