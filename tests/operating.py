"""What the tests of a managed door share: its operations, its daemon, and waiting on conditions."""

import csv
import io
import json
import shutil
import socket
import time
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np

from edge_vein import Decision, Reason
from edge_vein.api.client import is_running, to_daemon, zipped
from edge_vein.api.in_process import to_controller
from edge_vein.directory.controller import Actor, Controller
from edge_vein.directory.directory import Directory
from edge_vein.directory.operations import records
from edge_vein.inference.bundle import DEFAULT_BUNDLE, MANIFEST
from edge_vein.records.recorder import RecordsConfig
from edge_vein.terminal.virtual_door import CONFIG, VirtualDoor

PASSWORD = "correct horse battery"
AWKWARD_NAME = '=<b>Zoë</b> 王/#+; "x", y'


def until(condition, seconds=60, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def image_file(image):
    return (
        cv2.imencode(".png", image)[1].tobytes()
        if isinstance(image, np.ndarray)
        else Path(image).read_bytes()
    )


class Office:
    """The routes, called by name as the command line calls them. `controller` is known only in process."""

    def __init__(self, client, controller=None):
        self.client, self.call, self.controller = client, client.call, controller
        self.actor = controller and Actor(controller, "test")

    def id_of(self, name):
        return self.call("GET", "lookup", name=name)["id"]

    def people(self):
        return [SimpleNamespace(**person) for person in self.call("GET", "people")]

    def person(self, name):
        """The document itself."""
        return self.controller.directory.current().find_person(name)

    def add_person(self, details):
        return self.call("POST", "people", details)["id"]

    def change_person(self, name, details, force=False):
        self.call("PATCH", f"people/{self.id_of(name)}", details, force=force)

    def set_password(self, name, password):
        self.call("PUT", "password", {"name": name, "password": password})

    def remove(self, name, force=False):
        found = self.call("GET", "lookup", name=name)
        self.call(
            "DELETE",
            f"{'credentials' if found['kind'] == 'credential' else 'people'}/{found['id']}",
            force=force,
        )

    def import_people(self, file, agreed="anything"):
        plan = self.call("POST", "people.csv", file, agreed=agreed)
        return len(plan["added"]), len(plan["changed"])

    def export_people(self, file):
        self.client.download("GET", "people.csv", file)

    def enroll(self, name, images, admin=False, label="", duress=False):
        body = zipped((f"picture {n}", image_file(image)) for n, image in enumerate(images))
        return self.call("POST", "credentials", body, name=name, admin=admin, label=label, duress=duress)

    def identify(self, image):
        found = self.call("POST", "identify", image_file(image))
        return Decision(found["accepted"], found["identity"], found["score"], Reason(found["reason"]))

    def status(self):
        return SimpleNamespace(**self.call("GET", "status"))

    def records(self, search, size, after=None):
        return records.page(self.actor, search, size, after)

    def export_records(self, search, file):
        self.client.download("GET", "records.csv", file, **search)

    def backup(self, file, passphrase):
        self.client.download("POST", "backup", file, passphrase=passphrase)
        file.flush()

    def restore(self, file, passphrase, **options):
        return self.call("POST", "restore", file, passphrase=passphrase, **options)

    def change_model(self, bundle, **options):
        self.call("PUT", "model", zipped(bundle.files.items()), **options)


@contextmanager
def office_at(state, zone=None, **limits):
    """With records, and no daemon."""
    with closing(Controller(state, records=RecordsConfig(**limits), zone=zone)) as controller:
        yield Office(to_controller(controller), controller)


def directory_at(state):
    return closing(Directory.open(state))


def everything_in(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def csv_rows(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def renamed_bundle(folder, method, **calibration):
    """The shipped network under another name."""
    shutil.copytree(DEFAULT_BUNDLE, folder)
    manifest = json.loads((folder / MANIFEST).read_text()) | {"method": method}
    for section in (manifest["calibration"], *manifest.get("calibration_by_modality", {}).values()):
        section.update(calibration)
    (folder / MANIFEST).write_text(json.dumps(manifest))
    return folder


class ManagedDoor(VirtualDoor):
    """Keeps records. `settings` is TOML: sections, after any top-level keys in `keys`."""

    def __init__(self, folder, settings="", keys=""):
        super().__init__(folder)
        self.config.write_text(f"{keys}\n{CONFIG}\n[records]\n{settings}")

    @property
    def office(self):
        """The running daemon's operations, as the command line reaches them."""
        assert is_running(self.state), "the daemon does not run"
        return Office(to_daemon(self.state))

    def records(self, **search):
        """Oldest first, as (event, person, detail)."""
        with (self.folder / "export.csv").open("w+b") as file:
            self.office.export_records(search, file)
            file.seek(0)
            return [(row["event"], row["person"], row["detail"]) for row in reversed(csv_rows(file.read()))]

    def await_record(self, *record):
        until(lambda: record in [found[: len(record)] for found in self.records()])
