"""What each door tells the others about itself."""

from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import BaseModel, ValidationError

from edge_vein.directory.snapshot import Snapshot
from edge_vein.site import ledger
from edge_vein.site.database import Database
from edge_vein.site.doors import active_doors
from edge_vein.site.keys import KeyRing, unsealed
from edge_vein.site.ledger import Position

EVERY_SECONDS = 5
_SILENT_SECONDS = 3 * EVERY_SECONDS


class Report(BaseModel):
    position: Position = Position()
    version: str = ""
    running: bool = False
    modality: str = ""  # empty for a computer with no sensor
    door: str = "unknown"  # open or closed
    alarms: list[str] = []
    frames_awaited: int = 0  # credentials
    lacking: list[str] = []  # some of those, whose frames the database does not have
    flaw_at: str = ""  # the mark of the latest change, if the database could not be read up to it


@dataclass
class DoorState:
    name: str
    id: str
    this_door: bool
    state: str = "unknown"
    heard_s: float | None = None  # how long ago, by the database's clock
    behind: int | None = None  # changes
    frames_awaited: int = 0
    lag: str = ""  # those two in words
    version: str = ""
    modality: str = ""
    door: str = "unknown"
    alarms: list[str] = field(default_factory=list)
    revision: int = 0  # the latest change that it is known to have


def send(database: Database, ring: KeyRing, role: str, report: Report) -> None:
    database.rows(
        # The next one follows soon, so it need not wait for the disk.
        """INSERT INTO reports (heard, needs_help, sealed)
        SELECT now(), %s, %s FROM set_config('synchronous_commit', 'off', true) ON CONFLICT (role)
        DO UPDATE SET heard = excluded.heard, needs_help = excluded.needs_help, sealed = excluded.sealed""",
        bool(report.lacking or report.flaw_at),
        ring.cipher.seal(report.model_dump_json().encode(), "report", role),
    )


def calls_for_help(database: Database, ring: KeyRing) -> list[Report]:
    query = f"""SELECT role::text, sealed FROM reports
    WHERE needs_help AND role != session_user AND heard > now() - interval '{_SILENT_SECONDS} s'"""
    return [report for row in database.rows(query) if (report := _opened(ring, *row))]


def unheard(snapshot: Snapshot, this_door: str) -> list[DoorState]:
    return [DoorState(door.name, door.id, door.id == this_door) for door in active_doors(snapshot)]


def door_states(database: Database, ring: KeyRing, snapshot: Snapshot, this_door: str) -> list[DoorState]:
    query = """SELECT role::text, extract(epoch FROM now() - heard)::float8, sealed,
    role IN (SELECT usename FROM pg_stat_activity WHERE usename IS NOT NULL) FROM reports"""
    found = {
        role: (_opened(ring, role, sealed), ago, link) for role, ago, sealed, link in database.rows(query)
    }
    positions = [report.position for report, *_ in found.values() if report]
    query = "SELECT revision, mark FROM changes WHERE revision = ANY(%s::bigint[])"
    known = set(map(tuple, database.rows(query, [each.revision for each in positions])))
    latest, states = ledger.tip(database)[0], unheard(snapshot, this_door)
    for state, door in zip(states, active_doors(snapshot), strict=True):
        report, ago, linked = found.get(door.role, (None, None, False))
        if not report:
            state.state = "not heard from"
            continue
        in_touch = linked and ago < _SILENT_SECONDS
        state.state = "not running" if not report.running else "online" if in_touch else "offline"
        state.heard_s, state.behind = round(max(ago, 0), 1), latest.revision - report.position.revision
        if report.position in known:
            state.revision = report.position.revision
        else:  # the database has been written anew or put back since
            state.behind = max(state.behind or 0, 1)
        for name in ("frames_awaited", "version", "modality", "door", "alarms"):
            setattr(state, name, getattr(report, name))
        lacks = {"change": state.behind, "enrolment": state.frames_awaited}
        state.lag = " and ".join(f"{n:,} {what}{'s' * (n > 1)}" for what, n in lacks.items() if n)
    return states


def _opened(ring: KeyRing, role: str, sealed: bytes) -> Report | None:
    for cipher in reversed(ring.ciphers.values()):
        if plain := unsealed(cipher, sealed, "report", role):
            with suppress(ValidationError):
                report = Report.model_validate_json(plain)
                if cipher is not ring.cipher:  # a revoked door knows that key, so it confirms no change
                    report.position = Position(report.position.revision)
                return report
    return None
