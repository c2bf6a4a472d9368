"""The terminal's loop: feeds the state machine from the devices, and carries out what it asks."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from edge_vein.access.search import search
from edge_vein.access.situation import Mode, Situation
from edge_vein.access.verdict import Outcome, Verdict, decide
from edge_vein.capture.camera import Camera
from edge_vein.capture.cameras.reopening import ReopeningCamera
from edge_vein.directory.controller import Controller, RemoteUnlock
from edge_vein.directory.matcher import Matcher
from edge_vein.directory.operations.at_sensor import Enrolment
from edge_vein.directory.operations.door import TOO_LATE
from edge_vein.directory.operations.sensor_loan import Loan
from edge_vein.errors import EnrollmentError, StoreError, StoreReplaced, VeinError
from edge_vein.matching.score import threshold
from edge_vein.recognition.pipeline import Evidence
from edge_vein.records.record import Kind, Record
from edge_vein.terminal import events
from edge_vein.terminal.access_panel import AccessPanel
from edge_vein.terminal.cameras import CameraStarting
from edge_vein.terminal.changes import Changes
from edge_vein.terminal.config import DoorConfig
from edge_vein.terminal.door_watch import DoorWatch
from edge_vein.terminal.machine import Machine
from edge_vein.terminal.onlookers import Onlooker, onlooker
from edge_vein.terminal.open_hours import PULSE_MS, OpenHours
from edge_vein.terminal.pause import note_pause, resume_pause
from edge_vein.terminal.reader import Reader
from edge_vein.terminal.wrong_pins import WrongPins
from vein_bridge.cards import Card
from vein_bridge.panel import Input, Panel, PanelFault, PanelStarting, Pin, Signal

_LIFT_FIRST = "lift it first"
_DIRTY = "Marks on the sensor are keeping people out: clean the window. The next presentation checks it."
log = logging.getLogger("edge-vein")


class Terminal:
    def __init__(
        self,
        controller: Controller,
        camera: Camera,
        panel: Panel,
        door: DoorConfig,
        access: AccessPanel | None = None,
    ) -> None:
        self._controller, self._door = controller, door
        self._camera, self._panel, self._access = camera, panel, access
        self._reader: Reader | None = None  # None until the store has been read
        self._matcher: Matcher
        self._machine = Machine(door.enrolment_timeout_s)
        self._changes, self._door_watch = Changes(controller), DoorWatch(door.held_open_s, access is None)
        self._open_hours, self._wrong_pins = OpenHours(), WrongPins(controller)
        self._faults: set[str] = set()  # those that stop fingers from being read
        self._lent: tuple[Loan, Onlooker] | None = None  # then it gets the frames, and the reader none
        self._live = isinstance(camera, ReopeningCamera)
        self._share = math.nan
        self._panel_works = False

    def start(self) -> None:
        resume_pause(self._controller, self._machine)
        if self._watch("store", self._refresh):
            self._handle(events.Recovered())

    def close(self) -> None:
        self._changes.close()

    @property
    def idle(self) -> bool:
        return not self._lent and (not self._reader or self._reader.idle or bool(self._faults))

    def step(self) -> None:
        """The exit button works through any fault but the panel's. Fingers need everything to work."""
        if not self._panel_works:  # a door that is found open was not seen to be forced
            self._door_watch.expect(time.monotonic())
        self._panel_works = self._watch("panel", self._poll_panel)
        working = [self._panel_works, self._watch("store", self._refresh)]
        self._watch("camera", lambda: self._read_frame(all(working)))
        (self._controller.sensor_idle.set if self.idle else self._controller.sensor_idle.clear)()
        self._poll_access_panel()
        if self._door.needs_reader and self._panel_works:
            self._check_card_reader()
        self._keep_open_hours(all(working))
        self._tell(self._door_watch.tick(time.monotonic()))
        for shown in self._changes.finished():
            if self._machine.mode is Mode.READY and not self._faults:
                self._show(shown)
        self._cancel_abandoned()
        self._end_loan()
        if not self._faults:
            self._handle(events.Tick())
        note_pause(self._controller, self._machine)
        if not self._controller.requests.empty():
            self._take(self._controller.requests.get())

    def _watch(self, part: str, work: Callable[[], None]) -> bool:
        try:
            work()
        except StoreReplaced:
            raise  # a restart opens the new one
        except (CameraStarting, PanelStarting):
            return False
        except (VeinError, OSError) as error:
            if self._controller.set_fault(part, str(error)):
                self._faults.add(part)
                self._handle(events.Faulted())
            return False
        if self._controller.set_fault(part, None):
            self._faults.remove(part)
            self._handle(events.Faulted() if self._faults else events.Recovered())
        return True

    def _refresh(self) -> None:
        """A restore or a change of model brings a new pipeline, which is taken up between frames."""
        directory = self._controller.directory
        try:
            directory.refresh()
        except StoreError:
            if directory is self._controller.directory:
                raise
        matcher = self._controller.directory.matcher
        if not self._reader:
            rate = self._door.false_accept_rate
            self._reader = Reader(
                matcher.pipeline, lambda: self._matcher.gallery, rate, live=self._live, search=self._search
            )
        elif matcher.pipeline is not self._matcher.pipeline:
            self._reader.use(matcher.pipeline)
            if self._machine.mode is not Mode.READY:  # whoever authorised this may be gone
                self._handle(events.Pressed())
        self._matcher = matcher

    def _poll_panel(self) -> None:
        for happened in self._panel.poll():
            log.info("input: %s", happened.value if isinstance(happened, Input) else type(happened).__name__)
            if isinstance(happened, Card | Pin):
                if self._reader and not (self._lent or self._faults):
                    self._present(happened, time.monotonic())
            elif happened is Input.EXIT:
                self._handle(events.ExitRequested())
                self._tell([Kind.EXIT])
            elif happened in (Input.DOOR_OPENED, Input.DOOR_CLOSED):
                self._controller.door_open = happened is Input.DOOR_OPENED
                self._tell(self._door_watch.moved(self._controller.door_open, time.monotonic()))
            elif self._lent:
                self._lent[0].end("The enrolment button was pressed, so the door is back to normal.")
            elif not self._faults:
                self._handle(events.Pressed(held=happened is Input.HOLD))

    def _keep_open_hours(self, all_works: bool) -> None:
        controller, hours, now = self._controller, self._open_hours, time.monotonic()
        door, was_open = controller.door, hours.open
        usable = all_works and not controller.no_open_hours
        if hours.pulse_due(door if usable else None, controller.snapshot, self._situation(), now):
            self._watch("panel", partial(self._pulse, PULSE_MS))
        if hours.open:
            self._door_watch.allow_open(now)
        if hours.open != was_open:
            controller.held_unlocked = hours.open
            controller.tell(Record(Kind.OPEN_HOURS, detail="began" if hours.open else "ended"))

    def _check_card_reader(self) -> None:
        try:
            self._panel.check_reader()
        except PanelFault as fault:
            self._controller.set_fault("card reader", str(fault))
        else:
            self._controller.set_fault("card reader", None)

    def _poll_access_panel(self) -> None:
        if self._access:
            self._tell([Kind.CARD_LOST] * self._access.lost())
            try:
                self._access.poll()
            except PanelFault as fault:
                self._controller.set_fault(
                    "access panel", None if isinstance(fault, PanelStarting) else str(fault)
                )
            else:
                self._controller.set_fault("access panel", None)

    def _read_frame(self, all_else_works: bool) -> None:
        reader = self._reader
        viewer = self._lent[1] if self._lent else reader
        if viewer and self._share != viewer.exposure.share:
            self._share = viewer.exposure.share
            self._panel.set_light(self._share)
            self._camera.set_exposure(self._share)
        frame = self._camera.read()
        read_at = time.monotonic()
        if self._lent and (sighting := self._lent[1].see(frame)):
            self._lent[0].offer(sighting)
            if self._lent[0].purpose == "collection":
                self._panel.show(sighting.signal)
        if self._lent or not reader:
            return
        if watched := self._changes.watched:
            watched.frame, watched.placed = frame, self._machine.placed
            if not watched.placed and reader.awaiting_lift != (watched.advice == _LIFT_FIRST):
                watched.advice = _LIFT_FIRST * reader.awaiting_lift
        wanted = reader.is_new(frame) and all_else_works and not self._faults
        if wanted and (evidence := reader.see(frame)):
            log.info("%s, score %.1f", evidence.reason, evidence.score)
            self._controller.set_fault("window", _DIRTY if self._matcher.pipeline.window.dirty else None)
            if watched:
                watched.advice = str(evidence.reason) if evidence.reason.try_again else ""
            self._watch("panel", partial(self._present, evidence, read_at))

    def _situation(self) -> Situation:
        machine, enrolled = self._machine, len(self._matcher.gallery.ids) if self._reader else 0
        return replace(
            Situation.at(self._controller),
            mode=machine.mode,
            claim=machine.claim,
            spent_pins=self._wrong_pins.spent,
            sure_score=threshold(self._door.false_accept_rate, enrolled),
        )

    def _search(self, rate: float) -> tuple[float, set[str] | None]:
        return search(self._controller.snapshot, self._situation(), rate, len(self._matcher.gallery.ids))

    def _present(self, shown: Evidence | Card | Pin, read_at: float) -> None:
        now, situation = time.monotonic(), self._situation()
        verdict = decide(shown, self._controller.snapshot, situation)
        sample = shown.sample if isinstance(shown, Evidence) else None
        if verdict.person and verdict.pin_right is not None:
            self._wrong_pins.note(verdict.person, verdict.pin_right)
        for alarm in verdict.alarms:  # first, so that a panel that fails cannot lose them
            self._controller.tell(Record(*alarm))
        if self._machine.overdue(now):  # a finger that came too late for an enrolment must not open the door
            return
        if verdict.outcome is Outcome.GRANTED:
            verdict = self._send_card(verdict)
        elif verdict.outcome is Outcome.AUTHORISED and verdict.person:
            self._changes.authorised_by(verdict.person.id)
        self._carry_out(self._machine.handle(events.Presented(verdict, sample), now))
        if verdict.outcome is Outcome.GRANTED and verdict.person:
            self._open_hours.came_in(verdict.person, situation)
        if record := verdict.record(time.monotonic() - read_at):
            self._controller.tell(record)

    def _send_card(self, verdict: Verdict) -> Verdict:
        """They are refused after all if the card was the only way in, and could not be sent."""
        access, person = self._access, verdict.person
        if not (access and person and (cause := access.send(person.card))):
            return verdict
        if not access.relay:
            return verdict.refused(cause)
        self._controller.tell(Record(Kind.CARD_LOST, person.id, cause))
        return verdict

    def _take(self, request: Enrolment | Loan | RemoteUnlock) -> None:
        if isinstance(request, Loan):
            return self._lend(request)
        if isinstance(request, RemoteUnlock):
            if request.refusal.set_running_or_notify_cancel():
                request.refusal.set_result(self._unlock_from_afar(request))
            return
        self._cancel_abandoned()
        if self._faults:
            request.done.set_exception(
                EnrollmentError(f"The terminal has a fault: {', '.join(self._faults)}.")
            )
        elif self._lent:
            request.done.set_exception(EnrollmentError(f"The sensor is busy with {self._lent[0].purpose}."))
        elif self._machine.mode not in (Mode.READY, Mode.PAUSED):
            busy = "The sensor is busy: another enrolment or a removal is under way. Wait for it to end."
            request.done.set_exception(EnrollmentError(busy))
        else:
            self._changes.watched, request.begun = request, True
            self._handle(events.Authorised())

    def _lend(self, loan: Loan) -> None:
        self._end_loan()
        if self._faults or not self._reader:
            loan.end(f"The terminal has a fault: {', '.join(self._faults)}.")
        elif self._machine.mode is not Mode.READY:
            loan.end("The sensor is busy with an enrolment, a removal or a pause. Wait for that to end.")
        else:
            self._lent = loan, onlooker(loan.purpose, self._matcher.pipeline, live=self._live)
            loan.actor.record(Kind.SENSOR_LENT, detail=loan.purpose)
            self._show(Signal.PLACE)

    def _end_loan(self) -> None:
        if not (self._lent and self._reader):
            return
        loan, viewer = self._lent
        if self._faults:
            loan.end(f"The terminal has a fault: {', '.join(self._faults)}. See: edge-vein status")
        if loan.ended:
            self._lent = None
            self._reader.await_lift(viewer.exposure)
            loan.actor.record(Kind.SENSOR_RETURNED, detail=loan.purpose)
            self._handle(events.Faulted() if self._faults else events.Recovered())

    def _unlock_from_afar(self, request: RemoteUnlock) -> str:
        """Returns why not."""
        if self._controller.snapshot.lockdown:
            return "the door is locked down"
        if time.monotonic() > request.until:
            return TOO_LATE
        unlocked = self._panel_works and self._watch("panel", self._obey)
        return "" if unlocked else "the lock's controller does not answer"

    def _cancel_abandoned(self) -> None:
        if self._changes.watched and self._changes.watched.abandoned:
            self._handle(events.Pressed())  # which cancels, as the button does

    def _obey(self) -> None:
        self._handle(events.UnlockCommanded())

    def _handle(self, event: events.Event) -> None:
        self._carry_out(self._machine.handle(event, time.monotonic()))

    def _carry_out(self, actions: list[events.Action]) -> None:
        for action in actions:
            match action:
                case events.Unlock(person) if person is None or not self._access or self._access.relay:
                    # A new pulse replaces the last, so a short one would break the chain.
                    self._pulse(max(self._door.unlock_ms, PULSE_MS * self._open_hours.open))
                    log.info(
                        "unlocked for %s",
                        repr(self._controller.snapshot.name(person)) if person else "a button or command",
                    )
                case events.Enrol(samples):
                    self._changes.enrol(samples)
                case events.Remove(credential):
                    self._changes.remove(credential)
                case Signal():
                    self._show(action)
                    if self._machine.mode is not Mode.COLLECTING:
                        self._changes.give_up(action.value)

    def _pulse(self, milliseconds: int) -> None:
        self._panel.pulse_relay(milliseconds)
        self._door_watch.expect(time.monotonic(), milliseconds / 1000)

    def _tell(self, kinds: list[Kind]) -> None:
        for kind in kinds:
            self._controller.tell(Record(kind))

    def _show(self, shown: Signal) -> None:
        self._panel.show(shown)
        log.info("light: %s", shown.value)
