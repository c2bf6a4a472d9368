"""Random acts through every interface, against a plain model of who may enter. .ci/faults tries more."""

import io
import os
import random
from collections import Counter
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from itertools import count

import pytest

from edge_vein import Recognizer, VeinError
from edge_vein.access.verdict import Outcome, Situation, decide
from edge_vein.capture.images import read_grey
from edge_vein.cli.main import main
from edge_vein.console.app import create_app
from edge_vein.console.config import ConsoleConfig
from edge_vein.records.record import Kind, Record
from operating import PASSWORD, office_at
from runtime.test_console import OWN, log_in
from runtime.test_identity import door_of
from vein_bridge.panel import Input, Signal

SEEDS = range(int(os.environ.get("EDGE_VEIN_SEEDS", 1)))
NAMES = ["ada", "bo o'neil", "zoë", "di"]
FINGERS, BOSS = range(1, 6), 0


@dataclass
class Someone:
    name: str
    suspended: bool = False
    fingers: dict[int, int] = field(default_factory=dict)  # each finger, and which enrolment it came from


class World:
    """Each act says whether the model allows it, tries it, and changes the model only if it is allowed."""

    def __init__(self, folder, finger_files, seed):
        self.chance, self.folder, self.state, self.files = (
            random.Random(seed),
            folder,
            folder / "state",
            finger_files,
        )
        self.people, self.backup, self.serial = {}, None, count()  # by an id that the model has learnt
        self.entries, self.done, self.opened = {}, Counter(), ExitStack()
        (folder / "secret").write_text(PASSWORD)
        assert self.command("enroll", "boss", *finger_files[BOSS][:3], "--admin")
        assert self.command("password", "boss", "--password-file", folder / "secret")
        self.reopen()

    def reopen(self):
        self.opened.close()
        self.office = self.opened.enter_context(office_at(self.state))
        self.python = self.opened.enter_context(Recognizer.open(self.state))
        self.door = self.opened.enter_context(door_of(self.office))
        self.browser = create_app(self.office.controller, ConsoleConfig()).test_client()
        log_in(self.browser, "boss")

    def command(self, *arguments):
        with redirect_stdout(io.TextIOWrapper(io.BytesIO())), redirect_stderr(errors := io.StringIO()):
            status = main([*map(str, arguments), "--state", str(self.state)])
        assert "Traceback" not in errors.getvalue()
        return status == 0

    def post(self, path, **form):
        return self.browser.post(path, data=form, headers=OWN).status_code == 303

    def attempt(self, act, allowed, **ways):
        way = self.chance.choice(sorted(ways))
        try:
            worked = ways[way]() is not False
        except VeinError:
            worked = False
        assert allowed in (None, worked), (act, way)
        self.done[act] += worked
        self.done[way] += worked
        return worked

    def pick(self):
        """A name, some spelling of it, and the id of its bearer."""
        name = self.chance.choice(NAMES)
        typed = self.chance.choice(
            [name, name.upper(), f" {name.title()}", name.replace("'", "\u2019").replace(" ", "  ")]
        )
        return name, typed, next((id for id, each in self.people.items() if each.name == name), None)

    def learn(self, name):
        id = self.office.id_of(name)
        assert id not in self.entries  # an id is never used again
        self.entries[id] = 0
        return self.people.setdefault(id, Someone(name))

    def owner(self, finger):
        return next((id for id, each in self.people.items() if finger in each.fingers), None)

    def add(self):
        name, typed, id = self.pick()
        if self.attempt(
            "add",
            not id,
            shell=lambda: self.command("add", typed),
            routes=lambda: self.office.add_person({"name": typed}),
            console=lambda: self.post("/person", name=typed),
        ):
            self.learn(name)

    def edit(self, act, typed, id, allowed, **details):
        ((key, text),) = details.items()
        return self.attempt(
            act,
            allowed,
            shell=lambda: self.command("set", typed, f"--{key}", text),
            routes=lambda: self.office.change_person(typed, details),
            console=lambda: self.post(f"/person?id={id or self.stale_id()}", **details),
        )

    def stale_id(self):
        return self.chance.choice(
            ["none", *sorted(self.entries.keys() - self.people.keys(), key=list(self.entries).index)]
        )

    def rename(self):
        (_, typed, id), (name, new, bearer) = self.pick(), self.pick()
        if self.edit("rename", typed, id, bool(id) and bearer in (None, id), name=new):
            self.people[id].name = name

    def suspend(self):
        (_, typed, id), suspended = self.pick(), self.chance.random() < 0.5
        if self.edit("suspend", typed, id, bool(id), suspended=str(suspended)):
            self.people[id].suspended = suspended

    def import_row(self):
        (name, typed, id), cell = self.pick(), self.chance.choice(["", "", "yes", "no"])
        (sheet := self.folder / "people.csv").write_text(f"name,suspended\n{typed},{cell}\n")
        agreed, widens = self.chance.random() < 0.5, bool(id) and self.people[id].suspended and cell == "no"

        def in_console():
            upload = {"file": (io.BytesIO(sheet.read_bytes()), "a.csv")}
            preview = self.browser.post("/people/import", data=upload, headers=OWN).location
            return self.post(preview, **({"agreed": "on"} if agreed else {}))

        shell = partial(self.command, "import", sheet, *["--yes"] * agreed)
        if not self.attempt("import", agreed or not widens, shell=shell, console=in_console):
            return
        person = self.people[id] if id else self.learn(name)
        person.suspended = cell == "yes" if cell else person.suspended

    def enrol(self):
        (name, typed, id), finger = self.pick(), self.chance.choice(FINGERS)
        images = self.files[finger][:3]
        ways = {
            "shell": lambda: self.command("enroll", typed, *images, "--finger", "another"),
            "routes": lambda: self.office.enroll(typed, images, label="another"),
        }
        if not (id and self.people[id].fingers):
            ways["python"] = lambda: self.python.enroll(typed, images)
        if id:
            ways["console"] = lambda: self.place(finger, self.door.start(self.browser, typed))
        if self.attempt("enrol", not self.owner(finger), **ways):
            (self.people[id] if id else self.learn(name)).fingers[finger] = next(self.serial)

    def place(self, finger, watch=lambda: None):
        for image in self.files[finger][:3]:
            watch()
            if self.door.place(read_grey(image)) is Signal.ALREADY_ENROLLED:
                return False
        return self.door.result(watch) is Signal.ENROLLED

    def button(self):
        finger, admin = self.chance.choice(FINGERS), read_grey(self.files[BOSS][4])

        def remove():
            self.door.press(Input.HOLD, admin)
            self.door.place(read_grey(self.files[finger][4]))
            return self.door.result() is Signal.REMOVED

        if id := self.owner(finger):
            self.attempt("remove", True, button=remove)
            del self.people[id].fingers[finger]
            if id not in self.office.controller.snapshot.people:
                bare = self.people.pop(id)
                assert bare == Someone(bare.name)
                self.office.remove(bare.name)  # from the records too
        else:
            self.attempt(
                "enrol", True, button=lambda: self.door.press(Input.PRESS, admin) and self.place(finger)
            )
            self.learn(self.office.identify(self.files[finger][4]).identity).fingers[finger] = next(
                self.serial
            )

    def erase(self):
        _, typed, id = self.pick()
        if self.attempt(
            "erase",
            bool(id),
            shell=lambda: self.command("remove", typed),
            python=lambda: self.python.remove(typed),
            console=lambda: self.post(f"/person/erase?id={id or self.stale_id()}", sure="on"),
        ):
            del self.people[id]

    def back_up(self):
        self.office.controller.recorder.write()
        assert self.command("backup", self.folder / "backup", "--passphrase-file", self.folder / "secret")
        self.backup = deepcopy(self.people)

    def restore(self):
        replace, file, backup, now = (
            self.chance.random() < 0.4,
            self.folder / "backup",
            self.backup,
            self.people,
        )
        harmless = backup.keys() == now.keys() and all(
            backup[id].fingers == now[id].fingers and backup[id].suspended >= now[id].suspended for id in now
        )
        self.office.controller.recorder.write()
        if self.attempt(
            "restore",
            replace or harmless,
            shell=lambda: self.command(
                "restore", file, "--passphrase-file", self.folder / "secret", *["--replace"] * replace
            ),
            routes=lambda: self.office.restore(file.read_bytes(), PASSWORD, replace=replace),
        ):
            self.reopen()
            for id in now.keys() - backup.keys():
                # Someone of the same name takes their place only if no finger tells the two apart.
                heirs = [heir for heir in backup.keys() - now.keys() if self.is_heir(backup[heir], now[id])]
                if heirs:
                    self.entries[heirs[0]] += self.entries[id]
                    self.entries[id] = 0
                else:
                    self.office.call("DELETE", f"people/{id}")
            self.people = deepcopy(backup)

    @staticmethod
    def is_heir(restored, lost):
        return restored.name == lost.name and not (restored.fingers and lost.fingers)

    def check(self):
        controller = self.office.controller
        snapshot, matcher = controller.directory.current_with_matcher()
        for finger in FINGERS:
            evidence, id = (
                matcher.pipeline.examine(self.files[finger][5], matcher.gallery, 1e-4),
                self.owner(finger),
            )
            verdict = decide(evidence, snapshot, Situation(controller.clock.now()))
            assert (verdict.outcome is Outcome.GRANTED) == bool(id and not self.people[id].suspended)
            assert (verdict.person and verdict.person.id) == id
        assert len(snapshot.people) == len(self.people) + 1
        for id, person in self.people.items():
            controller.tell(Record(Kind.GRANTED, id))
            self.entries[id] += 1
            assert (
                len(self.office.records({"person": person.name, "kind": "granted"}, 9999)[0])
                == self.entries[id]
            )


@pytest.mark.parametrize("seed", SEEDS)
def test_no_act_changes_anothers_access_or_records_or_widens_access_unasked(tmp_path, finger_files, seed):
    world = World(tmp_path, finger_files, seed)
    acts = [world.add, world.rename, world.suspend, world.import_row, world.button, world.erase]
    acts += [world.enrol, world.enrol, world.back_up, world.restore]
    with world.opened:
        world.add()
        world.back_up()
        for turn in range(40):
            if turn >= 10 and len(+world.done) == 13:
                break
            for act in world.chance.sample(acts, len(acts)):
                act()
                world.check()
    assert len(+world.done) == 13, world.done  # eight acts and five ways
