"""The real daemon, killed at random and given a damaged store. .ci/faults raises the number of kills."""

import json
import os
import random
import sqlite3
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from http.client import HTTPConnection
from urllib.parse import urlencode

import numpy as np
import pytest

from edge_vein import Recognizer, VeinError
from edge_vein.api.client import PREFIX, connect, zipped
from edge_vein.inference.bundle import DEFAULT_BUNDLE, MANIFEST, NETWORK, Bundle
from edge_vein.settings import read_secret
from edge_vein.storage import archive
from edge_vein.storage.files import written_whole
from killing import ForkedDoor, forker
from operating import directory_at, everything_in, image_file, office_at, renamed_bundle, until
from runtime.test_inference_vectors import bundle  # noqa: F401
from stores import COPY_A_CREDENTIAL, FORMATS, old_store, sql
from vein_bridge.panel import Input, Signal

KILLS = int(os.environ.get("EDGE_VEIN_KILLS", 16))
OPERATIONS = ("enrolment", "removal", "restore", "model change")
FRAMES = 2


@pytest.fixture(scope="module")
def parent():
    with forker() as process:
        yield process


@pytest.fixture
def door(tmp_path, fingers):
    door = ForkedDoor(tmp_path)
    with Recognizer.open(door.state) as recognizer:
        recognizer.enroll("0", fingers[0][:FRAMES], admin=True)
        recognizer.enroll("1", fingers[1][:FRAMES])
    return door


@dataclass(frozen=True)
class Contents:
    names: frozenset[str]  # each is the number of its finger
    template: str


def contents(state):
    """Unseals everything, so whatever is half written raises."""
    assert not (state / "restoring").exists()
    with directory_at(state) as directory, directory.store.transaction():
        snapshot, store = directory.snapshot, directory.store
        assert all(len(list(store.captures(id))) == FRAMES for id in snapshot.credentials)
        assert (
            len(list(store.captures())) == FRAMES * len(snapshot.people) == FRAMES * len(snapshot.credentials)
        )
        assert [person.name for person in snapshot.people.values() if person.admin] == ["0"]
        matcher = directory.matcher
        assert [len(matcher.gallery.member(id).templates) for id in matcher.gallery.ids] == [FRAMES] * len(
            snapshot.people
        )
        found = Contents(
            frozenset(map(snapshot.name, snapshot.credentials)), matcher.pipeline.manifest.template
        )
    for file in state.glob("*.sqlite"):
        with closing(sqlite3.connect(file)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return found


def is_writing(state):
    return (state / "store.sqlite-journal").exists() or (state / "restoring").exists()


def test_kills_lose_nothing_acknowledged_and_leave_nothing_half_written(
    parent, door, fingers, finger_files, request
):
    bundles = {"grid": Bundle.load(), "vector": Bundle.load(request.getfixturevalue("bundle"))}
    backup, chance = door.folder / "door.backup", random.Random(0)
    with office_at(door.state) as office, backup.open("wb") as file:
        office.backup(file, "passphrase")
    backed_up = contents(door.state)

    def restore(office):
        with backup.open("rb") as file:
            office.restore(file, "passphrase", replace=True)

    def plan(operation, now):
        """What to do, and what the store will hold afterwards."""
        if operation == "restore":
            return partial(restore, door.office), backed_up
        if operation == "model change":
            (other,) = bundles.keys() - {now.template}
            return partial(door.office.change_model, bundles[other], force=True), replace(now, template=other)
        if operation == "removal":
            name = max(now.names)
            return partial(door.office.remove, name), replace(now, names=now.names - {name})
        name = chance.choice(sorted(set("123456789") - now.names))
        frame = fingers[int(name)][0]  # unmoved, since the vector model knows a finger in no other pose
        work = partial(door.office.enroll, name, [frame, (0.9 * frame).astype(frame.dtype)])
        return work, replace(now, names=now.names | {name})

    possible, seconds, tally = {backed_up}, {}, Counter()
    with ThreadPoolExecutor() as shell:
        for number in range(KILLS + 1):
            with door.forked(parent) as daemon:
                assert door.next_signal() is Signal.READY
                now = contents(door.state)
                assert now in possible
                if number % 25 == 0 or number == KILLS:  # the button still wants an administrator
                    assert (door.press(), door.present(finger_files[19][0])) == (
                        Signal.SHOW_ADMIN,
                        Signal.DENIED,
                    )
                    assert door.office.identify(fingers[0][0]).identity == "0"
                if number == KILLS:
                    break
                operation = OPERATIONS[number % len(OPERATIONS)]
                # A removal needs someone to remove, and a restore something to undo.
                while (operation == "removal" and len(now.names) < 2) or plan(operation, now)[1] == now:
                    work, now = plan("enrolment", now)
                    work()
                work, after = plan(operation, now)
                began, asked = time.monotonic(), shell.submit(work)
                if operation not in seconds or chance.random() < 0.15:
                    asked.result()
                    seconds[operation] = time.monotonic() - began
                elif chance.random() < 0.3:
                    wait([asked], chance.uniform(0, seconds[operation]))
                else:  # most of the time passes before anything is written
                    while wait([asked], 0.0002).not_done and not is_writing(door.state):
                        pass
                    wait([asked], seconds[operation] * chance.random() ** 4)
                daemon.kill()
                acknowledged = asked.exception() is None
                if not acknowledged:  # by the kill, and by no refusal
                    assert isinstance(asked.exception(), OSError) or "stopped" in str(asked.exception())
                possible = {after} if acknowledged else {now, after}
                moment = "after" if acknowledged else "mid-write" if is_writing(door.state) else "during"
                tally[operation, moment] += 1
    print(
        *(f"{count:4} {moment} {operation}" for (operation, moment), count in sorted(tally.items())), sep="\n"
    )
    assert door.pulses_ms == [] and "Traceback" not in door.log.read_text()
    assert {moment for _, moment in tally} >= {"after", "mid-write"}


def copy_a_credential(state):
    sql(state, COPY_A_CREDENTIAL)


def change_the_setup(state):
    sql(state, "UPDATE setup SET sealed = (SELECT sealed FROM local LIMIT 1)")


def cut_off(state):
    os.truncate(state / "store.sqlite", (state / "store.sqlite").stat().st_size // 2)


def name_another_bundle(state):
    settings = state.with_name("door.toml")
    settings.write_text(
        f'model = "{renamed_bundle(state.with_name("other"), "other")}"\n{settings.read_text()}'
    )


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (cut_off, "store.sqlite: database disk image is malformed"),
        (lambda state: (state / "store.key").unlink(), "store.key is missing"),
        (lambda state: (state / "store.sqlite").unlink(), "though there has been one"),
        (change_the_setup, "setup, part 0 is damaged or altered"),
        (copy_a_credential, "is damaged or altered"),
    ],
)
def test_damage_at_start_up_is_a_fault_that_leaves_the_exit_button_and_overwrites_nothing(
    parent, door, finger_files, damage, cause
):
    def store_files():
        return {name: data for name, data in everything_in(door.state).items() if name.startswith("store")}

    sound = store_files()
    damage(door.state)
    before = store_files()
    with door.forked(parent):
        assert door.next_signal() is Signal.FAULT and cause in door.office.status().faults["store"]
        door.show_camera(finger_files[1][3], "lift", "absent.png")
        door.give(Input.EXIT)
        until(lambda: "camera works again" in door.log.read_text())
        assert store_files() == before
        for name in ("store.key", "store.sqlite"):
            if before.get(name) != sound[name]:
                with written_whole(door.state / name) as draft:
                    draft.write_bytes(sound[name])
        until(lambda: door.next_signal() is Signal.READY)
        assert door.pulses_ms == [3000] and door.present(finger_files[1][4]) is Signal.GRANTED


def test_settings_that_name_another_bundle_stop_start_up(parent, door):
    name_another_bundle(door.state)
    before = everything_in(door.state)
    with door.forked(parent) as daemon:
        until(lambda: door.log.exists() and "was made for another bundle" in door.log.read_text())
        assert daemon.wait() == 2
    assert "relay" not in (door.folder / "panel.jsonl").read_text()
    assert everything_in(door.state) == before


@pytest.mark.parametrize(
    "damage", [copy_a_credential, cut_off, lambda state: (state / "store.sqlite").unlink()]
)
def test_damage_under_a_running_daemon_locks_the_door_until_a_restore(parent, door, finger_files, damage):
    with door.forked(parent), (door.folder / "door.backup").open("w+b") as backup:
        assert door.next_signal() is Signal.READY
        door.office.backup(backup, "passphrase")
        damage(door.state)
        assert door.next_signal() is Signal.FAULT and "store" in door.office.status().faults
        before = everything_in(door.state).get("store.sqlite")
        with pytest.raises(VeinError, match=r"damaged|malformed|deleted"):
            door.office.enroll("2", finger_files[2][:1])
        # The missing file is a mark in the log that the finger has been and gone.
        door.show_camera(finger_files[1][3], "lift", "absent.png")
        door.give(Input.EXIT)
        until(lambda: "camera works again" in door.log.read_text())
        assert everything_in(door.state).get("store.sqlite") == before
        backup.seek(0)
        door.office.restore(backup, "passphrase", replace=True)
        until(lambda: door.next_signal() is Signal.READY)
        assert door.pulses_ms == [3000]  # the exit button's
        assert door.present(finger_files[1][4]) is Signal.GRANTED


def mutated(chance, data):
    for _ in range(chance.randrange(1, 4)):
        at = (
            chance.randrange(len(data) + 1)
            if chance.random() < 0.5
            else chance.randrange(min(len(data), 90) + 1)
        )
        scrap = chance.choice(
            [b"", chance.randbytes(1), b"9" * 30, b"-", b"null", b'"', b"[" * 999, b"\\ud800"]
        )
        data = data[:at] + scrap + data[at + chance.choice([0, 1, 1, 9]) :]
    return data


ODD_VALUES = [None, True, -1, 0, 1e308, 10**30, float("nan"), "", "\0", "x" * 999, [], [[]], {}, {"": {}}]


def with_an_odd_value(chance, tree):
    """One value, anywhere in it, is replaced or left out."""
    if not (isinstance(tree, dict) and tree) or chance.random() < 0.05:
        return chance.choice(ODD_VALUES)
    key = chance.choice(sorted(tree))
    rest = {name: value for name, value in tree.items() if name != key}
    return rest if chance.random() < 0.1 else rest | {key: with_an_odd_value(chance, tree[key])}


def fuzzed(chance, tree):
    if chance.random() < 0.5:
        return mutated(chance, json.dumps(tree).encode())
    return json.dumps(with_an_odd_value(chance, tree)).encode()


def test_fuzzed_manifest_is_refused_by_name_or_gives_a_sound_calibration():
    chance, files, refused = random.Random(0), Bundle.load().files, 0
    manifest = json.loads((DEFAULT_BUNDLE / MANIFEST).read_text())
    for _ in range(1500):
        try:
            calibration = Bundle.from_files(files | {MANIFEST: fuzzed(chance, manifest)}).manifest.calibration
        except VeinError as error:
            refused += 1
            assert any(word in str(error) for word in ("manifest", "preprocessing"))
        else:
            assert np.isfinite(calibration.location) and 0 < calibration.scale < np.inf
    assert 750 < refused < 1500


def test_fuzzed_requests_each_get_an_answer_and_never_unlock(parent, door, finger_files):
    chance, picture, answers = random.Random(0), image_file(np.full((32, 32), 99, np.uint8)), Counter()
    pictures, model = (zipped(files).getvalue() for files in ([("a", picture)], [(MANIFEST, b"{}")]))
    with door.forked(parent):
        assert door.next_signal() is Signal.READY
        requests = [
            ("POST identify", {}, picture),
            ("POST identify", {"name": "1"}, picture),
            ("POST credentials", {"name": "x", "admin": "false", "label": "y"}, pictures),
            ("POST people", {}, {"name": "x", "card": "1:2", "schedule": "Mon"}),
            (f"PATCH people/{door.office.id_of('1')}", {"force": "false"}, {"expires": "2031-01-31"}),
            ("GET records.csv", {"person": "1", "since": "2031-01-31"}, b""),
            ("GET lookup", {"name": "1 (2)"}, b""),
            ("POST restore", {"replace": "true"}, archive.MAGIC),
            ("POST people.csv", {}, b"name,card\nx,1"),
            ("PUT model", {}, model),
            ("POST unlock", {}, b""),
        ]
        for _ in range(600):
            route, query, body = chance.choice(requests)
            if query and chance.random() < 0.5:
                query = query | {chance.choice(list(query)): chance.choice(ODD_VALUES)}
            body = fuzzed(chance, body) if isinstance(body, dict) else mutated(chance, body)
            method, path = route.split()
            with closing(HTTPConnection("door")) as caller:
                caller.sock = connect(door.state)
                caller.request(method, f"{PREFIX}/{path}?{urlencode(query)}", body)
                reply = caller.getresponse()
                assert reply.status < 400 or list(json.load(reply)) == ["error"]
                answers[reply.status // 100] += 1
        assert door.present(finger_files[0][3]) is Signal.GRANTED
    assert answers.keys() == {2, 4} and answers.total() == 600
    assert door.pulses_ms == [3000] and "Traceback" not in door.log.read_text()


def test_fuzzed_backups_and_manifests_are_refused_and_change_nothing(parent, door, finger_files):
    chance, path, shipped = random.Random(0), door.folder / "door.backup", Bundle.load()
    with office_at(door.state) as office, path.open("wb") as file:
        office.backup(file, "passphrase")
    backup, manifest = path.read_bytes(), json.loads(shipped.files[MANIFEST])
    before = (door.state / "store.sqlite").read_bytes()
    with door.forked(parent):
        assert door.next_signal() is Signal.READY
        for _ in range(25):
            path.write_bytes(until(lambda: (altered := mutated(chance, backup)) != backup and altered))
            with path.open("rb") as file, pytest.raises(VeinError, match=r"damaged|not an Edge Vein backup"):
                door.office.restore(file, "passphrase", replace=True)
            # With a changed network, so that no manifest at all makes a sound bundle of it.
            files = shipped.files | {MANIFEST: fuzzed(chance, manifest), NETWORK: b"changed"}
            with pytest.raises(VeinError, match=rf"manifest|preprocessing|{NETWORK}"):
                door.office.change_model(Bundle(shipped.manifest, files))
        assert door.present(finger_files[0][3]) is Signal.GRANTED
    assert (door.state / "store.sqlite").read_bytes() == before
    assert door.pulses_ms == [3000] and "Traceback" not in door.log.read_text()


@pytest.mark.parametrize("kept", sorted(folder.name for folder in FORMATS.iterdir()))
def test_files_of_every_format_open_the_door(parent, tmp_path, kept):
    door, is_store = ForkedDoor(tmp_path), kept.startswith("store")
    if is_store:
        old_store(door.state, kept)
    with door.forked(parent):
        assert door.next_signal() is Signal.READY
        if not is_store:
            with (FORMATS / kept / "door.backup").open("rb") as file:
                door.office.restore(file, read_secret(FORMATS / kept / "passphrase.txt"))
        assert door.present(FORMATS / "store-1" / "probe-bo.jpg") is Signal.GRANTED
