"""How every SQLite file in the state folder is opened."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from edge_vein.errors import StoreBusy, StoreError

_PATIENCE_SECONDS = 15
# Not write-ahead logging: its log would keep a removed person's pages.
_PRAGMAS = "PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA; PRAGMA temp_store = MEMORY;"


class Database:
    """One thread may use it at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._explained():
            self.db = sqlite3.connect(
                path, timeout=_PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                self.db.executescript(_PRAGMAS)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def transaction(self, *, writing: bool = False, patient: bool = True) -> Iterator[None]:
        """One that is begun inside another joins it."""
        with self._explained():
            if self.db.in_transaction:
                yield
                return
            with self.db:
                self.db.execute(f"PRAGMA busy_timeout = {1000 * _PATIENCE_SECONDS * patient}")
                self.db.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                yield

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Keeps other writers out of a file that is to be replaced, unless it is too damaged to lock."""
        try:
            with self._explained():
                self.db.execute(f"PRAGMA busy_timeout = {1000 * _PATIENCE_SECONDS}")
                self.db.execute("BEGIN IMMEDIATE")
        except StoreBusy:
            raise
        except StoreError:
            pass
        try:
            yield
        finally:
            self.db.rollback()

    def format(self) -> int:
        with self.transaction():
            return int(self.db.execute("PRAGMA user_version").fetchone()[0])

    def check_format(self, wanted: int) -> None:
        if (found := self.format()) != wanted:
            cause = (
                "a later release wrote it. Upgrade Edge Vein" if found > wanted else "it is empty or damaged"
            )
            raise StoreError(f"{self.path} has format {found}, not {wanted}: {cause}.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            kind = StoreBusy if "database is locked" in str(error) else StoreError
            raise kind(f"{self.path}: {error}.") from None


def create_database(path: Path, schema: str, format_number: int) -> None:
    """In a draft or a staging folder, where it does not count until it is whole."""
    path.touch(0o600)
    with closing(Database(path)) as new, new._explained():
        new.db.executescript(
            f"PRAGMA journal_mode = OFF; BEGIN; {schema}; PRAGMA user_version = {format_number}; COMMIT"
        )
