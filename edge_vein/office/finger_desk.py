"""Operations on fingers."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

from edge_vein.capture.images import Image
from edge_vein.errors import EnrollmentError, VeinError
from edge_vein.matching.gallery import Decision
from edge_vein.office.desk import Desk
from edge_vein.office.record import Kind
from edge_vein.office.requests import Enroller, Enrolment
from edge_vein.people import names, rules
from edge_vein.recognizer import Recognizer
from edge_vein.storage.roll import Roll


class FingerDesk(Desk):
    def identify(self, images: Sequence[Image]) -> Decision:
        (image,) = images
        return self.site.recognizer.identify(image)

    def verify(self, name: str, images: Sequence[Image]) -> Decision:
        (image,) = images
        return self.site.recognizer.verify(name, image)

    def refusal(self, identity: str) -> str | None:
        """Why the door would keep that finger out just now, if it would."""
        owner = self.site.recognizer.register.roll.owner(identity)
        return rules.refusal(owner, self.site.clock.now()) if owner else None

    def enroll(
        self, name: str, images: Sequence[Image], admin: bool = False, label: str = "", duress: bool = False
    ) -> int:
        """Returns how many images it kept."""
        kept = []

        def enrol(recognizer: Recognizer, identity: str) -> None:
            # One finger in two roles would raise a duress alarm at random.
            if (label or duress) and any(recognizer.identify(image).accepted for image in images):
                raise EnrollmentError(f"That {recognizer.sensor.part} is already enrolled. Use another.")
            kept.append(recognizer.enroll(identity, images))

        self.add_finger(names.checked(name), enrol, admin, label, duress)
        return kept[0]

    def start_enrolment(
        self,
        name: str,
        admin: bool = False,
        label: str = "",
        duress: bool = False,
        patience: float = math.inf,
    ) -> Enrolment:
        """At the sensor. Returns at once. Unless renewed, it is abandoned after `patience` seconds."""
        name = names.checked(name)
        roll = self.site.recognizer.register.current()
        _check_wanted(roll, name, label, duress)
        known = name in roll.people

        def save(enrol: Enroller) -> None:
            with self.site.lock:
                # Making them anew would let them in without their limits.
                if known and name not in self.site.recognizer.register.current().people:
                    raise EnrollmentError("That person was erased or renamed meanwhile. Nothing was stored.")
                self.add_finger(name, enrol, admin, label, duress)

        enrolment = Enrolment(name, save, time.monotonic() + patience)
        self.site.requests.put(enrolment)
        return enrolment

    def add_finger(
        self, name: str | None, enrol: Enroller, admin: bool = False, label: str = "", duress: bool = False
    ) -> None:
        """The finger and its owner's record are one transaction. With no name, it makes a new person."""
        with self._changing() as change:
            name = name or _free_name(change.roll, self.site.recognizer.sensor.modality)
            identity = change.promise(name, _check_wanted(change.roll, name, label, duress), duress, admin)
            enrol(self.site.recognizer, identity)
        self.record(Kind.ENROLLED, name, "as an administrator" if admin else "")

    def remove_finger(self, identity: str, keep_person: bool = False) -> None:
        with self._changing() as change:
            if (owner := change.roll.owner(identity)) is None:
                raise VeinError(f"That {self.site.recognizer.sensor.part} is no longer enrolled.")
            change.remove_finger(identity)
            if keep_person and owner.name not in change.roll.people:
                change.save(replace(owner, fingers=()))
        self.record(Kind.REMOVED, owner.name)


def _check_wanted(roll: Roll, name: str, label: str, duress: bool) -> str:
    """A name that is taken may be a slip, so a further finger has to be asked for. Returns the label."""
    if name in roll.people and roll.people[name].fingers and not (label or duress):
        raise EnrollmentError(
            f"{name} is already enrolled. Use another name, or add a finger or hand with --finger LABEL."
        )
    return label and names.checked(label)


def _free_name(roll: Roll, modality: str) -> str:
    taken = roll.people.keys() | roll.places.keys()
    return next(name for n in range(1, len(taken) + 2) if (name := f"{modality}-{n}") not in taken)
