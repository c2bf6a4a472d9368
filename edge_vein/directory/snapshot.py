"""Everything in a directory at one moment, and what each name stands for."""

import re
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

from edge_vein.directory import names
from edge_vein.directory.documents import (
    KINDS,
    Credential,
    D,
    Document,
    Group,
    Key,
    Lockdown,
    Person,
    Tombstone,
)
from edge_vein.errors import NotFound, VeinError

ERASED = "(erased)"
_WITH_NUMBER = re.compile(r"(.*?) ?\(([0-9]{1,4})\)")
_WITH_EXTERNAL_ID = re.compile(r"(.*?) ?\[([^\[]+)\]")


class Snapshot:
    """Never changed once it is in use, so any thread may read it without a lock."""

    def __init__(self, documents: Iterable[Document] = ()) -> None:
        self._tables: dict[type[Document], dict[str, Any]] = {kind: {} for kind in KINDS.values()}
        self._index: dict[Key, tuple[str, ...]] = {}
        for document in documents:
            self.put(document)

    def copy(self) -> "Snapshot":
        other = Snapshot()
        other._tables = {kind: table.copy() for kind, table in self._tables.items()}
        other._index = self._index.copy()
        return other

    def put(self, document: Document) -> None:
        id, index = document.id, self._index
        if old := self.get(id):
            del self._tables[type(old)][id]
            for key in old.index_keys():
                if others := tuple(other for other in index.pop(key) if other != id):
                    index[key] = others
        self._tables[type(document)][id] = document
        for key in document.index_keys():
            index[key] = (*index.get(key, ()), id)

    def get(self, id: str) -> Document | None:
        return next((table[id] for table in self._tables.values() if id in table), None)

    def every(self, kind: type[D]) -> Mapping[str, D]:
        return self._tables[kind]

    def having(self, kind: type[D], *key: str) -> list[D]:
        return [self._tables[kind][id] for id in self._index.get((key[0], key[1]), ())]

    @property
    def people(self) -> Mapping[str, Person]:
        return self.every(Person)

    @property
    def credentials(self) -> Mapping[str, Credential]:
        return self.every(Credential)

    @property
    def lockdown(self) -> Lockdown | None:
        """The one in force."""
        return next((each for each in self.every(Lockdown).values() if each.on), None)

    def person(self, id: str) -> Person:
        if id not in self.people:
            raise NotFound("That person is no longer here.")
        return self.people[id]

    def group(self, id: str) -> Group:
        if id not in self.every(Group):
            raise NotFound("That group is no longer here.")
        return self.every(Group)[id]

    def group_called(self, name: str) -> Group | None:
        return next(iter(self.having(Group, "group", names.key(name))), None)

    def groups_of(self, person: Person) -> list[Group]:
        groups = self.every(Group)
        return [groups[id] for id in person.groups if id in groups]

    def members(self, group: Group) -> list[Person]:
        return [person for person in self.people.values() if group.id in person.groups]

    def is_holiday(self, day: date) -> bool:
        return ("holiday", str(day)) in self._index

    def administrators(self) -> list[Person]:
        return self.having(Person, "role", "administrator")

    def fingers(self, person: Person) -> list[Credential]:
        """Or hands."""
        return sorted(
            (c for c in self.having(Credential, "owner", person.id) if c.sensor), key=lambda c: c.number
        )

    def finger_count(self) -> int:
        return sum(credential.sensor is not None for credential in self.credentials.values())

    def same_finger(self, credential: Credential) -> list[Credential]:
        """The others that are this finger too. Only an old store or backup has any."""
        return [
            c for c in self.having(Credential, "same as", credential.same_as or "") if c.id != credential.id
        ]

    def namesakes(self, person: Person) -> list[Person]:
        return [
            other for other in self.having(Person, "name", names.key(person.name)) if other.id != person.id
        ]

    def same_name(self, person: Person) -> list[Person]:
        """The namesakes whom nothing tells apart from them. Only an old store or backup has any."""
        return [other for other in self.namesakes(person) if not (person.external_id and other.external_id)]

    def sharing(self, kind: type[D], field: str) -> list[list[D]]:
        """The groups of two or more that have one value of an indexed field."""
        return [
            self.having(kind, *key) for key, ids in self._index.items() if len(ids) > 1 and key[0] == field
        ]

    def name(self, id: str | None) -> str:
        """Of a person or a finger, as it is shown and can be typed."""
        match self.get(id) if id else None:
            case Person() as person if person.external_id and self.namesakes(person):
                return f"{person.name} [{person.external_id}]"
            case Credential(person=owner, number=number):
                return self.name(owner) + f" ({number})" * (number > 1)
            case Person(name=name) | Tombstone(name=name) if name:
                return name
        return ERASED if id else ""

    def people_called(self, text: str) -> list[Person]:
        """By name, by name with the external id in square brackets, or by id."""
        key = names.key(text)
        if key in self.people:
            return [self.people[key]]
        found = self.having(Person, "name", key)
        if parts := _WITH_EXTERNAL_ID.fullmatch(key):
            found += [
                p for p in self.having(Person, "external id", parts[2]) if names.key(p.name) == parts[1]
            ]
        return found

    def further_fingers_called(self, text: str) -> list[Credential]:
        parts = _WITH_NUMBER.fullmatch(names.key(text))
        if not parts or int(parts[2]) < 2:
            return []
        return [
            c
            for owner in self.people_called(parts[1])
            for c in self.fingers(owner)
            if c.number == int(parts[2])
        ]

    def find(self, text: str) -> Person | Credential | None:
        """Raises if it could mean more than one."""
        found: list[Person | Credential] = [*self.people_called(text), *self.further_fingers_called(text)]
        # An old store's "ada" and "Ada" have only their spelling to tell them apart.
        exact = [each for each in found if self.name(each.id) == names.canonical(text)]
        if len(found) > 1 and len(exact) != 1:
            listed = " or ".join(f"{self.name(each.id)} (id {each.id})" for each in found)
            raise VeinError(f"{text!r} could mean {listed}. Give one of those names or ids.")
        return next(iter(exact or found), None)

    def find_person(self, text: str) -> Person | None:
        if isinstance(found := self.find(text), Credential):
            raise VeinError(
                f"{text!r} is the name of a {found.kind} of {self.name(found.person)}, not of a person."
            )
        return found

    def find_existing(self, text: str) -> Person | Credential:
        if not (found := self.find(text)):
            raise NotFound(f"No one named {text!r} is enrolled.")
        return found
