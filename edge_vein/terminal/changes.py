"""Enrolments and removals at the sensor, stored on another thread since the disk may be slow or busy."""

import logging
import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from edge_vein.directory.controller import Actor, Controller
from edge_vein.directory.enrolment import NewFinger, enrol
from edge_vein.directory.operations.at_sensor import Enrolment
from edge_vein.directory.operations.people import remove_presented_finger
from edge_vein.errors import EnrollmentError, VeinError
from edge_vein.recognition.sample import Sample
from vein_bridge.panel import Signal

_VIA = "button"
log = logging.getLogger("edge-vein")


class Changes:
    def __init__(self, controller: Controller) -> None:
        self.watched: Enrolment | None = None  # one from a shell or the console, while it collects
        self._button = Actor(controller, _VIA)
        self._worker = ThreadPoolExecutor(1, "changes")
        self._running: deque[Future[Signal]] = deque()
        self._stopping = False

    def authorised_by(self, administrator: str) -> None:
        self._button = Actor(self._button.controller, _VIA, administrator)

    def give_up(self, cause: str) -> None:
        if enrolment := self._take_watched():
            enrolment.done.set_exception(EnrollmentError(f"Nothing was stored: {cause}."))

    def enrol(self, samples: Sequence[Sample]) -> None:
        if not (enrolment := self._take_watched()):
            enrolment = Enrolment(self._button, NewFinger(), wanted_until=math.inf)
            enrolment.seen_complete.set()
        enrolment.placed = len(samples)
        self._start(
            partial(self._store, enrolment, samples), enrolment.done, Signal.ENROLLED, Signal.ENROLMENT_FAILED
        )

    def remove(self, credential: str) -> None:
        work = partial(remove_presented_finger, self._button, credential)
        self._start(work, Future(), Signal.REMOVED, Signal.REMOVAL_FAILED)

    def finished(self) -> Iterator[Signal]:
        while self._running and self._running[0].done():
            yield self._running.popleft().result()

    def close(self) -> None:
        self._stopping = True
        self.give_up("the daemon stopped")
        self._worker.shutdown()

    def _store(self, enrolment: Enrolment, samples: Sequence[Sample]) -> None:
        while not enrolment.seen_complete.wait(0.05):
            if enrolment.abandoned or self._stopping:
                raise EnrollmentError("Nothing was stored: no one was watching the enrolment.")
        actor = enrolment.actor
        enrol(actor.directory, actor.changing, enrolment.wanted, samples, one_finger_throughout=True)

    def _take_watched(self) -> Enrolment | None:
        enrolment, self.watched = self.watched, None
        if enrolment:
            enrolment.frame, enrolment.advice = None, ""
        return enrolment

    def _start(self, work: Callable[[], object], done: Future[None], good: Signal, bad: Signal) -> None:
        def run() -> Signal:
            try:
                work()
            except (VeinError, OSError) as error:
                log.error("%s", error)
                done.set_exception(error)
                return bad
            done.set_result(None)
            return good

        self._running.append(self._worker.submit(run))
