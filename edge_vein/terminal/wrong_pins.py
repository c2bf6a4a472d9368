"""Withdraws a PIN once too many wrong ones have followed its owner's card."""

import logging
import threading

from edge_vein.directory import pins
from edge_vein.directory.controller import Actor, Controller
from edge_vein.directory.documents import Person
from edge_vein.errors import VeinError
from edge_vein.records.record import Kind

MOST_WRONG_PINS = 5  # in a row
log = logging.getLogger("edge-vein")


class WrongPins:
    """The counts are saved with the alarms, so that pulling the plug gives no more tries."""

    def __init__(self, controller: Controller) -> None:
        self._controller, self._lock = controller, threading.Lock()
        if spent := self.spent:
            for person in controller.snapshot.people.values():
                if pins.mark(person) in spent:
                    self._withdraw(person)

    @property
    def spent(self) -> frozenset[str]:
        """Their marks, until the withdrawal is in force."""
        counts = self._controller.alarms.wrong_pins
        return frozenset(mark for mark, count in counts.items() if count >= MOST_WRONG_PINS)

    def note(self, person: Person, right: bool) -> None:
        count = 0 if right else self._controller.alarms.wrong_pins.get(pins.mark(person), 0) + 1
        self._set_count(person, count)
        if count >= MOST_WRONG_PINS:
            threading.Thread(target=self._withdraw, args=(person,), daemon=True).start()

    def _set_count(self, person: Person, count: int) -> None:
        alarms = self._controller.alarms
        with self._lock:
            counts = alarms.wrong_pins | {pins.mark(person): count}
            alarms.wrong_pins = {mark: count for mark, count in counts.items() if count}

    def _withdraw(self, person: Person) -> None:
        try:
            with Actor(self._controller, "keypad").changing() as change:
                if (now := change.before.people.get(person.id)) and now.pin == person.pin:
                    change.put(now.but(pin=""))
                    change.events.append((Kind.CHANGED, person.id, "PIN withdrawn after too many wrong ones"))
        except VeinError as error:
            log.error("A PIN is refused, but its withdrawal was not saved: %s", error)
        else:
            self._set_count(person, 0)
