"""SerialPanel on a pseudo-terminal, with the test as the far end. tests/simulated has the real firmware."""

import math
import os
import random
import select
import tty
from contextlib import closing, suppress
from unittest.mock import Mock

import pytest

from vein_bridge.cards import Card
from vein_bridge.door import Door
from vein_bridge.frames import Decoder, encode
from vein_bridge.messages import VERSION, Message, Status
from vein_bridge.panel import Input, PanelFault, PanelStarting, Signal
from vein_bridge.serial_inputs import inputs_between
from vein_bridge.serial_panel import SerialPanel
from vein_bridge.timing import LAPSE_SECONDS

QUIET = Status(beat=0, report=0, session=1, presses=0, holds=0, exits=0, door_moves=0, door_closed=1)


class FarEnd:
    def __init__(self):
        self.master, self.slave = os.openpty()
        tty.setraw(self.slave)
        self.port = os.ttyname(self.slave)

    def say(self, message, *fields):
        os.write(self.master, encode(message.pack(*fields)))
        select.select([self.slave], [], [], 1)

    def heard(self):
        return os.read(self.master, 4096) if select.select([self.master], [], [], 0.1)[0] else b""

    def heartbeat(self):
        return Message.HEARTBEAT.unpack(Decoder().feed(self.heard())[-1])

    def connect(self, panel, version=VERSION):
        self.say(Message.GREETING, version)
        with pytest.raises(PanelStarting):
            panel.poll()
        status = QUIET._replace(beat=self.heartbeat()[0])
        self.say(Message.STATUS, *status)
        assert panel.poll() == []
        return status

    def close(self):
        os.close(self.master)
        os.close(self.slave)


@pytest.fixture
def far():
    with closing(FarEnd()) as end:
        yield end


@pytest.fixture
def panel(far):
    with closing(SerialPanel(far.port)) as opened:
        yield opened


def test_missing_port_is_a_fault_from_poll_and_pulse_but_not_from_the_lights(tmp_path):
    with closing(SerialPanel(tmp_path / "tty")) as panel:
        panel.show(Signal.FAULT)
        panel.set_light(1)
        with pytest.raises(PanelFault, match=r"panel\.port"):
            panel.poll()
        with pytest.raises(PanelFault, match="Cannot unlock"):
            panel.pulse_relay(100)


def test_nothing_is_sent_and_nothing_waits_before_the_greeting(far, panel, monkeypatch):
    monkeypatch.setattr(select, "select", waits := Mock(wraps=select.select))
    panel.show(Signal.GRANTED)
    with pytest.raises(PanelStarting):
        panel.poll()
    with pytest.raises(PanelFault):
        panel.pulse_relay(100)
    assert {call.args[3] for call in waits.mock_calls} == {0}
    assert far.heard() == b""


def test_board_that_never_greets_is_a_fault_that_says_how_to_flash(panel, skip_time):
    with pytest.raises(PanelFault, match=r"does not answer.*flash"):
        for _ in range(5):
            skip_time(1)
            with suppress(PanelStarting):
                panel.poll()


@pytest.mark.parametrize("version", [0, VERSION + 1])
def test_other_link_version_is_refused(far, panel, version):
    far.say(Message.GREETING, version)
    with pytest.raises(PanelFault, match="Flash it again"):
        panel.poll()


def test_first_link_version_connects_but_is_sent_no_card(far, panel):
    far.connect(panel, version=1)
    with pytest.raises(PanelFault, match="reflash"):
        panel.send_card(Card(1, 2), 26)
    assert (far.heard(), panel.connected) == (b"", True)


def test_press_heard_during_an_unlock_does_not_outlast_a_freeze(far, panel, skip_time):
    status = far.connect(panel)
    far.say(Message.STATUS, *status._replace(report=1))
    far.say(Message.STATUS, *status._replace(report=2, exits=1))
    with pytest.raises(PanelFault, match="did not confirm the unlock"):
        panel.pulse_relay(100)
    skip_time(LAPSE_SECONDS + 60)
    assert panel.poll() == []


def test_well_framed_nonsense_presses_nothing_and_keeps_the_link(far, panel):
    status, chance = far.connect(panel), random.Random(0)
    for _ in range(200):
        letters = chance.choices([b"s", b"s", b"t", b"u", b"w", b"H", b"", b"\xc0"], k=25)
        lengths = chance.choices([14, 14, 14, 8, 4, 0, 13, 15, 70], k=25)
        messages = (letter + chance.randbytes(n) for letter, n in zip(letters, lengths, strict=True))
        os.write(far.master, b"".join(encode(message) + chance.randbytes(3) for message in messages))
        select.select([far.slave], [], [], 1)
        assert panel.poll() == []
    panel.show(Signal.READY)
    far.say(Message.STATUS, *status._replace(beat=far.heartbeat()[0], exits=1))
    assert panel.poll() == [Input.EXIT]


def test_second_program_cannot_share_the_port(far, panel):
    with closing(SerialPanel(far.port)) as second, pytest.raises(PanelFault, match="nothing else uses it"):
        second.poll()


def test_port_that_takes_no_bytes_is_a_fault_and_no_hang(far, panel):
    far.connect(panel)
    for _ in range(5000):
        panel.show(Signal.DENIED)
    with pytest.raises(PanelFault, match="timeout"):
        panel.poll()


@pytest.mark.parametrize(
    ("brightness", "level"), [(-1, 0), (math.nan, 0), (1e-6, 1), (0.5, 128), (math.inf, 255)]
)
def test_brightness_is_kept_in_range(far, panel, brightness, level):
    far.connect(panel)
    panel.set_light(brightness)
    panel.show(Signal.READY)
    assert far.heartbeat()[1] == level


def test_only_a_new_answer_to_our_own_heartbeat_counts(far, panel):
    status = far.connect(panel)
    pressed = status._replace(report=1, exits=1)
    seen = []
    for sent in (pressed._replace(beat=status.beat ^ 1 << 31), pressed, status, pressed):
        far.say(Message.STATUS, *sent)
        seen.append(panel.poll())
    assert seen == [[], [Input.EXIT], [], []]


def test_counts_wrap_and_a_new_session_presses_nothing():
    before = QUIET._replace(presses=255)
    assert inputs_between(before, QUIET._replace(presses=1), None) == [Input.PRESS] * 2
    assert inputs_between(before, QUIET._replace(session=2, exits=9), None) == []


def test_open_door_is_reported_at_start_only_if_a_contact_is_wired():
    ajar = QUIET._replace(door_closed=0)
    assert [inputs_between(None, ajar, door) for door in (Door(), None)] == [[Input.DOOR_OPENED], []]
