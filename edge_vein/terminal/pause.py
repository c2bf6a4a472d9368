"""Keeps the reader's pause with the alarms, so that pulling the plug does not end it."""

import time

from edge_vein.access.situation import Mode
from edge_vein.directory.controller import Controller
from edge_vein.records.record import Kind, Record
from edge_vein.terminal.machine import PAUSE_SECONDS, Machine


def resume_pause(controller: Controller, machine: Machine) -> None:
    """A clock that was lost with the power gives a whole pause."""
    left = min(controller.alarms.paused_until - time.time(), PAUSE_SECONDS)
    controller.alarms.paused_until = time.time() + left if left > 0 else 0
    if left > 0:
        machine.pause(time.monotonic() + left)


def note_pause(controller: Controller, machine: Machine) -> None:
    if machine.mode is not Mode.PAUSED:
        controller.alarms.paused_until = 0
    elif not controller.alarms.paused_until:
        controller.alarms.paused_until = time.time() + PAUSE_SECONDS
        controller.tell(Record(Kind.REFUSALS))
