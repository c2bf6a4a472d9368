"""The state folder: made on first use, and brought to the present format when it is opened."""

from contextlib import suppress
from pathlib import Path

from edge_vein.errors import StoreError, cause_of
from edge_vein.storage.cipher import Cipher
from edge_vein.storage.files import (
    KEY_FILE,
    LOCK_FILE,
    RECORDS_FILE,
    STORE_FILE,
    hand_over,
    locked,
    written_whole,
)
from edge_vein.storage.migrations import migrate
from edge_vein.storage.setup import Setup
from edge_vein.storage.staging import settle
from edge_vein.storage.store import Store, new_id

_RESERVE_FILE = "store.reserve"
_RESERVE_BYTES = 2**19  # enough for the journal of a suspension, or of most erasures


def open_store(state: Path, key_file: Path | None = None, new: Setup | None = None) -> Store:
    """Only with `new` may it make one: a mistyped folder must not look like a door with no one enrolled."""
    key_file = key_file or state / KEY_FILE
    try:
        settle(state)
        if not (state / STORE_FILE).exists():
            _create(state, key_file, new)
        cipher = Cipher.load(key_file)
        migrate(state, cipher)
        return Store(state / STORE_FILE, cipher)
    except (OSError, ValueError) as error:
        raise StoreError(f"Cannot use the state folder {state}: {cause_of(error)}") from None


def has_been_used(state: Path, key_file: Path) -> bool:
    """Whether it has a store, or shows that it had one. A draft is of a first store that was cut off."""
    if (state / STORE_FILE).exists() or (state / RECORDS_FILE).exists():
        return True
    traces = (state / KEY_FILE).exists() or (state / LOCK_FILE).exists()
    return traces and key_file.exists() and not (state / f"{STORE_FILE}.draft").exists()


def discard_store(state: Path) -> None:
    """One that was just made, and never used."""
    for name in (STORE_FILE, KEY_FILE, _RESERVE_FILE):
        (state / name).unlink(missing_ok=True)


def keep_reserve(state: Path) -> None:
    """Sets room aside, so that someone can be kept out when the disk is full."""
    reserve = state / _RESERVE_FILE
    with suppress(OSError):
        if not reserve.exists() or reserve.stat().st_size < _RESERVE_BYTES:
            reserve.touch(0o600)
            hand_over(state, reserve)
            reserve.write_bytes(bytes(_RESERVE_BYTES))


def release_reserve(state: Path) -> None:
    with suppress(OSError):
        (state / _RESERVE_FILE).unlink()


def _create(state: Path, key_file: Path, setup: Setup | None) -> None:
    if setup:
        state.mkdir(0o700, parents=True, exist_ok=True)
    elif not has_been_used(state, key_file):
        raise StoreError(f"There is no store in {state}. Check the path, or enrol someone first.")
    with locked(state):
        if (state / STORE_FILE).exists():  # another process got here first
            return
        if not setup or has_been_used(state, key_file):
            raise StoreError(
                f"There is no store in {state}, though there has been one. Put {STORE_FILE} back, or restore "
                "a backup. To start again with no one, empty the folder."
            )
        cipher = Cipher.load(key_file) if key_file.exists() else Cipher()
        with written_whole(state / STORE_FILE) as draft:
            Store.create(draft, cipher, setup, new_id())
            if not key_file.exists():
                cipher.save(key_file)
                hand_over(state, key_file)
            hand_over(state, draft)
    keep_reserve(state)
