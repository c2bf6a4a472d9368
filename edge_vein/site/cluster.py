"""A throw-away PostgreSQL on loopback, for the demonstration, the tests and the benchmarks."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from edge_vein.errors import VeinError

_SERVER_USER = "nobody"  # PostgreSQL refuses to run as root


class Cluster:
    """Its sites belong to a user who is no superuser, and every login over TCP needs a password."""

    def __init__(self, folder: Path, fsync: bool) -> None:
        self._fsync = fsync
        self.folder, self.password, self._numbers = folder, secrets.token_hex(8), count(1)
        installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        if not (initdb := shutil.which("initdb") or (installed and installed[-1])):
            raise VeinError("This needs PostgreSQL's server. Run: sudo apt install postgresql")
        self.programs = Path(initdb).resolve().parent
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]

    def run(self, program: str, *arguments: str, given: bytes = b"") -> bytes:
        """One of PostgreSQL's own programs, as its superuser."""
        done = subprocess.run(
            [self.programs / program, *arguments],
            input=given,
            capture_output=True,
            cwd=self.folder,
            user=None if os.geteuid() else _SERVER_USER,
            env={
                "PGDATA": "data",
                "PGHOST": str(self.folder),
                "PGPORT": str(self.port),
                "PGUSER": "postgres",
            },
        )
        if done.returncode:
            raise VeinError(f"{program} failed: {done.stderr.decode(errors='replace').strip()}")
        return done.stdout

    def sql(self, database: str, script: str) -> str:
        return (
            self.run("psql", "-XqAt", "-vON_ERROR_STOP=1", database, given=script.encode()).decode().strip()
        )

    def start(self) -> None:
        options = (
            f"-h 127.0.0.1 -p {self.port} -k {self.folder} -c max_connections=300 -c fsync={self._fsync}"
        )
        self.run("pg_ctl", "start", "--wait", "--log", "server.log", "--options", options)

    def stop(self) -> None:
        """At once, as in a crash."""
        if (self.folder / "data" / "postmaster.pid").exists():
            self.run("pg_ctl", "stop", "--mode", "immediate")

    def new_database(self) -> str:
        name = f"site{next(self._numbers)}"
        self.sql("postgres", f"CREATE DATABASE {name} OWNER manager")
        return name

    def url(self, database: str, port: int | None = None) -> str:
        return f"postgresql://manager:{self.password}@127.0.0.1:{port or self.port}/{database}"


@contextmanager
def throw_away_cluster(fsync: bool = False) -> Iterator[Cluster]:
    """Without `fsync` it is quicker, and still survives its own crash, though not the computer's."""
    with tempfile.TemporaryDirectory(prefix="edge-vein-postgresql-") as folder:
        cluster = Cluster(Path(folder), fsync)
        if not os.geteuid():
            shutil.chown(folder, _SERVER_USER)
        cluster.run(
            "initdb", "--no-sync", "-Upostgres", "-EUTF8", "--auth-local=trust", "--auth-host=scram-sha-256"
        )
        try:
            cluster.start()
            cluster.sql("postgres", f"CREATE ROLE manager LOGIN CREATEROLE PASSWORD '{cluster.password}'")
            yield cluster
        finally:
            cluster.stop()
