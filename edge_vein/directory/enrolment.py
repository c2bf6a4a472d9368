"""Enrols one finger or hand. The API, the command line, the console and the button all come this way."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import count

from edge_vein.capture.images import Image
from edge_vein.capture.sensor import Sensor
from edge_vein.directory import names, search
from edge_vein.directory.change import Change
from edge_vein.directory.directory import Directory
from edge_vein.directory.documents import Credential, Person, Tombstone
from edge_vein.directory.snapshot import Snapshot
from edge_vein.errors import EnrollmentError, VeinError
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE
from edge_vein.matching.template import load_loops
from edge_vein.recognition.enrolment import choose_captures, same_fingers
from edge_vein.recognition.sample import Sample
from edge_vein.records.record import Kind


@dataclass(frozen=True)
class NewFinger:
    """Whose it is to be. With neither a name nor an id, it is a new person's, who is given a number."""

    name: str | None = None
    person: str | None = None
    admin: bool = False
    label: str = ""
    duress: bool = False

    def checked(self, snapshot: Snapshot, sensor: Sensor) -> "NewFinger":
        """With the id of the person meant, if they exist, so that it stays theirs whatever is renamed."""
        try:
            name = None if self.name is None or self.person else names.checked(self.name)
            owner = snapshot.people.get(self.person or "") if name is None else snapshot.find_person(name)
        except VeinError as error:
            raise EnrollmentError(str(error)) from None
        if self.person and not owner:  # making them anew would let them in without their limits
            raise EnrollmentError("That person was erased meanwhile. Nothing was stored.")
        limited = (person for person in snapshot.people.values() if person.limited)
        if name and not owner and (meant := search.nearly_called(name, limited)):
            raise EnrollmentError(
                f"No one is called {name!r}. Did you mean {snapshot.name(meant.id)!r}, who has limits? "
                "If this is someone else, add them first with `edge-vein add`."
            )
        modalities = (
            {each.sensor.modality for each in snapshot.fingers(owner) if each.sensor} if owner else ()
        )
        if owner and sensor.modality in modalities and not (self.label or self.duress):  # it may be a slip
            raise EnrollmentError(
                f"{snapshot.name(owner.id)} is already enrolled. "
                "Use another name, or add a finger or hand with `edge-vein enroll --finger LABEL`."
            )
        label = self.label and names.checked(self.label)
        return replace(
            self, name=owner.name if owner else name, person=owner.id if owner else None, label=label
        )


@dataclass(frozen=True)
class Enrolled:
    credential: Credential
    kept: int  # images
    left_out: list[str]


def enrol(
    directory: Directory,
    changing: Callable[[], AbstractContextManager[Change]],
    wanted: NewFinger,
    images: Iterable[Image | Sample] | Image,
    one_finger_throughout: bool = False,
) -> Enrolled:
    """The images are read before the store is locked, so that other changes need not wait for them."""
    (snapshot, matcher), sensor = directory.current_with_matcher(), directory.sensor
    wanted = wanted.checked(snapshot, sensor)
    chosen = choose_captures(matcher.pipeline, images, matcher.gallery, DEFAULT_FALSE_ACCEPT_RATE)
    if one_finger_throughout and chosen.left_out:  # people who take turns at the sensor
        raise EnrollmentError(f"The placements are not all alike. Use one {sensor.part} throughout.")
    with changing() as change:
        wanted, same, now = (
            wanted.checked(change.after, sensor),
            chosen.already_enrolled,
            directory.current_with_matcher()[1],
        )
        if now.pipeline is not matcher.pipeline:
            raise EnrollmentError("The model was changed meanwhile. Nothing was stored. Try again.")
        if now.gallery is not matcher.gallery:
            references = [capture.reference for capture in chosen.captures]
            same = same + same_fingers(now.pipeline, references, now.gallery, DEFAULT_FALSE_ACCEPT_RATE)
        if holders := [change.after.name(id) for id in dict.fromkeys(same) if id in change.after.credentials]:
            raise EnrollmentError(f"That {sensor.part} is already enrolled, as {' and '.join(holders)}.")
        if wanted.person:
            person = change.after.people[wanted.person]
        else:
            person = change.put(Person(name=wanted.name or _free_name(change.after, sensor.modality)))
        if wanted.admin and not person.admin:
            person = change.put(person.but(role="administrator"))
        credential = change.add_finger(person, sensor, chosen.captures, wanted.label, wanted.duress)
        change.events.append((Kind.ENROLLED, person.id, "as an administrator" if wanted.admin else ""))
    load_loops(chosen.captures[0].reference.template)  # so that the first probe need not
    return Enrolled(credential, len(chosen.captures), chosen.left_out)


def _free_name(snapshot: Snapshot, modality: str) -> str:
    """Not one that the records still use for someone who has gone."""
    numbered = (f"{modality}-{n}" for n in count(1))
    unused = (name for name in numbered if not snapshot.having(Tombstone, "former name", name))
    return next(name for name in unused if not snapshot.people_called(name))
