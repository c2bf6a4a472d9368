"""Withdraws a PIN once too many wrong ones have followed its owner's card."""

import logging
import threading
from collections import Counter

from edge_vein.directory.controller import Actor, Controller
from edge_vein.directory.documents import Person
from edge_vein.errors import VeinError
from edge_vein.records.record import Kind

MOST_WRONG_PINS = 5  # in a row
log = logging.getLogger("edge-vein")


class WrongPins:
    def __init__(self, controller: Controller) -> None:
        self.spent: frozenset[tuple[str, str]] = frozenset()  # until the withdrawal is in force
        self._controller = controller
        self._counts: Counter[tuple[str, str]] = Counter()

    def note(self, person: Person, right: bool) -> None:
        pin = person.id, person.pin
        self._counts[pin] = 0 if right else self._counts[pin] + 1
        if self._counts[pin] >= MOST_WRONG_PINS:
            del self._counts[pin]
            self.spent |= {pin}
            threading.Thread(target=self._withdraw, args=(person,), daemon=True).start()

    def _withdraw(self, person: Person) -> None:
        try:
            with Actor(self._controller, "keypad").changing() as change:
                if (now := change.before.people.get(person.id)) and now.pin == person.pin:
                    change.put(now.but(pin=""))
                    change.events.append((Kind.CHANGED, person.id, "PIN withdrawn after too many wrong ones"))
        except VeinError as error:
            log.error("A PIN is refused, but its withdrawal was not saved: %s", error)
        else:
            self.spent -= {(person.id, person.pin)}
