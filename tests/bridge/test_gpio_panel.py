"""GpioPanel against a stand-in for the kernel's chips. The settings and events are gpiod's own classes."""

import errno
import os
import time
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import gpiod
import pytest
from gpiod.line import Direction, Value

from bridge.waiting import until
from vein_bridge import gpio_lines, gpio_panel
from vein_bridge.cards import Card
from vein_bridge.gpio_panel import GpioPanel, Pins
from vein_bridge.panel import HOLD_SECONDS, Input, PanelFault, Signal

PINS = Pins("RELAY", "BUTTON", "EXIT", "DOOR", "RED", "GREEN", "BLUE", "BUZZER", "NIR")


class Line:
    """Also its own request."""

    def __init__(self, name):
        self.name, self.claimed, self.broken = name, False, False
        self.high, self.levels, self._edges = name != "DOOR", [], []

    def claim(self, settings):
        self._fail_if(self.claimed, errno.EBUSY)
        self._fail_if(self.broken, errno.ENODEV)
        self.claimed, self._active_low = True, settings.active_low
        if settings.direction is Direction.OUTPUT:
            self.set_value(0, settings.output_value)
        return self

    def ground(self, grounded, seconds_ago=0):
        self.high = not grounded
        types = gpiod.EdgeEvent.Type
        edge = types.RISING_EDGE if self.get_value(0) is Value.ACTIVE else types.FALLING_EDGE
        self._edges.append(gpiod.EdgeEvent(edge.value, int((time.monotonic() - seconds_ago) * 1e9), 0, 0, 0))

    def set_value(self, offset, value):
        self._fail_if(self.broken, errno.ENODEV)
        high = (value is Value.ACTIVE) != self._active_low
        if high != self.high:
            self.levels.append(high)
        self.high = high

    def get_value(self, offset):
        return Value.ACTIVE if self.high != self._active_low else Value.INACTIVE

    def wait_edge_events(self, timeout):
        self._fail_if(self.broken, errno.ENODEV)
        return bool(self._edges)

    def read_edge_events(self):
        edges, self._edges = self._edges, []
        return edges

    def release(self):
        self.claimed = False

    def _fail_if(self, condition, number):
        if condition:
            raise OSError(number, os.strerror(number))


@pytest.fixture
def lines(tmp_path, monkeypatch):
    chips = {
        "gpiochip0": [Line(name) for name in ("TWIN", "RELAY", "BUTTON", "EXIT", "DOOR")],
        "gpiochip1": [Line(name) for name in ("RED", "GREEN", "BLUE", "BUZZER", "NIR", "TWIN")],
    }

    def chip(path):
        own = chips[Path(path).name]
        info = SimpleNamespace(num_lines=len(own))
        return nullcontext(SimpleNamespace(get_info=lambda: info, get_line_info=own.__getitem__))

    def request_lines(path, config, consumer):
        ((offset, settings),) = config.items()
        return chips[Path(path).name][offset].claim(settings)

    for name in chips:
        (tmp_path / name).touch()
    (tmp_path / "gpiochip4").symlink_to("gpiochip0")  # as on a Pi 5
    monkeypatch.setattr(gpio_lines, "DEVICES", tmp_path)
    monkeypatch.setattr(gpio_panel, "RETRY_SECONDS", 0)
    monkeypatch.setattr(gpiod, "Chip", chip)
    monkeypatch.setattr(gpiod, "request_lines", request_lines)
    return {line.name: line for own in chips.values() for line in own}


@pytest.fixture
def panel(lines):
    with closing(GpioPanel(PINS, trigger_ms=20)) as opened:
        yield opened


def test_opening_and_closing_never_raise_the_relay_line_and_leave_all_off(lines, panel):
    panel.set_light(0.3)
    assert lines["NIR"].high
    until(lambda: lines["BLUE"].high)
    panel.close()
    assert lines["RELAY"].levels == [False]
    assert not (lines["NIR"].high or lines["BLUE"].high or any(line.claimed for line in lines.values()))


def test_relay_line_gives_a_short_trigger_however_long_the_unlock(lines, panel, monkeypatch):
    sleeps = []
    monkeypatch.setattr(time, "sleep", lambda seconds: sleeps.append((seconds, lines["RELAY"].high)))
    panel.pulse_relay(10_000)
    assert (sleeps, lines["RELAY"].levels) == ([(0.02, True)], [False, True, False])


def test_interrupted_trigger_still_drops_the_line(lines, panel, monkeypatch):
    def interrupt(seconds):
        raise KeyboardInterrupt

    monkeypatch.setattr(time, "sleep", interrupt)
    with pytest.raises(KeyboardInterrupt):
        panel.pulse_relay(100)
    assert lines["RELAY"].levels == [False, True, False]


def test_everything_between_two_polls_is_reported_once(lines, panel):
    for name, grounded in (("BUTTON", True), ("EXIT", True), ("DOOR", False)):
        lines[name].ground(grounded)
        lines[name].ground(not grounded)
    assert [panel.poll(), panel.poll()] == [
        [Input.PRESS, Input.EXIT, Input.DOOR_OPENED, Input.DOOR_CLOSED],
        [],
    ]
    assert lines["RELAY"].levels == [False]


@pytest.mark.parametrize("polled_while_down", [True, False])
def test_hold_is_one_hold_and_no_press(lines, panel, polled_while_down):
    lines["BUTTON"].ground(True, seconds_ago=HOLD_SECONDS)
    seen = panel.poll() if polled_while_down else []
    assert bool(seen) == polled_while_down
    lines["BUTTON"].ground(False)
    assert seen + panel.poll() == [Input.HOLD]


def test_presses_made_while_the_daemon_was_frozen_are_dropped(lines, panel):
    for name in ("BUTTON", "EXIT"):
        lines[name].ground(True, seconds_ago=10)
        lines[name].ground(False, seconds_ago=9.8)
    assert panel.poll() == []


def test_at_start_an_open_door_is_reported_and_a_stuck_button_is_not(lines):
    lines["DOOR"].high, lines["BUTTON"].high, lines["EXIT"].high = True, False, False
    with closing(GpioPanel(PINS, 20)) as panel:
        lines["BUTTON"].ground(False)
        assert panel.poll() == [Input.DOOR_OPENED]


def test_signal_plays_and_passes_without_polls(lines, panel):
    until(lambda: lines["BLUE"].high)
    panel.show(Signal.TRY_AGAIN)
    until(lambda: lines["BLUE"].levels[-2:] == [False, True] and lines["RED"].levels[1:])
    until(lambda: lines["BLUE"].high)
    assert lines["BUZZER"].levels == [False, True, False, True, False]


@pytest.mark.parametrize(
    ("name", "remedy"), [("NOWHERE", "gpioinfo"), ("TWIN", r"panel\.chip"), ("RELAY", "Cannot claim")]
)
def test_unknown_ambiguous_or_busy_line_is_a_fault_that_holds_nothing(lines, name, remedy):
    with closing(GpioPanel(replace(PINS, buzzer=name), 20)) as panel:
        with pytest.raises(PanelFault, match=f"{name}.*{remedy}|{remedy}.*{name}"):
            panel.poll()
        assert not any(line.claimed for line in lines.values())


def test_chip_chooses_between_lines_of_one_name(lines, tmp_path):
    with closing(GpioPanel(Pins("TWIN", chip=tmp_path / "gpiochip1"), 1)) as panel:
        panel.pulse_relay(100)
    assert lines["TWIN"].levels == [False, True, False]


@pytest.mark.parametrize("name", ["BUTTON", "NIR", "RED"])
def test_lost_line_is_a_fault_until_it_returns_and_no_unlock_waits(lines, panel, name):
    def faulty():
        try:
            panel.poll()
        except PanelFault:
            return True
        return False

    lines[name].broken = True
    panel.set_light(1)
    panel.show(Signal.FAULT)
    until(faulty)
    with pytest.raises(PanelFault):
        panel.pulse_relay(100)
    lines[name].broken = False
    assert panel.poll() == []
    assert lines["NIR"].high and lines["RELAY"].levels == [False]


def test_wiegand_is_refused_and_moves_no_relay(lines):
    with closing(GpioPanel(PINS, 50)) as panel:
        with pytest.raises(PanelFault, match="cannot send Wiegand"):
            panel.send_card(Card(1, 2), 26)
        assert (panel.poll(), lines["RELAY"].levels) == ([], [False])
