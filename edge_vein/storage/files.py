"""The state folder's files, which are private, and survive a power cut whole or not at all."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

STORE_FILE = "store.sqlite"
KEY_FILE = "store.key"
RECORDS_FILE = "records.sqlite"
LOCK_FILE = "daemon.lock"


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yields an empty draft of mode 0600, which becomes `path` once it is on the disk."""
    draft = path.with_name(path.name + ".draft")
    draft.unlink(missing_ok=True)
    draft.touch(0o600, exist_ok=False)
    try:
        yield draft
        move_whole(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def move_whole(draft: Path, path: Path) -> None:
    sync(draft)
    draft.replace(path)
    sync(path.parent)


def hand_over(folder: Path, *paths: Path) -> None:
    """What root makes for a state folder must belong to that folder's owner, or the daemon cannot read it."""
    owner = folder.stat()
    for path in paths:
        with suppress(OSError):  # not root, or a file system without owners
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def sync(path: Path) -> None:
    with _opened(path) as handle:
        os.fsync(handle)


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    with _opened(path) as handle:
        fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    handle = os.open(path, os.O_RDONLY)
    try:
        yield handle
    finally:
        os.close(handle)
