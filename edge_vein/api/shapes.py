"""The JSON that the public routes take and give. None of it has a place for veins, a PIN or a hash."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from edge_vein.api.public import Given
from edge_vein.directory.details import as_text
from edge_vein.directory.documents import Credential, Person
from edge_vein.directory.snapshot import Snapshot

YesOrNo = Literal["yes", "no"]


def _optional(description: str = "") -> Any:
    """Left out, it stays as it is. It has no default to show, since an empty text clears it."""
    return Field(default_factory=str, description=description or None)


class Details(Given):
    def texts(self) -> dict[str, str]:
        """Only an empty list clears: one that holds an empty name is a mistake."""
        given = self.model_dump(exclude_unset=True)
        return {
            key: "".join(f"{name}," for name in value) if isinstance(value, list) else str(value)
            for key, value in given.items()
        }


class PersonDetails(Details):
    name: str = _optional()
    role: str = _optional("member, administrator or visitor")
    card: str = _optional("facility:number, or one integer")
    schedule: str = _optional("As in Mon-Fri 08:00-18:00. Empty for always.")
    expires: str = _optional("The last day, or the end on the door's wall clock: 2031-12-31 17:00")
    suspended: str | bool = _optional("yes or no")
    external_id: str = _optional()
    groups: str | list[str] = _optional("Names. Empty for none, which sets no limit.")
    starts: str = _optional("The first day, or a day and a time")
    without_veins: str | bool = _optional("yes: they enter by card and PIN")
    consent_on: str = _optional("A date")
    consent_to: str = _optional()
    pin: str = _optional("4 to 12 digits, or empty for none. It is never given back.")
    # So that a person can be sent back as they came.
    id: Any = Field(default=None, exclude=True, description="Ignored")
    fingers: Any = Field(default=None, exclude=True, description="Ignored")
    shown_as: Any = Field(default=None, exclude=True, description="Ignored")
    has_pin: Any = Field(default=None, exclude=True, description="Ignored")


class NewPerson(PersonDetails):
    name: str


class Finger(BaseModel):
    identity: str
    label: str
    duress: bool
    id: str

    @classmethod
    def of(cls, finger: Credential, snapshot: Snapshot) -> "Finger":
        return cls(identity=snapshot.name(finger.id), label=finger.label, duress=finger.duress, id=finger.id)


class PersonShown(BaseModel):
    name: str
    role: Literal["member", "administrator", "visitor"]
    card: str
    schedule: str
    expires: str
    suspended: YesOrNo
    external_id: str
    groups: str
    starts: str
    without_veins: YesOrNo
    consent_on: str
    consent_to: str
    fingers: list[Finger]
    id: str
    shown_as: str
    has_pin: bool

    @classmethod
    def of(cls, person: Person, snapshot: Snapshot) -> "PersonShown":
        fingers = [Finger.of(finger, snapshot) for finger in snapshot.fingers(person)]
        more = {
            "fingers": fingers,
            "id": person.id,
            "shown_as": snapshot.name(person.id),
            "has_pin": bool(person.pin),
        }
        return cls.model_validate(as_text(person, snapshot) | more)


class Removed(BaseModel):
    still_here: list[str] = Field(description="Names under which the same person may still get in")


class Access(BaseModel):
    may_enter: bool
    rule: str
    why: str


class GroupDetails(Details):
    name: str = _optional()
    schedule: str = _optional("Empty for always")
    doors: str | list[str] = _optional("Names. Empty for every door.")
    id: Any = Field(default=None, exclude=True, description="Ignored")
    unknown_doors: Any = Field(default=None, exclude=True, description="Ignored")


class NewGroup(GroupDetails):
    name: str


class GroupShown(BaseModel):
    id: str
    name: str
    schedule: str
    doors: str
    unknown_doors: list[str] = Field(description="Names that no door has yet, and so let no one in")


class GroupRemoved(BaseModel):
    kept_out: list[str] = Field(description="Who had no other group, and stays out until theirs are set")


class NewHoliday(Given):
    day: str
    name: str = ""


class Calendar(Given):
    country: str = Field(description="A two-letter code")
    region: str = ""
    year: int


class HolidayShown(BaseModel):
    day: str
    name: str


class RecordShown(BaseModel):
    id: str
    time: str
    event: str
    person: str
    person_id: str
    detail: str
    by: str
    by_id: str
    via: str
    door: str


class Done(BaseModel):
    done: str = Field(description="What happened")


class Problem(BaseModel):
    error: str
