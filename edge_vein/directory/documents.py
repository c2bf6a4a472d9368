"""What a directory holds. A new field needs only a default, and a new kind only a place in KINDS."""

import hashlib
import time
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from datetime import time as TimeOfDay
from functools import cache
from typing import Annotated, ClassVar, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from edge_vein.capture.sensor import Sensor
from edge_vein.directory import names
from edge_vein.errors import StoreError
from edge_vein.storage.store import StoredDocument, new_id

Role = Literal["member", "administrator", "visitor"]
Key = tuple[str, str]
History = dict[str, dict[str, int]]  # for each field that has been changed, how often under each stamp
# The doors of a group that admits no one. No door of a site has a semicolon in its name.
NO_DOOR = ("no door; two changes conflicted",)
D = TypeVar("D", bound="Document")


class Document(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow")  # a later release's fields are kept
    KIND: ClassVar[str]

    id: str = Field(default_factory=new_id)
    revision: int = 0
    history: History = Field(default_factory=dict, repr=False)

    def but(self: D, **fields: object) -> D:
        return self.model_copy(update=fields)

    def index_keys(self) -> Iterator[Key]:
        """By which `Snapshot.having` finds it."""
        yield from ()

    def stored(self) -> StoredDocument:
        return StoredDocument(self.KIND, self.id, self.revision, self.model_dump_json())


class Token(BaseModel):
    """An administrator's key to the API."""

    model_config = ConfigDict(frozen=True)

    digest: str  # of the secret, which is not kept
    label: str = ""
    read_only: bool = False
    made: float = Field(default_factory=time.time)

    @property
    def id(self) -> str:
        return self.digest[:8]


class Person(Document):
    KIND = "person"

    name: str  # a label, never a key
    role: Role = "member"
    card: str = ""  # facility:number
    schedule: str = ""  # empty for always
    expires: date | None = None  # the last day on which they may enter
    suspended: bool = False
    external_id: str = ""  # as in a staff list
    password: str = Field(default="", repr=False)  # a hash, for the console
    groups: tuple[str, ...] = ()  # ids. One that has been removed stays here, and admits no one.
    starts: datetime | None = None  # on the wall clock
    expires_at: TimeOfDay | None = None  # when the last day ends, if before midnight
    without_veins: bool = False  # enters by card and PIN
    had_card: bool = False  # so that an old list cannot give back one that was taken away
    pin: str = Field(default="", repr=False)  # a hash
    tokens: tuple[Token, ...] = Field(default=(), repr=False)
    consent_on: date | None = None
    consent_to: str = ""

    @property
    def admin(self) -> bool:
        return self.role == "administrator"

    @property
    def limited(self) -> bool:
        return bool(self.suspended or self.schedule or self.groups or self.starts or self.expires)

    def started(self, local: datetime) -> bool:
        return not self.starts or _has_come(self.starts, local)

    def expired(self, local: datetime) -> bool:
        if self.expires_at and local.date() == self.expires:
            return _has_come(datetime.combine(local, self.expires_at), local)
        return local.date() > (self.expires or date.max)

    def may_administer(self, local: datetime | None) -> bool:
        """Schedules and groups are for the door, and do not limit the console or the API."""
        current = (
            self.started(local) and not self.expired(local) if local else not (self.expires or self.starts)
        )
        return self.admin and not self.suspended and current

    def may_log_in(self, local: datetime | None) -> bool:
        return bool(self.password) and self.may_administer(local)

    def index_keys(self) -> Iterator[Key]:
        yield "name", names.key(self.name)
        if self.admin:
            yield "role", self.role
        if self.card:
            yield "card", self.card
        if self.external_id:
            yield "external id", names.key(self.external_id)
        for token in self.tokens:
            yield "token", token.digest


class Group(Document):
    KIND = "group"

    name: str
    schedule: str = ""  # empty for always
    doors: tuple[str, ...] = ()  # names, which outlast a terminal that is replaced. Empty for every door.

    def includes(self, door: str) -> bool:
        return not self.doors or names.key(door) in map(names.key, self.doors)

    def index_keys(self) -> Iterator[Key]:
        yield "group", names.key(self.name)


class Holiday(Document):
    KIND = "holiday"

    day: date
    name: str = ""

    def index_keys(self) -> Iterator[Key]:
        yield "holiday", str(self.day)


class Credential(Document):
    KIND = "credential"

    person: str
    kind: Literal["finger", "hand", "card", "pin"]
    number: int = 1  # 2 is the one called "ada (2)"
    label: str = ""
    duress: bool = False
    # How its captures were taken. Equal sensors are one object, to save memory.
    sensor: Annotated[Sensor, AfterValidator(cache(lambda sensor: sensor))] | None = None
    frames: str = Field(default="", repr=False)  # their digest, under which a site seals them
    # Shared by credentials that are one finger, as an old store can hold. None until they have been sought.
    same_as: str | None = ""

    def index_keys(self) -> Iterator[Key]:
        yield "owner", self.person
        if self.same_as:
            yield "same as", self.same_as


class Tombstone(Document):
    """It takes the place and the id of whatever was removed, so that no restore brings that back unasked."""

    KIND = "tombstone"

    at: float = Field(default_factory=time.time)
    name: str = ""  # of someone who went without being erased, for as long as records speak of them

    def index_keys(self) -> Iterator[Key]:
        if self.name:
            yield "former name", names.key(self.name)


class Door(Document):
    KIND = "door"

    name: str
    open_hours: str = ""  # in which it stays unlocked. Empty for never.
    open_unattended: bool = False  # even before anyone has come in that day
    role: str = ""  # in the site's database, while it is one of a site's doors
    public_key: str = ""  # to which a new key of the site is handed over
    former_roles: tuple[str, ...] = ()
    revoked: bool = False


class Lockdown(Document):
    """A directory has at most one, which is turned on and off."""

    KIND = "lockdown"

    id: str = "lockdown"
    on: bool
    at: float = Field(default_factory=time.time)


KINDS: dict[str, type[Document]] = {
    kind.KIND: kind for kind in (Person, Group, Holiday, Credential, Tombstone, Door, Lockdown)
}


def _has_come(on_the_wall: datetime, local: datetime) -> bool:
    """In an hour that comes twice, the first time counts."""
    if local.replace(tzinfo=None) >= on_the_wall:
        return True
    same_day = on_the_wall.date() == local.date()
    return same_day and on_the_wall.replace(tzinfo=local.tzinfo).timestamp() <= local.timestamp()


def digest_of(frames: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(frame).digest() for frame in frames)).hexdigest()


def parse(stored: StoredDocument) -> Document:
    try:
        document = KINDS[stored.kind].model_validate_json(stored.body)
    except (KeyError, ValueError):
        raise StoreError(f"The {stored.kind} {stored.id} is damaged, or a later release wrote it.") from None
    # A set of its own, of the fields that were given, would be a third of a document's memory.
    object.__setattr__(document, "__pydantic_fields_set__", _shared(frozenset(document.model_fields_set)))
    return document


@cache
def _shared(fields: frozenset[str]) -> set[str]:
    return set(fields)
