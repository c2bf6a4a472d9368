"""Operations on the door as a whole."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from datetime import date, timedelta
from typing import IO

from edge_vein.errors import VeinError
from edge_vein.inference.bundle import Bundle
from edge_vein.office.backup import staged, write_backup
from edge_vein.office.desk import Desk
from edge_vein.office.logbook import Filter, Place, Row, as_record
from edge_vein.office.record import Kind, Record
from edge_vein.office.requests import RemoteUnlock
from edge_vein.office.site import check_calibration
from edge_vein.office.status import Status
from edge_vein.people import names, spreadsheet
from edge_vein.people.details import read_date
from edge_vein.storage.reencode import Reencoding
from edge_vein.storage.state import check_exists, existing_store

_LAST_DAY = date(9999, 1, 1)  # the day after the very last cannot be reckoned


class SiteDesk(Desk):
    def status(self) -> Status:
        site, recognizer = self.site, self.site.recognizer
        roll, now, faults = recognizer.register.roll, site.clock.now(), site.faults
        if cause := site.clock.fault():
            faults["clock"] = cause
        return Status(
            site.running,
            f"{now:%Y-%m-%d %H:%M %Z}" if now else "unknown",
            {None: "unknown", True: "open", False: "closed"}[site.door_open],
            len(roll.people),
            len(roll.places),
            recognizer.manifest.method,
            faults,
        )

    def unlock(self) -> None:
        self.site.requests.put(RemoteUnlock(self.by, self.via))

    def records(
        self, search: dict[str, str], size: int, after: Place | None = None
    ) -> tuple[list[Record], Place | None]:
        """`search` may have person, kind, since and until. Newest first, and where the next page starts."""
        wanted = self._filter(search)
        if not self.site.clerk.has_logbook:
            check_exists(self.site.state)
        self._write_records()
        with self.site.clerk.reading() as logbook:
            rows, place = logbook.page(wanted, size, after)
        return [as_record(row) for row in rows], place

    def records_csv(self, search: dict[str, str]) -> Iterator[bytes]:
        wanted = self._filter(search)
        self.records(search, 1)  # any error comes now, not halfway through a download
        self.record(Kind.EXPORT, detail="records")

        def batches() -> Iterator[Iterator[list[str]]]:
            with self.site.clerk.reading() as logbook:
                yield from (map(self._cells, rows) for rows in logbook.newest_first(wanted))

        return spreadsheet.write_rows(["time", "event", "person", "detail", "by", "via"], batches())

    def export_records(self, search: dict[str, str], file: IO[bytes]) -> None:
        file.writelines(self.records_csv(search))

    def backup(self, file: IO[bytes], passphrase: str) -> int:
        """Returns how many fingers it holds."""
        clerk = self.site.clerk
        self._write_records()
        with ExitStack() as opened:
            store = opened.enter_context(closing(existing_store(self.site.state, self.site.key_file)))
            logged = opened.enter_context(clerk.reading()).as_written() if clerk.has_logbook else ()
            fingers = write_backup(store, logged, file, passphrase)
        self.record(Kind.BACKUP)
        return fingers

    def restore(self, file: IO[bytes], passphrase: str, replace: bool = False) -> int:
        """Returns how many fingers it brought."""
        site = self.site
        with staged(site.state, site.key_file, file, passphrase) as restore:
            site.check_setup(restore.sensor, restore.bundle, restore.model_changed)
            with site.replacing_store(), site.clerk.lock:
                restore.commit(replace)
        self.record(Kind.RESTORE)
        return len(restore.identities)

    def change_model(self, bundle: Bundle | None, force: bool = False) -> int:
        """None means the one before. Returns how many fingers it encoded again."""
        with closing(existing_store(self.site.state, self.site.key_file)) as store:
            with store.transaction():
                bundle = bundle or store.previous_bundle()
            if bundle is None:
                raise VeinError("The model has never been changed, so there is nothing to undo.")
            if store.holds(bundle):  # doing it anyway would lose the way back
                raise VeinError("That is already the model.")
            if not force:
                check_calibration(bundle.manifest.calibration_for(store.sensor.modality))
            self.site.check_setup(store.sensor, bundle, model_changed=True)
            reencoding = Reencoding(store, bundle)
            reencoding.prepare()
            with self.site.replacing_store():
                fingers = reencoding.commit()
        self.record(Kind.MODEL, detail=bundle.manifest.method)
        return fingers

    def _write_records(self) -> None:
        with suppress(VeinError, OSError):  # a full disk must not hide the records that are there
            self.site.clerk.write()

    def _filter(self, search: dict[str, str]) -> Filter:
        since, until = (read_date(search.get(key, "").strip()) for key in ("since", "until"))
        kind, start_of = search.get("kind", "").strip().casefold(), self.site.clock.start_of
        if kind and kind not in list(Kind):
            raise VeinError(f"{kind!r} is not a kind of event. They are: {', '.join(Kind)}.")
        return Filter(
            names.canonical(search.get("person", "")),
            Kind(kind) if kind else None,
            start_of(min(since, _LAST_DAY)) if since else Filter.since,
            start_of(min(until, _LAST_DAY) + timedelta(1)) if until else Filter.until,
        )

    def _cells(self, row: Row) -> list[str]:
        at, kind, person, detail, by, via = row
        return [
            self.site.clock.local(at).isoformat(" ", "seconds"),
            kind,
            person or "",
            detail,
            by or "",
            via,
        ]
