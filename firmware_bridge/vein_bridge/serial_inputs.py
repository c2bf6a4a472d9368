"""Turns the microcontroller's statuses into Inputs."""

from vein_bridge.door import Door
from vein_bridge.messages import Status
from vein_bridge.panel import Input


def inputs_between(before: Status | None, after: Status, door: Door | None) -> list[Input]:
    """The first status of a session only sets the counts to start from."""
    if before is None or before.session != after.session:
        before = after
    inputs = [
        *[Input.PRESS] * ((after.presses - before.presses) % 256),
        *[Input.HOLD] * ((after.holds - before.holds) % 256),
        *[Input.EXIT] * ((after.exits - before.exits) % 256),
    ]
    if door:
        for moves_ago in range((after.door_moves - before.door_moves) % 256, -1, -1):
            inputs += door.see(bool(after.door_closed ^ moves_ago % 2))
    return inputs
