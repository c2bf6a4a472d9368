"""The real firmware under simavr, driven by the real SerialPanel. Times are on the simulated clock."""

import random
import time
from contextlib import closing, suppress
from itertools import groupby, pairwise

import pytest

from bridge.waiting import until
from simulated.firmware.board import BUTTON, DOOR, EXIT, noisy
from simulated.firmware.host import LAPSE_MS, Host, about, hold_up, silence, ticket_from
from vein_bridge.frames import Decoder, encode
from vein_bridge.messages import TICKET_SECONDS, Message
from vein_bridge.panel import HOLD_SECONDS, Input, PanelFault, Signal
from vein_bridge.patterns import BLUE, BUZZER, GREEN, RED, STEP_SECONDS, Show

pytest_plugins = ["simulated.firmware.plugin"]


def test_pulse_lasts_as_long_as_asked(board, host):
    for milliseconds in (100, 700):
        host.pulse_relay(milliseconds)
        board.wait(milliseconds + 100, host.step)
    assert board.pulses_ms() == [about(100), about(700)]


def test_firmware_caps_a_pulse_at_ten_seconds(board, host):
    board.send(encode(Message.UNLOCK.pack(ticket_from(board), 65_535)))
    board.wait(10_200, host.step)
    assert board.pulses_ms() == [about(10_000)]


def test_lost_heartbeat_drops_the_relay_and_the_infrared_light(board, host):
    host.pulse_relay(9000)
    host.set_light(1)
    board.wait(LAPSE_MS + 300)
    assert board.pulses_ms() == [pytest.approx(LAPSE_MS, abs=100)]
    assert [event.value for event in board.history("nir")] == [255, 0]
    assert [event.value for event in board.history("indicators")[-2:]] == [RED, 0]


def test_slow_loop_keeps_the_link(board, host):
    host.set_light(1)
    for _ in range(2):
        board.wait(200, host.step)
        board.wait(1500)
        host.pulse_relay(100)
    board.wait(200, host.step)
    assert (host.faults, board.level("nir"), len(board.history("nir"))) == ([], 255, 1)
    assert board.pulses_ms() == [about(100)] * 2


def test_closing_goes_safe_at_once(board, host):
    host.set_light(1)
    host.pulse_relay(9000)
    host.close()
    board.wait(300)
    assert (board.level("relay"), board.level("nir"), len(board.pulses_ms())) == (0, 0, 1)


@pytest.mark.parametrize("interrupts", [False, True])
def test_watchdog_resets_hung_firmware_and_the_host_carries_on(board, host, interrupts):
    host.pulse_relay(9000)
    board.hang(interrupts)
    board.wait(700, host.step)
    assert 0 < board.history("relay")[1].ms - board.history("hang")[0].ms < 300
    host.pulse_relay(100)
    board.wait(200, host.step)
    assert (board.pulses_ms()[1:], host.inputs) == ([about(100)], [])


def test_reset_ends_a_pulse_and_shows_no_old_outcome(board, host):
    board.press(EXIT, meanwhile=host.step)
    host.pulse_relay(9000)
    host.show(Signal.GRANTED)
    host.set_light(0.5)
    board.wait(100, host.step)
    board.reset()
    board.wait(500, host.step)
    assert (board.level("relay"), len(board.pulses_ms()), host.inputs) == (0, 1, [Input.EXIT])
    assert (board.level("indicators"), board.level("nir")) == (BLUE, 128)


def test_duplicated_frames_unlock_once(board, host):
    board.to_board = lambda data: data * 3
    host.pulse_relay(100)
    board.wait(400, host.step)
    assert board.pulses_ms() == [about(100)]


def test_used_ticket_cannot_stretch_a_pulse(board, host):
    frame = encode(Message.UNLOCK.pack(ticket_from(board), 100))
    for _ in range(8):
        board.send(frame)
        board.wait(40, host.step)
    assert board.pulses_ms() == [about(100)]


def test_replayed_conversation_never_unlocks_even_after_a_reset(board, host):
    host.pulse_relay(100)
    board.wait(200, host.step)
    recording = bytes(board.host_bytes)
    host.close()
    for reset in (False, True, True, True):
        if reset:
            board.reset()
        board.wait(30)
        board.send(recording)
        board.wait(300)
    tickets = {*filter(None, map(Message.TICKET.unpack, Decoder().feed(bytes(board.board_bytes))))}
    assert (len(tickets), board.pulses_ms()) == (5, [about(100)])


def test_replayed_statuses_do_not_press_exit_again(board, host):
    board.press(EXIT, meanwhile=host.step)
    board.send_to_host(bytes(board.board_bytes))
    board.wait(300, host.step)
    assert host.inputs == [Input.EXIT]


def test_unlock_held_up_on_the_wire_is_refused_and_never_happens(board, host):
    held = hold_up(board, Message.UNLOCK)
    with pytest.raises(PanelFault, match="did not confirm"):
        host.pulse_relay(100)
    board.wait(TICKET_SECONDS * 1000 / 2, host.step)  # the simulated clock may lag
    board.send(held)
    board.wait(300, host.step)
    assert held and board.pulses_ms() == []


def test_frozen_host_neither_unlocks_late_nor_hears_old_presses(board, host):
    board.press(EXIT)
    board.wait(LAPSE_MS)
    with pytest.raises(PanelFault):
        host.pulse_relay(100)
    board.wait(500, host.step)
    assert (host.connected, host.inputs, host.faults, board.pulses_ms()) == (True, [], [], [])


@pytest.mark.parametrize("wire", ["to_board", "to_host"])
def test_cut_wire_is_a_fault_until_mended_and_queues_nothing(board, host, wire):
    setattr(board, wire, silence)
    with pytest.raises(PanelFault):
        host.pulse_relay(100)
    until(lambda: host.faults, meanwhile=host.step)
    assert "does not answer" in host.faults[0]
    board.press(EXIT, meanwhile=host.step)
    setattr(board, wire, bytes)
    host.connect()
    board.wait(300, host.step)
    assert (host.poll(), host.inputs, board.pulses_ms()) == ([], [], [])


def test_unplugged_panel_comes_back_with_the_lasting_signal(board, host):
    board.unplug()
    until(lambda: host.faults, meanwhile=host.step)
    host.show(Signal.PLACE)
    host.set_light(0.25)
    board.plug_in()
    host.connect()
    board.wait(100, host.step)
    assert (board.level("indicators"), board.level("nir")) == (GREEN | BLUE, 64)


def test_board_that_does_not_reset_on_open_still_connects(board, host):
    board.resets_on_open = False
    boots = board.history("boot")
    host.close()
    with closing(Host(board.port)) as second:
        second.connect()
    assert (second.faults, board.history("boot")) == ([], boots)


def test_noise_and_every_one_bit_error_in_a_live_unlock_never_unlock(board, host):
    chance = random.Random(1)
    for _ in range(20):
        board.send(chance.randbytes(1000))
        board.wait(100, host.step)
    for byte in range(13):  # the frame's length, unless the ticket needs escaping
        frame = encode(Message.UNLOCK.pack(ticket_from(board, byte), 100))
        for bit in range(8):
            # The zero stops the next frame's END from standing in for this one's.
            board.send(frame[:byte] + bytes([frame[byte] ^ 1 << bit]) + frame[byte + 1 :] + b"\0\xc0")
        board.wait(40, host.step)
    assert board.pulses_ms() == []
    host.pulse_relay(100)
    board.wait(200, host.step)
    assert board.pulses_ms() == [about(100)]


def test_noisy_wire_loses_no_press_and_adds_no_pulse(board, host):
    board.to_board, board.to_host = noisy(2, 0.01), noisy(3, 0.01)
    confirmed = 0
    for _ in range(10):
        with suppress(PanelFault):
            host.pulse_relay(100)
            confirmed += 1
        board.press(BUTTON, meanwhile=host.step)
    until(lambda: len(host.inputs) >= 10, meanwhile=host.step)
    assert host.inputs == [Input.PRESS] * 10
    assert 8 <= confirmed <= len(board.pulses_ms()) <= 10
    assert all(pulse == about(100) for pulse in board.pulses_ms())


def test_buttons_and_door_are_reported_and_exit_alone_moves_no_relay(board, host):
    board.press(BUTTON, meanwhile=host.step)
    board.press(BUTTON, HOLD_SECONDS * 1000 + 100, host.step)
    board.press(EXIT, meanwhile=host.step)
    for closed in (False, True):  # both between two polls
        board.set_contact(DOOR, closed)
        board.wait(80)
    board.wait(100, host.step)
    assert host.inputs == [Input.PRESS, Input.HOLD, Input.EXIT, Input.DOOR_OPENED, Input.DOOR_CLOSED]
    assert board.pulses_ms() == []


def test_bouncing_contact_counts_once(board, host):
    for _ in range(10):
        for closed in (True, False):
            board.set_contact(EXIT, closed)
            time.sleep(0.002)
    board.press(EXIT, meanwhile=host.step)
    assert len({event.ms for event in board.history("contacts")}) > 5
    assert host.inputs == [Input.EXIT]


def test_buttons_stuck_down_at_reset_count_for_nothing(board, host):
    board.set_contact(BUTTON | EXIT, closed=True)
    board.reset()
    board.wait(400, host.step)
    board.set_contact(BUTTON | EXIT, closed=False)
    board.wait(200, host.step)
    assert host.inputs == []


def test_firmware_plays_the_table_and_falls_back_to_the_prompt(board, host):
    host.show(Signal.PLACE)
    until(lambda: board.level("indicators") == GREEN | BLUE, meanwhile=host.step)
    before = len(board.history("indicators"))
    host.show(Signal.TRY_AGAIN)
    board.wait(1900, host.step)
    played = board.history("indicators")[before:]
    show = Show().then(Signal.PLACE).then(Signal.TRY_AGAIN)
    runs = [(step, len([*run])) for step, run in groupby(map(show.step, range(16)))]
    assert played[0].value == RED | GREEN | BUZZER
    assert [(now.value, then.ms - now.ms) for now, then in pairwise(played)][: len(runs)] == [
        (step, pytest.approx(count * STEP_SECONDS * 1000, abs=5)) for step, count in runs
    ]
