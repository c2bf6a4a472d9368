"""What a door has learnt about its own sensor."""

import time
from contextlib import closing, suppress

from edge_vein.directory.controller import Actor
from edge_vein.directory.directory import ENTERED, Directory
from edge_vein.directory.matcher import Matcher
from edge_vein.errors import StoreError
from edge_vein.records.record import Kind
from edge_vein.storage.store import Store


def relearn(actor: Actor) -> None:
    """After a change of camera. Earlier captures still say who someone is, but not how skin looks."""
    with actor.controller.lock:
        directory = actor.directory
        store = directory.store
        with directory.lock, store.transaction(writing=True):
            store.set_local("sensor since", str(time.time()).encode())
            store.set_local(ENTERED, b"")
            store.read_setup()
        pipeline = directory.pipeline_for(store.setup)
        # On a connection of its own, so that the door works meanwhile.
        with closing(Store(store.path, store.cipher)) as other:
            matcher = Matcher(pipeline).following(directory.current(), other)
        directory.switch_model(store.setup, matcher)
    actor.record(Kind.RELEARNT)


def save_entries(directory: Directory) -> None:
    """They stop changing once a few dozen people have come in. A full disk only delays it."""
    saved = directory.matcher.pipeline.liveness.saved(directory.snapshot.credentials)
    with directory.lock, suppress(StoreError):
        with directory.store.transaction():
            changed = saved != (directory.store.local(ENTERED) or b"{}")
        if changed:
            with directory.store.transaction(writing=True):
                directory.store.set_local(ENTERED, saved)
