"""One thing that happened. It holds no name, so an erasure or a new name needs no change to it."""

import secrets
import time
from dataclasses import dataclass, field
from enum import Enum

from edge_vein.storage.record_file import Row, record_id


class Kind(str, Enum):
    GRANTED = "granted"
    DENIED = "denied"
    TRY_AGAIN = "try again"
    AUTHORISED = "authorised"
    DURESS = "duress"
    SUSPECTED_FAKE = "suspected fake"
    EXIT = "exit button"
    REMOTE_UNLOCK = "remote unlock"
    COMMAND_REFUSED = "command refused"
    LOCKDOWN = "lockdown"
    LOCKDOWN_ENDED = "lockdown ended"
    REFUSALS = "repeated refusals"
    ACKNOWLEDGED = "alarm acknowledged"
    DOOR_OPENED = "door opened"
    DOOR_CLOSED = "door closed"
    HELD_OPEN = "door held open"
    FORCED = "door forced"
    CARD_LOST = "card not delivered"
    FAULT = "fault"
    RECOVERED = "recovered"
    STARTED = "started"
    ADDED = "person added"
    CHANGED = "person changed"
    ERASED = "person erased"
    ENROLLED = "finger enrolled"
    REMOVED = "finger removed"
    GROUP = "group changed"
    HOLIDAY = "holiday changed"
    TOKEN = "token changed"
    OPEN_HOURS = "open hours"
    PASSWORD = "password set"
    LOGIN = "login"
    LOGIN_REFUSED = "login refused"
    EXPORT = "export"
    BACKUP = "backup"
    RESTORE = "restore"
    MODEL = "model changed"
    SENSOR_LENT = "sensor lent"
    SENSOR_RETURNED = "sensor returned"
    RELEARNT = "sensor learnt afresh"
    CLOCK = "clock accepted"
    SITE = "site changed"
    SITE_DATABASE = "site database changed"

    def __str__(self) -> str:
        return str(self.value)


DECISIONS = (Kind.GRANTED, Kind.DENIED, Kind.TRY_AGAIN)
# The gravest is first.
ALARMS = (Kind.DURESS, Kind.FORCED, Kind.HELD_OPEN, Kind.SUSPECTED_FAKE, Kind.REFUSALS, Kind.SITE_DATABASE)


@dataclass(frozen=True)
class Record:
    kind: Kind
    person: str | None = None  # an id
    detail: str = ""
    actor: str | None = None  # the administrator's id
    via: str = ""  # console, command line, button or MQTT
    at: float = field(default_factory=time.time)
    seconds: float | None = None  # how long a decision took, for the metrics alone
    id: str = field(default_factory=lambda: record_id(time.time(), secrets.token_hex(6)))

    def row(self) -> Row:
        return Row(self.id, "", self.at, self.kind.value, self.person, self.detail, self.actor, self.via)
