"""Replaces the store and the records together, as a restore or a migration must."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edge_vein.storage.files import RECORDS_FILE, STORE_FILE, hand_over, locked, move_whole

_STAGING = "restoring"


@contextmanager
def staging_in(state: Path) -> Iterator[Path]:
    """Yields an empty folder. What is built in it is discarded, unless `commit` is called."""
    with locked(state):
        _finish(state)
        try:
            (state / _STAGING).mkdir(0o700)
            hand_over(state, state / _STAGING)
            yield state / _STAGING
        finally:
            _finish(state)


def commit(state: Path) -> None:
    hand_over(state, *(state / _STAGING).iterdir())
    _move_in(state, STORE_FILE)
    _finish(state)


def settle(state: Path) -> None:
    """Completes or discards a replacement that was cut off."""
    if (state / _STAGING).exists():
        # It may be under way, or the disk read-only. The store is whole in both cases.
        with suppress(OSError), locked(state, wait=False):
            _finish(state)


def _finish(state: Path) -> None:
    """It has happened once the store has left the staging folder. The records must then follow."""
    staging = state / _STAGING
    if (staging / STORE_FILE).exists():
        (staging / RECORDS_FILE).unlink(missing_ok=True)  # first, or a kill here would look like success
    elif (staging / RECORDS_FILE).exists():
        _move_in(state, RECORDS_FILE)
    if staging.exists():
        shutil.rmtree(staging)


def _move_in(state: Path, name: str) -> None:
    (state / f"{name}-journal").unlink(missing_ok=True)  # SQLite would apply the old file's to the new file
    move_whole(state / _STAGING / name, state / name)
