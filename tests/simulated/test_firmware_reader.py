"""A card reader and keypad on the pins of the real firmware, under simavr."""

import random
import signal
from contextlib import closing

import pytest

from bridge.waiting import until
from edge_vein.cli.main import main
from edge_vein.terminal.open_hours import PULSE_MS
from edge_vein.terminal.virtual_door import VirtualDoor
from simulated.firmware.board import EXIT, VERSION_1, Board
from simulated.firmware.daemon import daemon_on
from simulated.firmware.host import LAPSE_MS, Host
from simulated.firmware.wiegand import SILENCE, card_bits, keys, pulses
from vein_bridge.cards import Card
from vein_bridge.panel import PanelFault, Pin

pytest_plugins = ["simulated.firmware.plugin"]
CARD, LONG_CARD = Card(12, 3456), Card(40_000, 65_535)
BITS = card_bits(CARD, 26)


def read(board, host, steps):
    host.inputs.clear()
    board.play(steps, host.step)
    board.wait(100, host.step)
    return [each for each in host.inputs if isinstance(each, Card | Pin)]


def test_cards_are_read_once_at_any_usual_pace(board, host):
    for width, gap in ((2, 4), (2, 10), (3, 14), (5, 22), (3, 44)):  # from 0.2 to 19 ms between bits
        both = pulses(BITS, width, gap) + pulses(card_bits(LONG_CARD, 34), width, gap)
        assert read(board, host, both) == [CARD, LONG_CARD]
    assert board.pulses_ms() == []


@pytest.mark.parametrize("length", [4, 8])
def test_keys_make_a_pin_and_the_star_starts_over(board, host, length):
    assert read(board, host, keys("99*4711##0123456789#", length)) == [Pin("4711"), Pin("0123456789")]


def test_bad_parity_lengths_and_pulses_are_not_read(board, host):
    flipped = [BITS[:n] + str(1 - int(BITS[n])) + BITS[n + 1 :] for n in range(26)]
    wrong = [pulses(bits, gap=7) for bits in (*flipped, BITS[1:], BITS + "0", BITS * 2, "11110001")]
    wrong += [pulses(BITS, width) for width in (0, 8, 20)]  # 2 us, 0.6 ms and 4 ms wide
    wrong += [[(3 * bool(low), n) for low, n in pulses("1" * 26)]]  # both lines at once
    wrong += [[(1, 2), (0, 10), (1, 2), (0, 30), (1, 2), (0, 10), (2, 2), *SILENCE]]  # a key, but uneven
    assert read(board, host, [step for steps in wrong for step in steps] + keys("#")) == []
    assert read(board, host, pulses(BITS)) == [CARD]


def test_noise_is_not_read(board, host):
    chance, noise = random.Random(1), []
    for _ in range(60):
        for _ in range(chance.randrange(1, 40)):
            noise += [(chance.randint(1, 3), chance.choice([0, 0, 1, 2, 3, 9])), (0, chance.randrange(20))]
        noise += SILENCE
    assert read(board, host, noise + keys("#") + pulses(BITS)) == [CARD]
    assert host.faults == [] and len(board.history("boot")) <= 2  # at power-on, and on opening the port


def test_lost_read_is_sent_again_and_a_replayed_one_is_not_taken(board, host):
    start, board.to_host = len(board.board_bytes), lambda data: b""
    board.play(pulses(BITS), host.step)
    board.to_host = bytes
    board.wait(300, host.step)
    heard = bytes(board.board_bytes[start:])
    for wait_ms in (100, LAPSE_MS + 500):
        board.wait(wait_ms, host.step)
        board.send_to_host(heard)
    board.wait(100, host.step)
    assert host.inputs.count(CARD) == 1


def test_card_shown_to_a_frozen_daemon_is_dropped(board, host):
    board.play(pulses(BITS))
    board.wait(LAPSE_MS + 200)
    assert read(board, host, SILENCE * 10) == []


def test_old_firmware_says_that_it_cannot_read(board_command, tmp_path):
    with (
        closing(Board([board_command[0], VERSION_1], tmp_path / "old")) as old,
        closing(Host(old.port)) as host,
    ):
        host.connect()
        with pytest.raises(PanelFault, match="too old to read cards"):
            host.check_reader()


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGSTOP])
def test_card_and_pin_begin_open_hours_which_have_no_gap_and_end_with_the_daemon(board, tmp_path, end):
    door = VirtualDoor(tmp_path / "door")
    (pin := tmp_path / "pin").write_text("4711\n")
    cy = ["add", "cy", "--card", str(CARD), "--pin-file", str(pin), "--without-veins", "yes"]
    for command in (cy, ["open-hours", "daily"]):
        assert main([*command, "--state", str(door.state)]) == 0
    with daemon_on(board, door.config, "[door]\nunlock_ms = 1000\n") as daemon:
        board.play(pulses(BITS) + keys("4712#") + pulses(BITS))
        assert board.pulses_ms() == []
        board.play(keys("4711#"))
        until(lambda: board.level("relay"))
        board.press(EXIT)
        board.wait(PULSE_MS + 1000)
        assert len(board.history("relay")) == 1
        daemon.send_signal(end)
        ended_at = board.now_ms
        until(lambda: not board.level("relay"))
        board.wait(500)
    assert len(edges := board.history("relay")) == 2 and edges[1].ms - ended_at < PULSE_MS
