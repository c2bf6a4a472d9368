"""Prints and smears at the terminal's loop."""

import numpy as np
import pytest

from edge_vein import Recognizer, Sensor
from edge_vein.records.record import Kind
from edge_vein.synthesis import copies
from edge_vein.synthesis.hands.holder import Holder
from edge_vein.synthesis.smears import behind, mottling
from operating import office_at
from runtime.test_loop import EMPTY, Devices, running
from vein_bridge.panel import Signal


@pytest.fixture
def visit(state):
    """Starts the loop, and presents each frame in turn."""

    def present(frames):
        devices, records, faults = Devices(), [], []
        with office_at(state) as office, running(office, devices, devices) as steps:
            office.controller.listeners.append(records.append)
            for frame in frames:
                for devices.view, count in ((frame, 18), (EMPTY, 5)):
                    steps(count)
                faults.append(list(office.controller.faults))
        return devices, records, faults

    return present


def test_prints_raise_an_alarm_name_no_one_and_pause_the_reader(recognizer, visit, fingers):
    rng = np.random.default_rng(0)
    devices, records, _ = visit([copies.inkjet(rng, fingers[0][n % 3 + 3]) for n in range(5)])
    assert not devices.pulses_ms and Signal.PAUSED in devices.shown
    assert [record.kind for record in records].count(Kind.SUSPECTED_FAKE) == 5
    assert not any(record.person for record in records)


def test_a_dirty_window_is_a_fault_that_ends_when_it_is_wiped(state, visit, fingers):
    marks = mottling(EMPTY.shape, 0.1)
    with Recognizer.open(state) as recognizer:
        recognizer.enroll("ada", behind(marks, fingers[0][:3]))
        recognizer.enroll("bo", fingers[1][:3])
    devices, _, faults = visit([behind(marks, fingers[10][3]), fingers[1][4]])
    assert faults == [["window"], []] and len(devices.pulses_ms) == 1


def test_a_stranger_with_closed_fingers_gets_advice_but_not_endless_tries(state, visit, monkeypatch):
    ada, stranger = (Holder.of("palm", 11, number) for number in (0, 5))
    with Recognizer.open(state, Sensor(modality="palm")) as recognizer:
        recognizer.enroll("ada", [ada.frame().pixels])
    monkeypatch.setattr(Devices, "read", lambda devices: devices.view.astype(np.float32))
    devices, _, _ = visit([stranger.frame(number, spread=0).pixels for number in range(5)])
    assert devices.shown.count(Signal.TRY_AGAIN) == 4 and devices.shown[-1] == Signal.PAUSED
