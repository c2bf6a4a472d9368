"""Everyone in the store, held in memory, and the changes that keep the two alike."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import count

from edge_vein.errors import EnrollmentError, VeinError
from edge_vein.imaging.marks import GROUPS, Marks
from edge_vein.matching.block import BLOCK_SIZE, Block, Identity
from edge_vein.people.person import Finger, Person, owners_among
from edge_vein.storage.store import Store

MAX_FINGERS = 20


@dataclass
class Roll:
    """Never changed once it is in use, so any thread may read it without a lock."""

    blocks: dict[int, Block]
    people: dict[str, Person]
    owners: dict[str, str]  # by identity
    places: dict[str, int]  # each identity's block
    marks: Marks

    @classmethod
    def read(cls, store: Store) -> "Roll":
        people = store.people()
        blocks, recorded = dict(store.blocks(people)), owners_among(people)
        places = {}
        for number, block in blocks.items():
            for member in block.members:
                places[member.name] = number
                if member.name not in recorded:
                    people[member.name] = Person.implied_by(member.name, member.admin)
        store.mark_seen()
        return cls(blocks, people, owners_among(people), places, _marks(store))

    def identities(self) -> Iterator[Identity]:
        return (member for block in self.blocks.values() for member in block.members)

    def owner(self, identity: str | None) -> Person | None:
        return self.people.get(self.owners.get(identity or "", ""))

    def person(self, name: str) -> Person:
        if name not in self.people:
            raise VeinError(f"No one named {name!r} is enrolled.")
        return self.people[name]

    def block_of(self, identity: str) -> int:
        if identity not in self.places:
            raise VeinError(f"No one named {identity!r} is enrolled.")
        return self.places[identity]


@dataclass
class Change:
    """Writes to the store, inside one transaction, and makes the roll that will follow."""

    _store: Store
    before: Roll
    _promised: dict[str, tuple[str, Finger, bool]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.roll = Roll(**{name: copy(part) for name, part in vars(self.before).items()})

    def promise(self, name: str, label: str, duress: bool, admin: bool) -> str:
        """Returns a free identity. If it is enrolled during this change, it becomes that person's finger."""
        spellings = (name if n == 1 else f"{name[:190]} ({n})" for n in count(1))
        others = self.roll.people.keys() - {name}
        identity = next(free for free in spellings if free not in self.roll.places and free not in others)
        self._promised[identity] = name, Finger(identity, label, duress), admin
        return identity

    def add_finger(self, identity: Identity, frames: Sequence[bytes]) -> None:
        """Unless promised to someone, it goes to the person of its own name, who is made if need be."""
        blocks = self.roll.blocks
        if identity.name in self.roll.places:
            raise EnrollmentError(
                f"{identity.name} is already enrolled. Remove that identity first, or use another name."
            )
        unpromised = identity.name, Finger(identity.name), identity.admin
        name, finger, admin = self._promised.get(identity.name, unpromised)
        old = self.roll.people.get(name)
        person = replace(old or Person(name), fingers=(*(old.fingers if old else ()), finger))
        if len(person.fingers) > MAX_FINGERS:
            raise EnrollmentError(f"{name} has {MAX_FINGERS} fingers, which is the most. Remove one first.")
        if admin:
            person = replace(person, role="administrator")
        identity = replace(identity, admin=person.admin)
        number = next(n for n in count() if n not in blocks or len(blocks[n].members) < BLOCK_SIZE)
        self._store.add(identity, _binding(person), number, frames)
        self.roll.places[identity.name] = number
        self._refit(number, [*(blocks[number].members if number in blocks else ()), identity])
        self.save(person)

    def remove_finger(self, identity: str) -> None:
        """A person who was nothing but this finger goes with it."""
        number = self.roll.block_of(identity)
        old = self.roll.people[self.roll.owners.pop(identity)]
        self._store.remove(identity)
        del self.roll.places[identity]
        self._refit(
            number, [member for member in self.roll.blocks[number].members if member.name != identity]
        )
        if old.implied:
            self._drop(old.name)
        else:
            self.save(replace(old, fingers=tuple(f for f in old.fingers if f.identity != identity)))

    def erase(self, name: str) -> None:
        for finger in self.roll.person(name).fingers:
            self.remove_finger(finger.identity)
        self._drop(name)

    def check_free(self, name: str) -> None:
        if name in self.roll.people:
            raise VeinError(f"There is already someone named {name}.")

    def save(self, person: Person, *, was: str | None = None) -> None:
        """`was` is the former name of someone who is renamed."""
        if was not in (None, person.name):
            self.check_free(person.name)
        old = self._drop(was or person.name)
        if not person.implied:
            self._store.put_person(person)
        self.roll.people[person.name] = person
        self.roll.owners.update(owners_among({person.name: person}))
        if old and (old.admin, _binding(old)) != (person.admin, _binding(person)):
            for finger in person.fingers:
                self._rebind(finger.identity, person)

    def finish(self) -> None:
        before, after = self.before, self.roll
        if before.people.keys() - after.people.keys() or before.places.keys() - after.places.keys():
            self._store.scrub()
        if (marks := _marks(self._store)) != before.marks:
            after.marks = marks

    def _drop(self, name: str) -> Person | None:
        if (person := self.roll.people.pop(name, None)) and not person.implied:
            self._store.remove_person(name)
        return person

    def _rebind(self, identity: str, person: Person) -> None:
        number = self.roll.places[identity]
        block = self.roll.blocks[number]
        members = [replace(m, admin=person.admin) if m.name == identity else m for m in block.members]
        self._store.rewrite(next(m for m in members if m.name == identity), _binding(person))
        self.roll.blocks[number] = Block(members, block.fit)

    def _refit(self, number: int, members: list[Identity]) -> None:
        if members:
            self.roll.blocks[number] = Block(members)
        else:
            del self.roll.blocks[number]
        self._store.set_head(number, self.roll.blocks.get(number))


def _marks(store: Store) -> Marks:
    return Marks(store.sensor, [store.frames(name) for name in store.newest(GROUPS[-1])])


def _binding(person: Person) -> str | None:
    return None if person.implied else person.name
