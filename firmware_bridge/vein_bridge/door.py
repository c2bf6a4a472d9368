"""Reports the door contact's changes, and nothing twice."""

from vein_bridge.panel import Input


class Door:
    """It is taken to be closed at first, so a door that stands open at start-up is reported."""

    def __init__(self) -> None:
        self._closed = True

    def see(self, closed: bool) -> list[Input]:
        if closed == self._closed:
            return []
        self._closed = closed
        return [Input.DOOR_CLOSED if closed else Input.DOOR_OPENED]
