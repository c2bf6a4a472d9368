"""The host's side of the firmware tests."""

import pytest

from bridge.waiting import until
from vein_bridge.frames import Decoder, encode
from vein_bridge.messages import Message
from vein_bridge.panel import PanelFault, PanelStarting
from vein_bridge.serial_panel import SerialPanel
from vein_bridge.timing import LAPSE_SECONDS

LAPSE_MS = LAPSE_SECONDS * 1000


class Host(SerialPanel):
    """Keeps what each poll gave."""

    def __init__(self, port):
        super().__init__(port, door_contact=True)
        self.inputs, self.faults = [], []

    def step(self):
        try:
            self.inputs += self.poll()
        except PanelStarting:
            pass
        except PanelFault as fault:
            self.faults.append(str(fault))

    def connect(self):
        until(lambda: self.connected, meanwhile=self.step)


def about(ms):
    return pytest.approx(ms, abs=1.1)  # the firmware counts whole milliseconds


def silence(data):
    return b""


def carries(data, message):
    return any(map(message.unpack, Decoder().feed(data)))


def hold_up(board, message):
    """Keeps that kind of message from the board. Gives the bytes kept, to be sent late."""
    held = bytearray()

    def wire(data):
        if carries(data, message):
            held.extend(data)
            return b""
        return data

    board.to_board = wire
    return held


def ticket_from(board, request=7):
    start = len(board.board_bytes)
    board.send(encode(Message.ASK.pack(request)))

    def answers():
        return [*filter(None, map(Message.TICKET.unpack, Decoder().feed(bytes(board.board_bytes[start:]))))]

    return until(answers)[0][1]
