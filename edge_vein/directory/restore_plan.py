"""What putting a backup's documents in place of a directory's would change."""

from dataclasses import dataclass, field
from datetime import datetime

from edge_vein.directory import names
from edge_vein.directory.details import difference
from edge_vein.directory.documents import Document, Door, Group, Holiday, Lockdown, Person, Tombstone
from edge_vein.directory.snapshot import Snapshot
from edge_vein.directory.widening import group_widenings, widenings, works_holidays

_NAMED_AT_MOST = 20  # of those who are merely added


@dataclass
class Plan:
    made: str  # when the backup was
    door: str  # and where
    fingers: int
    changes: list[str] = field(default_factory=list)
    objections: list[str] = field(default_factory=list)  # what only replacing would lose or undo


class Comparison:
    def __init__(self, here: Snapshot, backup: Snapshot) -> None:
        self._here, self._backup = here, backup
        self.same = {id: id for id in here.people if id in backup.people}  # the backup's id for each here
        taken = set(self.same)
        for person in here.people.values():
            if person.id not in self.same and (found := self._counterpart(person)) and found.id not in taken:
                self.same[person.id] = found.id
                taken.add(found.id)

    def fill_in(self, plan: Plan, knows_ids: bool, now: datetime | None) -> None:
        here, backup = self._here, self._backup
        # Before there were ids, an erasure left no tombstone. Whoever is missing here may have been erased.
        doubtful = not knows_ids and bool(here.people or here.every(Tombstone))
        if self._is_new_device():
            doubtful = False
            plan.changes.append("This device's first login gives way to the logins in the backup.")
        for person in () if self._is_new_device() else here.people.values():
            name = here.name(person.id)
            if person.id not in self.same:
                plan.objections.append(f"{name} is not in the backup, and would be lost.")
                continue
            restored = backup.people[self.same[person.id]]
            if ways := widenings(person, restored):
                plan.objections.append(f"{name} would gain access: {', '.join(ways)}.")
            if person.password != restored.password:
                plan.objections.append(f"{name}'s password would go back to the backup's, or to none.")
            if restored.role == "visitor" and (person.role, person.expires) != ("visitor", restored.expires):
                plan.objections.append(
                    f"{name} would be a visitor until {restored.expires}, and then erased."
                )
            if changed := difference(person, restored):
                plan.changes.append(f"{name} changes ({changed}).")
            for finger in here.fingers(person):
                if finger.id not in backup.credentials:
                    plan.objections.append(f"The {finger.kind} {here.name(finger.id)} would be lost.")
            for finger in backup.fingers(restored):
                if finger.id not in here.credentials:
                    if doubtful or here.get(finger.id):
                        plan.objections.append(
                            f"A removed {finger.kind} of {name} would open the door again."
                        )
                    else:
                        plan.changes.append(f"{name} gains a {finger.kind}.")
        added, matched = [], set() if self._is_new_device() else set(self.same.values())
        for person in backup.people.values():
            # A namesake added since does not make an erased person welcome again.
            if person.id not in matched or isinstance(here.get(person.id), Tombstone):
                if any(here.get(each.id) for each in (person, *backup.fingers(person))):
                    plan.objections.append(
                        f"{backup.name(person.id)} was erased or removed, and would be back."
                    )
                elif doubtful:
                    plan.objections.append(
                        f"{backup.name(person.id)} may have been erased, and would be back."
                    )
                else:
                    added.append(f"{backup.name(person.id)} is added.")
        plan.changes += added if len(added) <= _NAMED_AT_MOST else [f"{len(added):,} people are added."]
        self._compare_groups(plan)
        self._compare_holidays(plan, now)
        if backup.lockdown and not here.every(Lockdown):
            plan.changes.append("The door is locked down, as it was when the backup was made.")
        if _has_login(here, now) and not _has_login(backup, now):
            plan.objections.append("No one in the backup can log in to the console.")

    def _is_new_device(self) -> bool:
        """It holds nothing but the login that its console needs."""
        here = self._here
        if len(here.people) != 1 or any((here.credentials, here.every(Tombstone))):
            return False
        (first,) = here.people.values()
        bare = Person(id=first.id, name=first.name, role="administrator", password=first.password)
        return bool(first.password) and not widenings(first, bare) and first.id not in self._backup.people

    def _compare_groups(self, plan: Plan) -> None:
        here, backup = self._here, self._backup
        for id, group in here.every(Group).items():
            if id not in backup.every(Group):
                plan.objections.append(f"The group {group.name} is not in the backup, and would be lost.")
        for id, group in backup.every(Group).items():
            old = here.get(id)
            if not isinstance(old, Group):
                ways = ["it was removed, and would be back"] if old else []
            else:
                ways = group_widenings(old, group)
            if ways:
                members = ", ".join(sorted(backup.name(person.id) for person in backup.members(group)))
                plan.objections.append(
                    f"The group {group.name} ({members or 'empty'}) would gain access: {', '.join(ways)}."
                )
            elif old != group:
                plan.changes.append(f"The group {group.name} {'changes' if old else 'is added'}.")

    def _compare_holidays(self, plan: Plan, now: datetime | None) -> None:
        here, backup = (
            {str(each.day) for each in snapshot.every(Holiday).values() if not now or each.day >= now.date()}
            for snapshot in (self._here, self._backup)
        )
        if lost := here - backup:
            plan.objections.append(f"These would no longer be holidays: {', '.join(sorted(lost))}.")
        if gained := backup - here:
            lets_in = bool(self._here.people) and works_holidays(self._backup)
            told = plan.objections if lets_in else plan.changes
            told.append(f"These would become holidays: {', '.join(sorted(gained))}.")

    def carried_over(self) -> list[Document]:
        """What the restored directory must keep of this one: erasures, former names and any lockdown."""
        here, backup = self._here, self._backup
        kept: list[Document] = [*here.every(Door).values(), *here.every(Tombstone).values()]
        kept += (Tombstone(id=id, name=here.name(id)) for id in here.people.keys() - self.same.keys())
        kept += (Tombstone(id=id) for id in (*here.credentials, *here.every(Group), *here.every(Holiday)))
        kept += here.every(Lockdown).values()
        return [each for each in kept if isinstance(backup.get(each.id), Tombstone | Door | Lockdown | None)]

    def _counterpart(self, person: Person) -> Person | None:
        """The same person under another id, as in an old backup or another door's."""
        backup, fingers = self._backup, self._here.fingers(person)
        for finger in fingers:
            if finger.id in backup.credentials:
                return backup.people[backup.credentials[finger.id].person]
        found = backup.having(Person, "external id", names.key(person.external_id)) or [
            other
            for other in backup.having(Person, "name", names.key(person.name))
            # Two doors each have a finger-1.
            if not (fingers and backup.fingers(other)) and not (person.external_id and other.external_id)
        ]
        return found[0] if len(found) == 1 else None


def _has_login(snapshot: Snapshot, now: datetime | None) -> bool:
    return any(person.may_log_in(now) for person in snapshot.administrators())
