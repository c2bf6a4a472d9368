"""An open store and its snapshot, for threads to share. Every change goes through `changing`."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Protocol

from edge_vein.capture.sensor import Sensor
from edge_vein.directory.change import Change
from edge_vein.directory.documents import Credential, Document, Tombstone, parse
from edge_vein.directory.snapshot import Snapshot
from edge_vein.errors import StoreBusy, StoreError, VeinError, WrongSetup
from edge_vein.storage.files import STORE_FILE
from edge_vein.storage.setup import Setup, bundle_of, load_model, same_model
from edge_vein.storage.state import keep_reserve, open_store, release_reserve
from edge_vein.storage.store import MEMBERSHIP, Capture, Store, new_id

if TYPE_CHECKING:  # imported on demand, since managing people needs none of their libraries
    from edge_vein.directory.matcher import Matcher
    from edge_vein.inference.backends import Backend
    from edge_vein.recognition.pipeline import BundlePipeline

ENTERED = "materials of entries"  # a door-local value

_COMPARED_AT_LOAD = 200  # the daemon does the rest while the door works


class Site(Protocol):
    """What a directory needs of the site that it is in."""

    notices: dict[str, str]

    def catch_up(self) -> None: ...

    def time(self) -> float:
        """By the database's clock. Raises if it is out of reach."""

    def share(self, change: Change) -> None:
        """Raises unless the change may take effect here."""


class Directory:
    @classmethod
    def open(
        cls,
        state: Path,
        key_file: Path | None = None,
        sensor: Sensor | None = None,
        model: str | PathLike[str] | None = None,
        *,
        create: bool = False,
        backend: "Backend" = "onnxruntime",
    ) -> "Directory":
        """The store takes the sensor and the model that are named, for as long as no one is enrolled."""
        try:
            files = None if model is None else load_model(model)
        except ValueError as error:
            raise VeinError(f"{model} is not a bundle: {error}.") from None
        if files and (sensor or not (state / STORE_FILE).exists()):  # before a new store keeps it
            bundle_of(files).check_reads(sensor or Sensor())
        with ExitStack() as on_failure:
            store = open_store(state, key_file, Setup(sensor or Sensor(), files or {}) if create else None)
            on_failure.callback(store.close)
            directory, kept = cls(store, backend), store.setup
            if sensor not in (None, kept.sensor) or not (files is None or same_model(files, kept.model)):
                directory._adopt(
                    replace(kept, sensor=sensor or kept.sensor, model=kept.model if files is None else files)
                )
            on_failure.pop_all()
        return directory

    def __init__(self, store: Store, backend: "Backend" = "onnxruntime") -> None:
        self.lock, self.store = threading.RLock(), store  # use the store only under the lock
        self.unsaved: dict[str, Document] = {}  # restrictions that are in force, though the disk refused them
        self.site: Site | None = None
        self._backend = backend
        self._matcher: Matcher | None = None
        self._change: Change | None = None
        self._fault: StoreError | None = None  # it stands until the store has been read again
        with store.transaction():
            self.snapshot = self._read()  # as of the last call below, so reading it never waits

    @property
    def sensor(self) -> Sensor:
        return self.store.setup.sensor

    @property
    def matcher(self) -> "Matcher":
        """Loaded on first use. From then on it follows the snapshot, and reading it never waits."""
        if self._matcher is None:
            with self.lock:
                return self._matcher or self._load_matcher()
        return self._matcher

    def close(self) -> None:
        with self.lock:
            if self._matcher:
                self._matcher.pipeline.close()
            self.store.close()

    def current(self) -> Snapshot:
        with self.lock, self.store.transaction():
            return self._refreshed()

    def current_with_matcher(self) -> "tuple[Snapshot, Matcher]":
        with self.lock:
            self.current()
            matcher = self.matcher
            return self.snapshot, matcher

    def refresh(self) -> None:
        """Takes in other processes' changes, unless one is still being made. Never waits."""
        if self.lock.acquire(blocking=False):
            try:
                with self.store.transaction(patient=False):
                    self._refreshed()
                self._fault = None
            except StoreBusy:
                pass
            except StoreError as error:
                self._fault = error
            finally:
                self.lock.release()
        if fault := self._fault:
            raise copy(fault)

    @contextmanager
    def changing(self) -> Iterator[Change]:
        """It takes effect once the store has committed it. One that is begun inside another joins it."""
        with self.lock:
            if self._change:
                yield self._change
                return
            checked = None
            try:
                with self.store.transaction(writing=True):
                    self._change = change = Change(self._refreshed(), self.store.door)
                    yield change
                    change.check()
                    checked = change
                    matcher = self._write(change)
                    if self.site:
                        self.site.share(change)
            except StoreError:
                self._change = None
                if not (checked and self._restrict_anyway(checked)):
                    raise
            else:
                self._matcher, self.snapshot, self.unsaved = matcher, change.after, {}
            finally:
                self._change = None
            keep_reserve(self.store.path.parent)

    def catch_up(self) -> None:
        if self.site:
            self.site.catch_up()

    def notice_site(self) -> None:
        """Whoever opens a door's store, its changes must reach its site. Other doors load none of that."""
        with self.lock, self.store.transaction():
            if not self.site and self.store.local(MEMBERSHIP):
                self.site = resolve_name("edge_vein.site.member:Member")(self)

    def awaiting_frames(self) -> list[Credential]:
        """Those that another door enrolled, and whose frames have not come yet."""
        if not self.site:
            return []
        with self.lock, self.store.transaction():
            snapshot, captured = self._refreshed(), self.store.captured()
        return [each for id, each in snapshot.credentials.items() if id not in captured and each.frames]

    def save_unsaved(self) -> None:
        if self.unsaved:
            release_reserve(self.store.path.parent)
            with self.changing():
                pass

    def uncompared(self) -> list[str]:
        """The fingers from an old store or backup whose doubles have yet to be sought."""
        ids = [id for id, credential in self.snapshot.credentials.items() if credential.same_as is None]
        return [id for id in ids if id in self.matcher.gallery.block_of]

    def seek_clashes(self, credentials: list[str]) -> None:
        """Of those that are uncompared. It holds no lock while it searches."""
        if doubles := credentials and self.matcher.doubles(credentials):
            with self.changing() as change:
                for id, others in doubles.items():
                    change.mark_as_one_finger([id, *others])

    def pipeline_for(self, setup: Setup) -> "BundlePipeline":
        from edge_vein.recognition.pipeline import BundlePipeline

        try:
            bundle = bundle_of(setup.model)
        except VeinError as error:
            raise WrongSetup(
                f"{self.store.path}: {error} To keep everyone, run: edge-vein model --shipped"
            ) from None
        bundle.check_reads(setup.sensor)
        pipeline = BundlePipeline(setup.sensor, bundle, self._backend, self.store.path.parent / "engines")
        with self.lock, self.store.transaction():
            pipeline.liveness.restore(self.store.local(ENTERED))
        pipeline.stamp += f" {self.store.sensor_since}"
        return pipeline

    def switch_model(self, setup: Setup, matcher: "Matcher") -> None:
        """One transaction. `matcher` is the new model's, and may lack the latest changes."""
        with self.lock:
            with self.store.transaction(writing=True):
                matcher = matcher.following(self._refreshed(), self.store)
                self.store.set_setup(setup)
                matcher.save(self.store)
            old, self._matcher = self._matcher, matcher
            with self.store.transaction():
                self.store.read_setup()
        if old:
            old.pipeline.close()

    def _adopt(self, setup: Setup) -> None:
        store, kept = self.store, self.store.setup
        with store.transaction(writing=True):
            if self._refreshed().finger_count() and (not self.site or store.captured(store.door)):
                same = kept.sensor == setup.sensor
                made_for = "another bundle" if same else f"a sensor with {kept.sensor}, not {setup.sensor}"
                raise WrongSetup(
                    f"{store.path.parent} was made for {made_for}. "
                    "Leave that setting out, or use a new state folder."
                )
            bundle_of(setup.model).check_reads(setup.sensor)
            store.set_setup(setup)
            store.read_setup()

    def _load_matcher(self) -> "Matcher":
        from edge_vein.directory.matcher import Matcher

        with ExitStack() as on_failure:
            pipeline = self.pipeline_for(self.store.setup)
            on_failure.callback(pipeline.close)
            matcher = Matcher(pipeline).following(self.snapshot, self.store)
            with self.store.transaction():
                cached = matcher.is_cached(self.store)
            on_failure.pop_all()
        self._matcher = matcher
        with suppress(StoreError):  # a full or read-only disk must keep no one out
            if not cached:
                with self.changing():
                    pass
            self.seek_clashes(self.uncompared()[:_COMPARED_AT_LOAD])
        return self._matcher

    def _read(self) -> Snapshot:
        snapshot = Snapshot(map(parse, self.store.documents()))
        for credential in snapshot.credentials.values():
            if credential.person not in snapshot.people:
                raise self.store.lost(f"the person {credential.person}")
        self.unsaved = {
            id: kept for id, kept in self.unsaved.items() if not isinstance(snapshot.get(id), Tombstone)
        }
        for document in self.unsaved.values():
            snapshot.put(document)
        self._matcher = self._matcher and self._matcher.following(snapshot, self.store)
        self.notice_site()
        self.store.mark_seen()
        return snapshot

    def _refreshed(self) -> Snapshot:
        if self.store.changed_elsewhere():
            self.snapshot = self._read()
        return self.snapshot

    def _write(self, change: Change) -> "Matcher | None":
        store, documents, now = self.store, self.unsaved | change.documents, time.time()
        store.put_documents(document.stored() for document in documents.values())
        for id in (removed := [id for id, each in documents.items() if isinstance(each, Tombstone)]):
            store.erase_veins(id)
        for id, captures in change.captures.items():
            store.put_captures(Capture(new_id(), id, store.door, now, capture.frame) for capture in captures)
        made = {id: [capture.reference for capture in captures] for id, captures in change.captures.items()}
        matcher = self._matcher
        if matcher and (self.unsaved or not change.leaves_veins_alone()):
            matcher = matcher.following(change.after, store, made, documents)
        if not self.unsaved:  # or room may be short, and these can wait for a later change
            if removed:
                store.scrub()
            if matcher and matcher is not self._matcher:
                matcher.save(store)
        return matcher

    def _restrict_anyway(self, change: Change) -> bool:
        """Keeping someone out must not wait for the disk. Returns whether all of the change is now saved."""
        if not (restrictions := change.restrictions()):
            return False
        whole = all(isinstance(d, Tombstone) or id in restrictions for id, d in change.documents.items())
        held, snapshot = change.documents if whole else restrictions, change.before.copy()
        for document in held.values():
            snapshot.put(document)
        self.snapshot, self.unsaved = snapshot, self.unsaved | held
        with suppress(StoreError):
            self.save_unsaved()
        return whole and not self.unsaved
