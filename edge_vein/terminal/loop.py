"""The terminal's loop: feeds the state machine from the devices, and carries out what it asks."""

import logging
import math
import time
from collections.abc import Callable
from queue import SimpleQueue

from edge_vein.capture.camera import Camera
from edge_vein.errors import EnrollmentError, StoreReplaced, VeinError
from edge_vein.recognizer import Recognizer
from edge_vein.terminal import events
from edge_vein.terminal.cameras import CameraStarting
from edge_vein.terminal.config import DoorConfig
from edge_vein.terminal.enrolment import Order, enrol_placements
from edge_vein.terminal.machine import Machine, State
from edge_vein.terminal.reader import Reader
from vein_bridge.panel import Input, Panel, PanelStarting, Signal

_EVENTS: dict[Input, events.Event] = {
    Input.PRESS: events.Pressed(),
    Input.HOLD: events.Pressed(held=True),
    Input.EXIT: events.ExitRequested(),
}
log = logging.getLogger("edge-vein")


class Terminal:
    def __init__(self, recognizer: Recognizer, camera: Camera, panel: Panel, door: DoorConfig) -> None:
        self.orders: SimpleQueue[Order] = SimpleQueue()  # other threads put, the loop takes
        self._recognizer, self._camera, self._panel, self._door = recognizer, camera, panel, door
        self._reader, self._machine = Reader(recognizer), Machine(door.enrolment_timeout_s)
        self._order: Order | None = None
        self._faults: set[str] = set()
        self._share = math.nan

    def start(self) -> None:
        self._handle(events.Recovered())

    @property
    def idle(self) -> bool:
        return self._reader.idle or bool(self._faults)

    def step(self) -> None:
        """The exit button works through any fault but the panel's. Fingers need everything to work."""
        working = [self._watch("panel", self._poll_panel), self._watch("store", self._recognizer.refresh)]
        self._watch("camera", lambda: self._read_frame(all(working)))
        if self._order and self._order.done.cancelled():
            self._handle(events.Pressed())  # the shell has gone, which cancels as the button does
        if not self._faults:
            self._handle(events.Tick())
        if not self.orders.empty():
            self._take(self.orders.get())

    def _watch(self, part: str, work: Callable[[], None]) -> bool:
        try:
            work()
        except StoreReplaced:
            raise  # a restart opens the new one
        except (CameraStarting, PanelStarting):
            return False
        except (VeinError, OSError) as error:
            if part not in self._faults:
                log.error("%s fault: %s", part, error)
                self._faults.add(part)
                self._handle(events.Faulted())
            return False
        if part in self._faults:
            log.info("%s works again", part)
            self._faults.remove(part)
            self._handle(events.Faulted() if self._faults else events.Recovered())
        return True

    def _poll_panel(self) -> None:
        for happened in self._panel.poll():
            log.info("input: %s", happened.value)
            if happened is Input.EXIT or (happened in _EVENTS and not self._faults):
                self._handle(_EVENTS[happened])

    def _read_frame(self, all_else_works: bool) -> None:
        if self._share != self._reader.exposure.share:
            self._share = self._reader.exposure.share
            self._panel.set_light(self._share)
            self._camera.set_exposure(self._share)
        frame = self._camera.read()
        if all_else_works and not self._faults and (presented := self._reader.see(frame)):
            log.info("%s, score %.1f", presented.decision.reason, presented.decision.score)
            self._handle(presented)

    def _take(self, order: Order) -> None:
        if self._faults:
            order.end(EnrollmentError(f"The terminal has a fault: {', '.join(self._faults)}."))
        elif self._order:
            order.end(EnrollmentError("Another enrolment is under way. Wait for it to end."))
        else:
            self._order = order
            self._handle(events.Authorised())

    def _handle(self, event: events.Event) -> None:
        for action in self._machine.handle(event, time.monotonic()):
            match action:
                case events.Unlock(identity):
                    self._panel.pulse_relay(self._door.unlock_ms)
                    log.info("unlocked for %s", "the exit button" if identity is None else repr(identity))
                case events.Enrol():
                    self._enrol(action)
                case events.Remove(identity):
                    self._remove(identity)
                case Signal():
                    self._show(action)
                    if self._machine.state is not State.COLLECTING:
                        self._end_order(EnrollmentError(f"Nothing was stored: {action.value}."))

    def _enrol(self, request: events.Enrol) -> None:
        try:
            log.info("stored as %r", enrol_placements(self._recognizer, request.frames, self._order))
        except VeinError as error:
            log.error("%s", error)
            self._end_order(error)
            self._show(Signal.ENROLMENT_FAILED)
        else:
            self._end_order(None)
            self._show(Signal.ENROLLED)

    def _remove(self, identity: str) -> None:
        try:
            self._recognizer.remove(identity)
        except VeinError as error:
            log.error("%s", error)
            self._show(Signal.REMOVAL_FAILED)
        else:
            log.info("removed %r", identity)
            self._show(Signal.REMOVED)

    def _end_order(self, error: VeinError | None) -> None:
        order, self._order = self._order, None
        if order:
            order.end(error)

    def _show(self, shown: Signal) -> None:
        self._panel.show(shown)
        log.info("light: %s", shown.value)
