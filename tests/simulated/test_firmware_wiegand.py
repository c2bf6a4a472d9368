"""Wiegand, decoded from the pins of the real firmware under simavr. Times are on the simulated clock."""

import random
from contextlib import closing, suppress
from itertools import pairwise

import pytest

from bridge.waiting import until
from simulated.firmware.board import DOOR, EXIT, VERSION_1, Board, noisy
from simulated.firmware.host import LAPSE_MS, Host, about, carries, hold_up, silence, ticket_from
from simulated.firmware.wiegand import cards, frames
from vein_bridge.cards import Card
from vein_bridge.frames import encode
from vein_bridge.messages import TICKET_SECONDS, Message
from vein_bridge.panel import Input, PanelFault, Signal
from vein_bridge.patterns import GREEN

pytest_plugins = ["simulated.firmware.plugin"]
OLD, NEW = Card(12, 3456), Card(200, 1)


def order(ticket, card=OLD):
    return encode(Message.SEND_CARD.pack(ticket, 26, card.encode(26)))


def test_cards_sent_back_to_back_on_a_busy_link_keep_their_timing(board, host):
    board.to_board = lambda data: data + b"\x55" * 150  # the UART's interrupt competes with the pulses
    sent = [(OLD, 26), (Card(0, 0), 26), (Card(255, 65_535), 26), (Card(65_535, 0), 34), (Card(300, 7), 34)]
    for card, bits in sent:
        host.step()
        host.send_card(card, bits)
        board.wait(70)
    board.wait(100, host.step)
    assert cards(board) == sent
    widths = [pulse.width_us for pulse in board.wiegand_pulses()]
    periods = [(then.ms - now.ms) * 1000 for frame in frames(board) for now, then in pairwise(frame)]
    silences = [then[0].ms - now[-1].ms for now, then in pairwise(frames(board))]
    for name, values in (("width, us", widths), ("period, us", periods), ("silence, ms", silences)):
        print(f"{name}: {min(values):.1f} to {max(values):.1f}")
    assert widths == [pytest.approx(50, abs=1)] * len(widths)
    assert periods == [pytest.approx(2000, abs=20)] * len(periods)
    assert min(silences) > 99.9
    assert board.pulses_ms() == []


def test_card_offered_to_busy_lines_is_not_kept(board, host):
    first = ticket_from(board, 1)
    board.send(order(first, NEW))
    until(board.wiegand_pulses)
    board.send(order(ticket_from(board, 2)))
    board.wait(400, host.step)
    assert cards(board) == [(NEW, 26)]


def test_cards_do_not_change_the_length_of_an_unlock(board, host):
    host.pulse_relay(700)
    while not board.history("relay") or board.level("relay"):
        host.send_card(OLD, 34)
        board.wait(120, host.step)
    print(f"asked for 700 ms, got {board.pulses_ms()[0]:.2f} ms")
    assert board.pulses_ms() == [about(700)]
    assert len(frames(board)) >= 2


def test_cards_are_no_heartbeat(board, host):
    host.pulse_relay(9000)
    with pytest.raises(PanelFault):
        for _ in range(30):
            host.send_card(OLD, 26)
            board.wait(150)
    until(lambda: len(board.history("relay")) == 2)
    assert board.pulses_ms() == [pytest.approx(LAPSE_MS, abs=100)]
    before = board.wiegand_pulses()
    board.send(encode(Message.ASK.pack(1)) + order(0))
    board.wait(100)
    assert board.wiegand_pulses() == before


def test_closing_drops_the_relay_at_once_but_cuts_no_card_short(board, host):
    host.pulse_relay(9000)
    board.send(order(ticket_from(board)) + encode(Message.GOODBYE.pack()))
    board.wait(200)
    assert cards(board) == [(OLD, 26)]
    assert board.history("relay")[1].ms < board.wiegand_pulses()[5].ms


def test_ticket_buys_one_card_or_one_unlock(board, host):
    for request, card_first in enumerate((True, False)):
        ticket = ticket_from(board, request)
        both = [order(ticket), encode(Message.UNLOCK.pack(ticket, 100))]
        for _ in range(8):
            board.send(b"".join(both if card_first else reversed(both)))
            board.wait(30, host.step)
    assert (cards(board), board.pulses_ms()) == ([(OLD, 26)], [about(100)])


def test_card_of_an_unknown_length_is_not_sent(board, host):
    ticket = ticket_from(board)
    for length in (0, 1, 25, 27, 35, 40, 255):
        board.send(encode(Message.SEND_CARD.pack(ticket, length, b"\xff" * 5)))
    board.send(order(ticket))
    board.wait(200, host.step)
    assert cards(board) == [(OLD, 26)]


def test_card_held_up_on_the_wire_is_refused_and_never_sent(board, host):
    held = hold_up(board, Message.SEND_CARD)
    with pytest.raises(PanelFault, match="did not confirm the card"):
        host.send_card(OLD, 26)
    board.wait(TICKET_SECONDS * 1000, host.step)  # the simulated clock may lag
    board.send(held)
    board.wait(200, host.step)
    assert held and board.wiegand_pulses() == []


def test_card_whose_confirmations_are_lost_is_sent_once(board, host):
    def cut_after_the_ticket(data):
        if carries(data, Message.SEND_CARD):
            board.to_host = silence
        return data

    board.to_board = cut_after_the_ticket
    with pytest.raises(PanelFault, match="did not confirm the card"):
        host.send_card(OLD, 26)
    board.to_host = bytes
    board.wait(400, host.step)
    assert cards(board) == [(OLD, 26)]


def test_card_read_while_unplugged_is_not_sent_on_return(board, host):
    board.unplug()
    for _ in ("before the host knows", "after"):
        with pytest.raises(PanelFault):
            host.send_card(OLD, 26)
        until(lambda: host.faults, meanwhile=host.step)
    board.plug_in()
    host.connect()
    host.send_card(NEW, 26)
    board.wait(300, host.step)
    assert cards(board) == [(NEW, 26)]


def test_reset_in_mid_card_does_not_resume_or_repeat_it(board, host):
    host.send_card(OLD, 34)
    board.reset()
    board.wait(500, host.step)
    reset_at = board.history("boot")[-1].ms
    assert [pulse for pulse in board.wiegand_pulses() if pulse.ms > reset_at] == []
    assert board.level("wiegand") == 0


def test_no_pulse_at_start_up_on_noise_or_from_a_replay(board, host):
    assert board.history("wiegand") == []
    host.send_card(OLD, 26)
    board.wait(300, host.step)
    recording, chance = bytes(board.host_bytes), random.Random(3)
    for reset in (False, True, True):
        if reset:
            board.reset()
        board.wait(30)
        board.send(recording + chance.randbytes(2000) + noisy(4, 0.02)(recording * 3))
        board.wait(500, host.step)
    board.hang(interrupts=False)
    board.wait(700, host.step)
    assert cards(board) == [(OLD, 26)]


def test_noisy_wire_neither_changes_nor_doubles_a_card(board, host):
    board.to_board, board.to_host = noisy(2, 0.01), noisy(3, 0.01)
    confirmed = []
    for number in range(10):
        with suppress(PanelFault):
            host.send_card(Card(1, number), 26)
            confirmed.append(number)
        board.wait(160, host.step)
    numbers = [card.number for card, _ in cards(board)]
    assert cards(board) == [(Card(1, number), 26) for number in sorted({*numbers} & {*range(10)})]
    assert len(confirmed) >= 8 and {*confirmed} <= {*numbers}


def test_board_with_link_version_1_works_as_before_and_needs_a_reflash_for_cards(board_command, tmp_path):
    with closing(Board([board_command[0], VERSION_1], tmp_path / "tty")) as board:
        board.set_contact(DOOR, closed=True)
        with closing(Host(board.port)) as host:
            host.connect()
            with pytest.raises(PanelFault, match=r"too old to send Wiegand.*reflash.*flash PORT="):
                host.send_card(OLD, 26)
            host.pulse_relay(100)
            host.set_light(1)
            host.show(Signal.GRANTED)
            board.press(EXIT, meanwhile=host.step)
            until(lambda: host.inputs, meanwhile=host.step)
            assert (host.inputs, host.faults, board.pulses_ms()) == ([Input.EXIT], [], [about(100)])
            assert board.level("indicators") & GREEN and board.level("nir") == 255
        assert board.wiegand_pulses() == []
