"""What the tests of a site share: a real PostgreSQL, and doors whose links to it can be cut or stalled."""

import io
import json
import resource
import select
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, contextmanager, redirect_stderr, redirect_stdout, suppress
from functools import cache

from edge_vein.api.client import is_running
from edge_vein.cli.main import main
from edge_vein.site.database import Database
from operating import ManagedDoor, csv_rows, directory_at, until

_WITH_A_WRONG_CLOCK = """
import sys, time
time.time = lambda real=time.time, error=float(sys.argv.pop(1)): real() + error
from edge_vein.cli.main import main
sys.exit(main())
"""


class Link:
    """Passes TCP on to a port. `state` is up, cut (closed at once) or stalled (nothing moves)."""

    def __init__(self, port):
        self.state, self._target, self._closed = "up", port, threading.Event()
        self.lose_answer_to = None  # bytes, after which the link breaks once they have been passed on
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._closed.set()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._pass_on, args=self._listener.accept()[:1], daemon=True).start()

    def _pass_on(self, near):
        with suppress(OSError), near, socket.create_connection(("127.0.0.1", self._target)) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not self._closed.is_set():
                ready = select.select([near, far], [], [], 0.1)[0]
                if self.state == "cut":
                    return
                if self.state == "stalled":
                    self._closed.wait(0.05)
                    continue
                for end in ready:
                    if not (data := end.recv(2**16)):
                        return
                    (far if end is near else near).sendall(data)
                    if self.lose_answer_to and end is near and self.lose_answer_to in data:
                        self.lose_answer_to = None
                        far.recv(2**16)
                        return


class SiteDoor(ManagedDoor):
    def __init__(self, folder, link, settings=""):
        super().__init__(folder, settings)
        self.name, self.link, self._daemon = folder.name, link, None

    def try_to(self, *words):
        """A command's exit status and all that it printed."""
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(out):
            return main([*map(str, words), "--state", str(self.state)]), out.getvalue()

    def do(self, *words):
        status, said = self.try_to(*words)
        assert status == 0, said
        return said

    def refusal(self, *words):
        status, said = self.try_to(*words)
        assert status == 2, said
        return said

    def listed(self, *words):
        """A command's JSON, without any warning around it."""
        return json.loads(next(line for line in self.do(*words, "--json").splitlines() if line[0] in "[{"))

    def people(self):
        return {person["name"]: person for person in self.listed("people")}

    def doors(self):
        return {door["name"]: door for door in self.listed("site", "doors")}

    def admits(self, image):
        return self.try_to("identify", image)[0] == 0

    def snapshot(self):
        with directory_at(self.state) as directory:
            return directory.snapshot

    def membership(self):
        with directory_at(self.state) as directory:
            return directory.site.membership()

    def connect(self):
        return Database(self.membership().address)

    def all_records(self):
        self.office.export_records({}, file := io.BytesIO())
        return csv_rows(file.getvalue())

    def start(self, clock_error=0):
        command = [
            sys.executable,
            "-c",
            _WITH_A_WRONG_CLOCK,
            str(clock_error),
            "run",
            "--config",
            self.config,
        ]
        with self.log.open("a") as log:
            self._daemon = subprocess.Popen(command, stderr=log)

    def await_start(self):
        until(lambda: self._daemon.poll() is not None or is_running(self.state), 120)
        assert self._daemon.poll() is None, self.log.read_text()

    @contextmanager
    def disk_full(self):
        """For the daemon, whose every write to a file then fails."""
        before = resource.prlimit(self._daemon.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(self._daemon.pid, resource.RLIMIT_FSIZE, (0, before[1]))
        yield
        resource.prlimit(self._daemon.pid, resource.RLIMIT_FSIZE, before)

    def kill(self):
        if self._daemon:
            self._daemon.kill()
            self._daemon.wait()


class Site(ExitStack):
    def __init__(self, cluster, folder):
        super().__init__()
        self.cluster, self.folder, self.database = cluster, folder, _database_in(cluster)
        self.callback(self.lose_database)

    def lose_database(self):
        self.sql("DROP SCHEMA IF EXISTS edge_vein CASCADE")

    def door(self, name, settings=""):
        """It is in no site yet."""
        door = SiteDoor(self.folder / name, self.enter_context(closing(Link(self.cluster.port))), settings)
        self.callback(door.kill)
        return door

    def create(self, door):
        door.do("site", "create", door.name, "--database", self.cluster.url(self.database, door.link.port))
        return door

    def invitation(self, inviter, door, *options, name=None):
        """It leads through the new door's own link."""
        file = self.folder / f"{door.name}.invitation"
        inviter.do("site", "invite", name or door.name, "--out", file, *options)
        invitation = json.loads(file.read_text())
        invitation["address"]["port"] = str(door.link.port)
        file.write_text(json.dumps(invitation))
        return file

    def join(self, inviter, door, name=None):
        return door.do("site", "join", self.invitation(inviter, door, name=name))

    def of(self, *names, settings=""):
        first, *others = (self.door(name, settings) for name in names)
        self.create(first)
        for door in others:
            self.join(first, door)
        return first, *others

    def sql(self, script):
        return self.cluster.sql(self.database, script)

    def dump(self):
        return self.cluster.run("pg_dump", "--clean", "--if-exists", self.database)

    def put_back(self, dump):
        until(lambda: self._loaded(dump))

    def _loaded(self, dump):
        """A door at work can deadlock with it."""
        with suppress(Exception):
            self.cluster.run("psql", "-Xq1", "-vON_ERROR_STOP=1", "-f-", self.database, given=dump)
            return True


@cache
def _database_in(cluster):
    """One serves every test, since making and deleting its files is slow."""
    return cluster.new_database()


def suspended(door, name):
    return door.people()[name]["suspended"] in ("yes", True)


def start(*doors):
    for door in doors:
        door.start()
    for door in doors:
        door.await_start()
        door.next_signal()
