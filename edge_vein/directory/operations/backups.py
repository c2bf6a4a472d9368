"""Makes and restores backups. One never holds the device's key."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from edge_vein.directory.controller import Actor, Controller
from edge_vein.directory.directory import Directory
from edge_vein.directory.documents import Door, parse
from edge_vein.directory.restore_plan import Comparison, Plan
from edge_vein.directory.snapshot import Snapshot
from edge_vein.errors import StoreBusy, StoreError, VeinError
from edge_vein.records.record import Kind
from edge_vein.storage import staging
from edge_vein.storage.archive import Entry, damaged, read_archive, sealed_archive
from edge_vein.storage.cipher import Cipher
from edge_vein.storage.contents import About, contents_of, outline, unpack_into, well_formed
from edge_vein.storage.files import RECORDS_FILE, STORE_FILE, hand_over
from edge_vein.storage.migrations import current_entries, readable_records
from edge_vein.storage.record_file import RecordFile
from edge_vein.storage.setup import Setup, bundle_of
from edge_vein.storage.store import Store, new_id

log = logging.getLogger("edge-vein")


def backup(actor: Actor, passphrase: str) -> Iterator[bytes]:
    """Changes to the store wait while this is being read."""
    controller, recorder = actor.controller, actor.controller.recorder
    actor.directory.current()  # a damaged store must not take the place of a good backup
    if awaited := actor.directory.awaiting_frames():
        first = controller.snapshot.name(awaited[0].id)
        raise VeinError(
            f"This door lacks the frames of {len(awaited):,} enrolments, such as {first}, so its backup "
            "would not be whole. Let its daemon take them in, or make the backup at another door."
        )
    recorder.write_if_able()
    with ExitStack() as opened:
        store = opened.enter_context(
            closing(Store(controller.state / STORE_FILE, actor.directory.store.cipher))
        )
        records = opened.enter_context(recorder.reading()).as_written() if recorder.has_file else ()
        yield from sealed_archive(opened.enter_context(closing(contents_of(store, records))), passphrase)
    actor.record(Kind.BACKUP)


def verify(file: IO[bytes], passphrase: str) -> None:
    """Raises unless every entry opens, up to the last."""
    outline(_entries(file, passphrase))


def preview(actor: Actor, file: IO[bytes], passphrase: str) -> Plan:
    """Reads the whole backup, and changes nothing."""
    setup, about, documents = outline(_entries(file, passphrase))
    with well_formed():
        restored = Snapshot(map(parse, documents))
    actor.controller.check_setup(_runnable(setup))
    return _compare(actor.controller, restored, about)[0]


def restore(actor: Actor, file: IO[bytes], passphrase: str, replace: bool = False) -> Plan:
    """Unless told to replace what is here, it refuses to lose or undo anything."""
    controller, entries = actor.controller, _entries(file, passphrase)  # a wrong passphrase makes no folder
    state, key_file, new = controller.state, controller.key_file, not controller.state.exists()
    with suppress(StoreError):
        actor.directory.current()  # before the folder is locked, since opening it may migrate it
    cipher = Cipher.load(key_file) if key_file.exists() else Cipher()
    state.mkdir(0o700, parents=True, exist_ok=True)
    try:
        with staging.staging_in(state) as folder:
            about = unpack_into(
                folder, cipher, controller.opened.store.door if controller.opened else new_id(), entries
            )
            with closing(Directory(Store(folder / STORE_FILE, cipher))) as restored:
                _check(_compare(controller, restored.snapshot, about)[0], replace)
                _encode(controller, restored)
                plan = _commit(controller, restored, about, replace)
    finally:
        if new:
            with suppress(OSError):  # it is empty only after a failure
                state.rmdir()
    actor.record(Kind.RESTORE, detail=f"the backup of {plan.made}")
    return plan


def _entries(file: IO[bytes], passphrase: str) -> Iterator[Entry]:
    with well_formed():
        return current_entries(read_archive(file, passphrase))


def _compare(controller: Controller, restored: Snapshot, about: About) -> tuple[Plan, Comparison]:
    if any(credential.person not in restored.people for credential in restored.credentials.values()):
        raise damaged()
    with well_formed():
        made, door = controller.clock.local(about.made), restored.every(Door).get(about.door)
        plan = Plan(
            f"{made:%Y-%m-%d %H:%M %Z}", door.name if door else "an unknown door", restored.finger_count()
        )
    try:
        controller.directory.current()
    except StoreBusy:
        raise
    except StoreError as error:
        if (controller.state / STORE_FILE).exists():
            plan.objections.append(f"The store that is here cannot be read. {error}")
    if controller.opened and controller.opened.site:
        raise VeinError(
            "This door is in a site, which a restore here would undo for every door. Nothing was changed. "
            "Restore into an empty state folder, and then use `site join` or `site create` there."
        )
    comparison = Comparison(controller.snapshot, restored)
    comparison.fill_in(plan, about.knows_ids, controller.clock.now())
    return plan, comparison


def _check(plan: Plan, replace: bool) -> None:
    if plan.objections and not replace:
        raise VeinError(
            f"{' '.join(plan.objections)} Nothing was changed. To restore anyway, choose replace (--replace)."
        )


def _runnable(setup: Setup) -> Setup:
    """An old backup must stay of use after a release has stopped running its bundle."""
    try:
        bundle_of(setup.model)
    except (VeinError, KeyError):
        return replace(setup, model={}, previous=setup.model)
    return setup


def _encode(controller: Controller, restored: Directory) -> None:
    """Now, so that the door never waits for it."""
    store = restored.store
    if (setup := _runnable(store.setup)) is not store.setup:
        log.warning(
            "This release cannot run the backup's model, so everyone is encoded with the shipped one."
        )
        with store.transaction(writing=True):
            store.set_setup(setup)
            store.read_setup()
    controller.check_setup(setup)
    for id in restored.matcher.unusable:
        log.warning("No frame of %s is usable. Enrol it again.", restored.snapshot.name(id))


def _commit(controller: Controller, restored: Directory, about: About, replace: bool) -> Plan:
    """The door goes on with the old directory until the new one is ready, and then takes that whole."""
    state, old, store = controller.state, controller.opened, restored.store
    with controller.lock, controller.recorder.lock, old.lock if old else nullcontext():
        with old.store.frozen() if old else nullcontext():
            plan, comparison = _compare(controller, restored.snapshot, about)
            _check(plan, replace)
            with store.transaction(writing=True):
                store.put_documents(document.stored() for document in comparison.carried_over())
                if old:
                    with suppress(StoreError), old.store.transaction():
                        store.copy_local(old.store)
            controller.recorder.write_if_able()
            _keep_own_records(
                state / RECORDS_FILE, store.path.with_name(RECORDS_FILE), restored.snapshot, comparison
            )
            if not controller.key_file.exists():
                store.cipher.save(controller.key_file)
                hand_over(state, controller.key_file)
            staging.commit(state)
        controller.opened = controller.open_directory()
        if old:
            old.close()
    return plan


def _keep_own_records(own: Path, staged: Path, restored: Snapshot, comparison: Comparison) -> None:
    """Neither yesterday's backup nor another door's may wipe out what happened here."""
    if not own.exists():
        return
    if not staged.exists():
        RecordFile.create(staged)
    moved: dict[str | None, str] = {old: new for old, new in comparison.same.items() if old != new}
    batches = readable_records(
        own, lambda name: next((p.id for p in restored.people_called(name)), "unknown")
    )
    with closing(RecordFile(staged)) as file:
        file.add(
            (
                row._replace(person=moved.get(row.person, row.person), actor=moved.get(row.actor, row.actor))
                for row in rows
            )
            if moved
            else rows
            for rows in batches
        )
