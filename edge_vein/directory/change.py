"""One change to a directory, and the rules that every change keeps."""

from collections.abc import Collection, Sequence
from itertools import count
from typing import TYPE_CHECKING

from edge_vein.capture.sensor import Sensor
from edge_vein.directory import history, names
from edge_vein.directory.documents import Credential, D, Document, Person, Tombstone, digest_of
from edge_vein.directory.snapshot import Snapshot
from edge_vein.directory.widening import only_narrows
from edge_vein.errors import EnrollmentError, LastAdministrator, VeinError
from edge_vein.records.record import Kind

if TYPE_CHECKING:
    from edge_vein.recognition.enrolment import Capture

MAX_FINGERS = 20


class Change:
    """Made in memory. The directory then stores all of it or none."""

    def __init__(self, before: Snapshot, door: str = "") -> None:
        self.before, self.after, self._door = before, before.copy(), door
        self._taken: set[str] = set()
        self.documents: dict[str, Document] = {}
        self.captures: dict[str, Sequence[Capture]] = {}  # of the credentials that it adds
        self.events: list[tuple[Kind, str | None, str]] = []  # for the records: what, to whom, and a detail

    def put(self, document: D, again: Collection[str] = ()) -> D:
        """`again` names limits that were set already, and must prevail if another door has lifted them."""
        old = self.before.get(document.id)
        document = history.stamped(self.after.get(document.id), document, self._door, again)
        self._taken.discard(document.id)
        self.documents[document.id] = document = document.but(revision=old.revision + 1 if old else 1)
        self.after.put(document)
        return document

    def take(self, document: Document) -> None:
        """As it is, from a site. It is neither checked nor sent there."""
        self.documents[document.id] = document
        self.after.put(document)
        self._taken.add(document.id)

    def own(self) -> dict[str, Document]:
        return {id: document for id, document in self.documents.items() if id not in self._taken}

    def leaves_veins_alone(self) -> bool:
        """An empty change, or one with a site's documents, may have brought frames or caches with it."""
        credentials = self.before.credentials, self.after.credentials
        touched = (id in each for id in self.documents for each in credentials)
        return bool(self.documents) and not self._taken and not any(touched)

    def add_finger(
        self,
        person: Person,
        sensor: Sensor,
        captures: "Sequence[Capture]",
        label: str = "",
        duress: bool = False,
    ) -> Credential:
        taken = {finger.number for finger in self.after.fingers(person)}
        if len(taken) >= MAX_FINGERS:
            raise EnrollmentError(
                f"{person.name} has {MAX_FINGERS} {sensor.part}s, the most. Remove one first."
            )
        free = (n for n in count(1) if n not in taken)
        number = next(n for n in free if n == 1 or not self.after.people_called(f"{person.name} ({n})"))
        fields = {"kind": sensor.part, "number": number, "label": label, "duress": duress, "sensor": sensor}
        digest = digest_of(capture.frame for capture in captures)
        credential = self.put(Credential.model_validate(fields | {"person": person.id, "frames": digest}))
        self.captures[credential.id] = captures
        return credential

    def remove(self, found: Document, *, keep_name: bool = False) -> None:
        """A person's credentials go with them, and so does their name in the records unless it is kept."""
        if isinstance(found, Person):
            for credential in self.after.having(Credential, "owner", found.id):
                self.remove(credential)
            if not (keep_name or self.after.namesakes(found)):
                self.forget(found.name)
        self.captures.pop(found.id, None)
        self.put(Tombstone(id=found.id, name=self.after.name(found.id) if keep_name else ""))

    def mark_as_one_finger(self, credentials: list[str]) -> None:
        """With all that any of them is known to be. One alone is marked as having no double."""
        named = [self.after.credentials[id] for id in credentials if id in self.after.credentials]
        group = {each.id: each for one in named for each in (one, *self.after.same_finger(one))}
        same_as = min(group) if len(group) > 1 else ""
        for credential in group.values():
            if credential.same_as != same_as:
                self.put(credential.but(same_as=same_as))

    def forget(self, name: str) -> None:
        """Takes a name from the records of those who have gone."""
        for former in self.after.having(Tombstone, "former name", names.key(name)):
            self.put(former.but(name=""))

    def restrictions(self) -> dict[str, Document]:
        """The part of it that only keeps someone out."""
        return {id: new for id, new in self.documents.items() if only_narrows(self.before, new)}

    def check(self) -> None:
        """Only what is new is checked, so that an old store's clashes stop no other change."""
        for person in self.own().values():
            if isinstance(person, Person):
                old = self.before.people.get(person.id)
                if not old or (old.name, old.external_id) != (person.name, person.external_id):
                    self._check_name(person, old)
                for field, key, value in (
                    ("card", person.card, person.card),
                    ("external id", names.key(person.external_id), person.external_id),
                ):
                    if old and (field, key) in old.index_keys():
                        continue
                    if len(holders := self.after.having(Person, field, key)) > 1:
                        raise VeinError(
                            f"{holders[0].name} and {holders[1].name} would both have {field} {value}."
                        )

    def check_administrators(self) -> None:
        if lost := _means_to_administer(self.before) - _means_to_administer(self.after):
            raise LastAdministrator(
                f"That would leave no administrator who {min(lost)}. Appoint another first, "
                "or use --force on the command line."
            )

    def _check_name(self, person: Person, old: Person | None) -> None:
        after = self.after
        allowed = {person.id, *(other.id for other in (self.before.same_name(old) if old else ()))}
        allowed |= {other.id for other in after.namesakes(person) if person.external_id and other.external_id}
        for other in after.people_called(person.name) + after.people_called(
            f"{person.name} [{person.external_id}]"
        ):
            if other.id not in allowed:
                raise VeinError(
                    f"There is already someone named {after.name(other.id)}. "
                    "Two people can share a name only if each has an external id."
                )
        for finger in after.further_fingers_called(person.name):
            raise VeinError(f"{person.name} is the name of a {finger.kind} of {after.name(finger.person)}.")
        for finger in after.fingers(person):
            if finger.number > 1 and after.people_called(name := f"{person.name} ({finger.number})"):
                raise VeinError(f"{name} would be the name of both a person and a {finger.kind}.")


def _means_to_administer(snapshot: Snapshot) -> set[str]:
    means = set()
    for person in snapshot.administrators():
        if not person.suspended:
            able = {"can log in": bool(person.password), "is enrolled": bool(snapshot.fingers(person))}
            for how in filter(able.__getitem__, able):
                means |= {how} if person.expires or person.starts else {how, f"{how} and never expires"}
    return means
