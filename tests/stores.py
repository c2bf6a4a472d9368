"""A store's file, changed behind the product's back, and the files that earlier releases wrote."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

FORMATS = Path(__file__).parent / "formats"
COPY_A_CREDENTIAL = """UPDATE documents
SET sealed = (SELECT max(sealed) FROM documents WHERE kind = 'credential') WHERE kind = 'credential'"""


def sql(state, statement):
    with closing(sqlite3.connect(state / "store.sqlite")) as db, db:
        return db.execute(statement).fetchall()


def old_store(state, kept="store-3-clashes"):
    shutil.copytree(FORMATS / kept, state)
    (state / "store.key").chmod(0o600)
    return state
