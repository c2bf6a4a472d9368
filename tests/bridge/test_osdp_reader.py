"""OsdpReader against libosdp's own control panel, over a pseudo-terminal."""

import gc
import os
import random
import re
import subprocess
import sys
import time
import tty
from contextlib import closing, suppress
from pathlib import Path
from unittest.mock import Mock

import osdp
import pytest

from bridge.waiting import until
from vein_bridge.cards import Card, CardError
from vein_bridge.osdp_reader import AWAY_SECONDS, FRESH_SECONDS, OsdpReader
from vein_bridge.panel import PanelFault, PanelStarting
from vein_bridge.timing import RETRY_SECONDS

KEY, OTHER_KEY = random.Random(0).randbytes(16), random.Random(1).randbytes(16)
DEFAULT_KEY = b"0123456789:;<=>?"
SETTINGS = {"address": 5, "baud": 9600, "key": KEY}
OLD, NEW = Card(12, 3456), Card(200, 1)
BUZZ = {"command": osdp.Command.Buzzer, "reader": 0, "control_code": 2, "on_count": 1, "off_count": 1}
LED = {"command": osdp.Command.LED, "reader": 0, "led_number": 0, "control_code": 1, "on_count": 1}
HARMLESS = [
    {**BUZZ, "rep_count": 1},
    {**LED, "off_count": 1, "on_color": 2, "off_color": 0, "timer_count": 10, "temporary": True},
    {"command": osdp.Command.Status, "type": osdp.StatusReportType.Local},
]


class AccessPanel(osdp.Channel):
    """It runs only while a test waits in `until`: at any other time it is away."""

    def __init__(self, port):
        super().__init__()
        self.port, self.events, self.heard, self.said = port, [], bytearray(), []
        self.deaf = False
        self.plug_in()
        self.restart()

    def plug_in(self):
        self.master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self.master, False)
        self.port.symlink_to(os.ttyname(self._slave))

    def close(self):
        self.port.unlink()
        os.close(self.master)
        os.close(self._slave)

    def restart(self, key=KEY, address=5, flags=(osdp.LibFlag.EnforceSecure,)):
        self.read(4096)
        info = osdp.PDInfo(address, self, scbk=key, flags=flags)
        self.core = osdp.ControlPanel([info], osdp.LogLevel.Emergency, self._on_event).ctx

    def until(self, condition):
        until(condition, meanwhile=self.core.refresh)

    def connect(self, reader):
        self.until(lambda: reader.online and self.core.sc_status())

    def carry_on(self, packets=4):
        enough = len(self.said) + packets
        self.until(lambda: len(self.said) >= enough)

    def cards(self):
        reads = [event for event in self.events if event["event"] == osdp.Event.CardRead]
        return [(read["length"], read["data"]) for read in reads]

    def read(self, max_bytes):
        with suppress(BlockingIOError):
            data = os.read(self.master, max_bytes)
            self.heard += data
            return b"" if self.deaf else data
        return b""

    def write(self, buf):
        self.said.append(buf)
        return os.write(self.master, buf)

    def flush(self):
        """A pseudo-terminal holds nothing back."""

    def _on_event(self, index, event):
        self.events.append(event)
        return 0


@pytest.fixture
def panel(tmp_path):
    with closing(AccessPanel(tmp_path / "rs485")) as opened:
        yield opened


@pytest.fixture
def reader(panel):
    with closing(OsdpReader(panel.port, **SETTINGS)) as opened:
        yield opened


def send_to_libosdp(reader, card):
    """Returns once the reader's thread has offered the card, so that the library has seen it."""
    offer = reader._device.offer = Mock(wraps=reader._device.offer)
    reader.send_card(card, 26)
    until(lambda: offer.called)


def assert_only_a_new_card_arrives(panel, reader):
    panel.connect(reader)
    reader.send_card(NEW, 26)
    panel.until(panel.cards)
    panel.carry_on()
    assert panel.cards() == [(26, NEW.encode(26))]


def test_cards_arrive_once_in_order_and_encrypted(panel, reader):
    with pytest.raises(PanelStarting):
        reader.poll()
    panel.connect(reader)
    reader.poll()
    sent = [(OLD, 26), (Card(40_000, 65_535), 34), (OLD, 26)]
    for card, bits in sent:
        reader.send_card(card, bits)  # returns although the panel is not running just now
    panel.until(lambda: len(panel.cards()) == 3)
    panel.carry_on()
    assert panel.cards() == [(bits, card.encode(bits)) for card, bits in sent]
    assert {event["format"] for event in panel.events} == {osdp.CardFormat.Wiegand}
    assert not any(data in panel.heard for _, data in panel.cards())
    assert reader.dropped() == []


def test_card_read_just_after_the_panel_went_away_is_dropped(panel, reader, skip_time):
    """The secure channel outlives the gap, so libosdp alone would deliver it."""
    panel.connect(reader)
    send_to_libosdp(reader, OLD)
    skip_time(FRESH_SECONDS)
    assert_only_a_new_card_arrives(panel, reader)
    assert (reader.dropped(), reader.dropped()) == ([OLD], [])


def test_panel_counts_as_away_long_before_libosdp_says_so(panel, reader, skip_time):
    panel.connect(reader)
    panel.until(lambda: reader._starting_until == 0)
    skip_time(AWAY_SECONDS)
    assert reader._device._core.is_online() and not reader.online
    with pytest.raises(PanelFault, match=r"not polling.*address 5 at 9600 baud") as raised:
        reader.poll()
    assert raised.type is PanelFault
    with pytest.raises(PanelFault, match="Cannot send the card"):
        reader.send_card(OLD, 26)
    assert_only_a_new_card_arrives(panel, reader)


def test_card_does_not_outlive_a_restart_of_the_panel(panel, reader):
    panel.connect(reader)
    send_to_libosdp(reader, OLD)
    panel.restart()
    panel.until(lambda: not reader.online)
    assert_only_a_new_card_arrives(panel, reader)
    assert reader.dropped() == [OLD]


def test_card_whose_answer_is_lost_is_not_sent_again(panel, reader):
    panel.connect(reader)
    panel.deaf, before = True, len(panel.heard)
    reader.send_card(OLD, 26)
    panel.until(lambda: len(panel.heard) > before)
    panel.deaf = False
    panel.carry_on(1)  # it repeats its poll
    panel.until(lambda: not reader.online)
    panel.restart()
    assert_only_a_new_card_arrives(panel, reader)


def test_lost_port_is_a_fault_and_is_reopened_with_nothing_kept(panel, reader, skip_time):
    panel.connect(reader)
    reader.send_card(OLD, 26)
    panel.close()
    assert until(reader.dropped) == [OLD]
    with pytest.raises(PanelFault, match="Cannot use the OSDP port"):
        reader.poll()
    panel.plug_in()
    skip_time(RETRY_SECONDS)
    until(lambda: reader._port.fault is None)
    panel.restart()
    assert_only_a_new_card_arrives(panel, reader)


@pytest.mark.parametrize("key", [OTHER_KEY, DEFAULT_KEY, None], ids=["wrong key", "default key", "no key"])
def test_panel_without_our_key_gets_no_card(panel, reader, key):
    panel.restart(key, flags=[])  # with this, libosdp also tries the default key, and then plain text
    panel.carry_on(3 if key is None else 5)
    with pytest.raises(PanelFault, match="has not opened the secure channel"):
        reader.send_card(OLD, 26)
    assert (panel.core.sc_status(), panel.cards()) == (0, [])


def test_polls_for_another_reader_get_no_answer(panel, reader):
    panel.restart(address=6)
    panel.carry_on(2)
    with pytest.raises(PanelFault, match="not polling"):
        reader.poll()
    assert panel.heard == b""


@pytest.mark.parametrize(
    "command",
    [
        {"command": osdp.Command.Keyset, "type": 1, "data": OTHER_KEY},
        {"command": osdp.Command.Comset, "address": 9, "baud_rate": 38400},
    ],
    ids=["key", "address"],
)
def test_panel_cannot_change_our_settings(panel, reader, command):
    panel.connect(reader)
    assert panel.core.submit_command(0, command)
    panel.until(lambda: not panel.core.status())  # libosdp's answer to a refusal
    panel.restart()
    assert_only_a_new_card_arrives(panel, reader)


def test_orders_for_light_buzzer_and_status_keep_the_reader_online(panel, reader):
    panel.connect(reader)
    for command in HARMLESS:
        assert panel.core.submit_command(0, command)
    panel.until(lambda: panel.events)  # the status, which comes last
    assert_only_a_new_card_arrives(panel, reader)


def test_orders_do_not_use_up_the_references_to_none(panel, reader):
    def references_after(orders):
        for _ in range(orders):
            assert panel.core.submit_command(0, HARMLESS[0])
            panel.carry_on(1)
        gc.collect()
        sys._clear_type_cache()  # its empty slots hold None
        return sys.getrefcount(None)

    panel.connect(reader)
    assert references_after(5) - references_after(100) < 30


def test_noise_on_the_bus_does_not_stop_the_reader(panel, reader):
    panel.connect(reader)
    chance, real = random.Random(2), b"".join(panel.said)
    for _ in range(40):
        start = chance.randrange(len(real))
        os.write(panel.master, chance.randbytes(20) + real[start : start + 20])
    panel.until(lambda: not reader.online)
    until(lambda: not reader._port._serial.in_waiting)
    time.sleep(0.5)  # libosdp gives up half a packet by its own clock
    panel.restart()
    assert_only_a_new_card_arrives(panel, reader)


def test_challenge_differs_from_one_start_to_the_next(tmp_path):
    script = (
        "import ctypes, pathlib; from vein_bridge.osdp_reader import OsdpReader;"
        f"OsdpReader(pathlib.Path({str(tmp_path / 'none')!r}), **{SETTINGS}).close();"
        "raise SystemExit(str(ctypes.CDLL(None).rand()))"
    )
    runs = [subprocess.run([sys.executable, "-c", script], capture_output=True) for _ in range(2)]
    assert len({int(run.stderr.split()[-1]) for run in runs}) == 2


def test_example_in_the_manual_sends_its_card(panel, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "access-panels.md").read_text("utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (tmp_path / "osdp.key").write_text(KEY.hex() + "\n")
    panel.restart(address=0)
    command = [sys.executable, "-c", example.replace("/dev/ttyUSB1", str(panel.port))]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as program:
        try:
            until(lambda: program.poll() is not None, 60, panel.core.refresh)
        finally:
            program.kill()
        assert (program.returncode, program.stdout.read()) == (0, b"[]\n")
    assert panel.cards() == [(26, OLD.encode(26))]


def test_card_that_does_not_fit_is_refused_at_once(reader):
    with pytest.raises(CardError):
        reader.send_card(Card(256, 1), 26)


def test_port_has_one_user_until_closed(panel, reader):
    second = OsdpReader(panel.port, **SETTINGS)
    with closing(second), pytest.raises(PanelFault, match="nothing else uses it"):
        second.poll()
    reader.close()
    with pytest.raises(PanelFault, match="has stopped"):
        reader.send_card(OLD, 26)
    with closing(OsdpReader(panel.port, **SETTINGS)) as third:
        assert_only_a_new_card_arrives(panel, third)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"key": b""}, "0 bytes"),
        ({"key": KEY.hex().encode()}, "32 bytes"),
        ({"key": DEFAULT_KEY}, "well-known"),
        ({"key": bytes(16)}, "well-known"),
        ({"address": 127}, "0 to 126"),
        ({"address": -1}, "0 to 126"),
        ({"baud": 9601}, "one of 9600"),
    ],
)
def test_bad_setting_is_refused_with_the_cause(tmp_path, setting, cause):
    with pytest.raises(ValueError, match=cause):
        OsdpReader(tmp_path / "rs485", **SETTINGS | setting)


def test_missing_library_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "osdp", None)
    monkeypatch.delitem(sys.modules, "vein_bridge.osdp_device", raising=False)
    with pytest.raises(ImportError, match=r"edge-vein\[osdp\].*install --extras"):
        OsdpReader(tmp_path / "rs485", **SETTINGS)
