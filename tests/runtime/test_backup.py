"""Backup and restore."""

import io
import os
import random
import shutil
import sqlite3
import threading
from contextlib import closing

import pytest

from edge_vein import Recognizer, Sensor, VeinError
from edge_vein.cli.main import main
from edge_vein.directory.controller import Actor
from edge_vein.directory.details import as_text
from edge_vein.directory.operations import backups
from edge_vein.storage.archive import read_archive, sealed_archive
from edge_vein.terminal.config import Config
from edge_vein.terminal.controller import DaemonController
from killing import killer
from operating import PASSWORD, ManagedDoor, everything_in, office_at
from stores import FORMATS, old_store
from vein_bridge.panel import Signal

PASSPHRASE = "vier grüne Türen"


@pytest.fixture
def source(recognizer, state, fingers):
    with office_at(state) as office:
        office.change_person("ada", {"role": "admin", "card": "1:2", "schedule": "Mon 08:00-09:00"})
        office.enroll("ada", fingers[2][:2], duress=True)
        office.add_person({"name": "not yet enrolled"})
        yield office


@pytest.fixture
def backup(source):
    source.backup(file := io.BytesIO(), PASSPHRASE)
    return file.getvalue()


def command(verb, folder, state, passphrase=PASSPHRASE):
    (folder / "passphrase").write_bytes(passphrase.encode())
    return [
        verb,
        *map(str, (folder / "door.backup", "--state", state, "--passphrase-file", folder / "passphrase")),
    ]


def restore(state, data, **options):
    with office_at(state) as office:
        office.restore(io.BytesIO(data), PASSPHRASE, **options)


def summary(state):
    with office_at(state) as office:
        people = {person.name: (vars(person), office.person(person.id)) for person in office.people()}
        return people, [(r.kind, r.person) for r in office.records({}, 99)[0]]


def test_replacement_device_gets_everything_under_a_key_of_its_own(
    source, recognizer, state, tmp_path, fingers
):
    source.set_password("ada", PASSWORD)
    source.controller.recorder.write()
    (people, records), new = summary(state), tmp_path / "new" / "state"
    assert main(command("backup", tmp_path, state)) == 0
    assert main(command("restore", tmp_path, new, "\ufeffvier gru\u0308ne Tu\u0308ren\r\n")) == 0
    assert summary(new) == (people, [("restore", ""), *records])
    with Recognizer.open(new) as restored:
        assert restored.scores(fingers[0][4]) == pytest.approx(
            recognizer.scores(fingers[0][4]), rel=0.1, abs=0.5
        )
    keys, data = (
        [(folder / "store.key").read_bytes() for folder in (state, new)],
        (tmp_path / "door.backup").read_bytes(),
    )
    assert keys[0] != keys[1] and not any(secret in data for secret in (b"not yet", b"JFIF", b"manifest"))
    assert {path.stat().st_mode & 0o777 for path in (*new.iterdir(), tmp_path / "door.backup")} == {0o600}


def test_restore_keeps_the_sensor_and_takes_a_key_elsewhere(state, tmp_path):
    palm = Sensor(modality="palm", framing="roi")
    Recognizer.open(state, palm).close()
    assert main(command("backup", tmp_path, state)) == 0
    assert main([*command("restore", tmp_path, tmp_path / "new"), "--key-file", str(tmp_path / "key")]) == 0
    with Recognizer.open(tmp_path / "new", key_file=tmp_path / "key") as restored:
        assert restored.sensor == palm and "store.key" not in everything_in(tmp_path / "new")


def test_mistakes_exit_2_and_change_nothing(backup, source, state, tmp_path, capsys):
    (tmp_path / "door.backup").write_bytes(backup)
    before = everything_in(state)
    for verb, folder, passphrase, cause in [
        ("restore", state, "wrong", "passphrase is wrong"),
        ("restore", tmp_path / "new", "wrong", "passphrase is wrong"),
        ("backup", state, " \n", "is empty"),
        ("backup", tmp_path / "new", PASSPHRASE, "no store"),
    ]:
        assert main(command(verb, tmp_path, folder, passphrase)) == 2 and cause in capsys.readouterr().err
    assert main(["backup", str(state / "store.key"), *command("", tmp_path, state)[2:]]) == 2
    assert everything_in(state) == before and not (tmp_path / "new").exists()
    assert (tmp_path / "door.backup").read_bytes() == backup


def test_restore_loses_no_one_unless_told_to_and_keeps_later_records(backup, source, state):
    source.add_person({"name": "newcomer"})
    source.controller.close()
    with pytest.raises(VeinError, match="newcomer is not in the backup"):
        restore(state, backup)
    records = summary(state)[1]
    restore(state, backup, replace=True)
    assert "newcomer" not in summary(state)[0] and summary(state)[1] == [("restore", ""), *records]


def test_another_doors_backup_leaves_this_doors_earlier_records(source, tmp_path):
    Recognizer.open(other := tmp_path / "other").close()
    with office_at(other) as office:
        office.add_person({"name": "ada"})
    source.backup(file := io.BytesIO(), PASSPHRASE)
    for _ in range(2):
        restore(other, file.getvalue(), replace=True)
        added = [person for kind, person in summary(other)[1] if kind == "person added"]
        assert sorted(added) == ["ada", "not yet enrolled"]


def test_restore_does_not_take_the_last_login_unless_told_to(backup, source, state):
    source.set_password("ada", PASSWORD)
    source.controller.close()
    with pytest.raises(VeinError, match="No one in the backup can log in"):
        restore(state, backup)
    restore(state, backup, replace=True)
    assert not summary(state)[0]["ada"][1].password


def test_what_root_makes_belongs_to_the_folders_owner(backup, tmp_path):
    """As after `sudo edge-vein restore` while a damaged store keeps the daemon from starting."""
    owner = os.getuid() or 4321
    for name, fill in (
        ("restored", lambda new: restore(new, backup)),
        ("first", lambda new: Recognizer.open(new).close()),
    ):
        (tmp_path / name).mkdir()
        os.chown(tmp_path / name, owner, -1)
        fill(tmp_path / name)
        assert {path.stat().st_uid for path in (tmp_path / name).iterdir()} == {owner}


@pytest.mark.parametrize(
    "damage", [lambda s: (s / "store.key").unlink(), lambda s: (s / "store.sqlite").write_text("x" * 999)]
)
def test_unreadable_store_is_replaced_only_when_asked(backup, source, state, damage):
    source.controller.close()
    damage(state)
    before = everything_in(state)
    with pytest.raises(VeinError, match="cannot be read"):
        restore(state, backup)
    assert everything_in(state) == before
    restore(state, backup, replace=True)
    assert len(summary(state)[0]) == 3


def test_any_damage_is_refused_and_changes_nothing(backup, source, state, tmp_path):
    chance, before = random.Random(0), everything_in(state)
    for number in range(100):
        at = chance.choice([chance.randrange(80), -chance.randrange(1, 400), chance.randrange(len(backup))])
        at, length = at % len(backup), chance.choice([1, 20, 5000])
        damaged = chance.choice(
            [
                backup[:at],
                backup[:at] + bytes([backup[at] ^ 1 << chance.randrange(8)]) + backup[at + 1 :],
                backup[:at] + backup[at + length :],
                backup[: at + length] + backup[at:],
                backup + chance.randbytes(length),
            ]
        )
        with pytest.raises(VeinError, match=r"damaged|not an Edge Vein backup"):
            restore(state if number % 2 else tmp_path / "new", damaged, replace=True)
    assert everything_in(state) == before and not (tmp_path / "new").exists()


def test_nonsense_under_the_right_passphrase_is_refused_or_makes_a_store_that_opens(backup, tmp_path):
    chance, entries, refused = random.Random(0), list(read_archive(io.BytesIO(backup), PASSPHRASE)), 0
    scraps = [
        b"",
        b"null",
        b"[]",
        b"[[1]]",
        b'["a", 1, "b"]',
        b'{"name": 1}',
        b"\xff" * 8,
        b"-1",
        b"[" * 9999,
    ]
    for number in range(80):
        altered, at = [(kind, list(parts)) for kind, parts in entries], chance.randrange(len(entries))
        if number % 4 == 0:
            altered.insert(chance.randrange(len(entries)), altered.pop(at) if number % 8 else altered[at])
        elif number % 4 == 1:
            del altered[at]
        else:
            altered[at][1][chance.randrange(min(2, len(altered[at][1])))] = chance.choice(scraps)
        state, file = tmp_path / str(number), io.BytesIO(b"".join(sealed_archive(altered, PASSPHRASE)))
        try:
            restore(state, file.getvalue())
        except VeinError:
            refused += 1
            assert not state.exists()
        else:
            assert summary(state)[1][0] == ("restore", "")
    assert refused > 40


def test_kill_at_any_step_leaves_the_old_or_the_new_with_its_own_records(
    backup, source, state, tmp_path, fingers
):
    (tmp_path / "door.backup").write_bytes(backup)
    with office_at(tmp_path / "old") as office:
        Recognizer.open(tmp_path / "old").close()
        office.enroll("someone else", fingers[5][:1])
    restored, outcomes = summary(state), []
    with killer() as run:

        def attempt(calls):
            target = shutil.copytree(tmp_path / "old", tmp_path / f"try {calls}")
            return target, run([*command("restore", tmp_path, target), "--replace"], calls)

        steps = attempt(-1)[1]
        for calls in [*random.Random(0).sample(range(steps - 40), 6), *range(steps - 40, steps - 12)]:
            target, _ = attempt(calls)
            people, records = summary(target)
            outcomes.append(people == restored[0])
            assert list(people) == ["someone else"] or outcomes[-1]
            assert (("person added", "not yet enrolled") in records) == outcomes[-1]
            assert not (target / "restoring").exists()
    assert set(outcomes) == {False, True}


def test_running_daemon_backs_up_and_takes_a_restore_without_a_restart(backup, tmp_path, finger_files):
    door = ManagedDoor(tmp_path / "door")
    (tmp_path / "door.backup").write_bytes(backup)
    with door.running():
        assert door.present(finger_files[1][3]) is Signal.DENIED
        with (tmp_path / "door.backup").open("rb") as file:
            assert door.office.restore(file, PASSPHRASE)["fingers"] == 3
        assert door.present(finger_files[1][4]) is Signal.GRANTED
        door.office.remove("bo")
        assert main(command("backup", tmp_path, door.state)) == 0
        assert {("denied", ""), ("granted", "(erased)"), ("person added", "not yet enrolled")} < {
            record[:2] for record in door.records()
        }
    assert "fault" not in door.log.read_text()


def test_slow_restore_of_a_lost_store_ends_though_the_daemon_keeps_looking_for_it(
    backup, source, state, tmp_path, monkeypatch
):
    source.controller.close()
    (state / "store.sqlite").unlink()
    controller, encode = (
        DaemonController(Config.load(ManagedDoor(tmp_path).config), tmp_path),
        backups._encode,
    )
    controller.start()
    looking = threading.Thread(target=controller.look_after_store, daemon=True)

    def slowly(*given):
        looking.start()
        looking.join(0.2)
        assert controller.lock.acquire(timeout=20), "the restore would wait for ever"
        controller.lock.release()
        encode(*given)

    monkeypatch.setattr(backups, "_encode", slowly)
    with closing(controller):
        backups.restore(Actor(controller, "test"), io.BytesIO(backup), PASSPHRASE)
        restored = controller.directory
        looking.join()
        assert controller.directory is restored and len(restored.current().people) == 3


@pytest.mark.parametrize("kept", ["store-2", "store-3", "store-4", "backup-1", "backup-2", "backup-3"])
def test_files_of_every_format_still_open(state, kept):
    """Synthetic fingers, written by the release that brought the format. These files never change."""
    if kept.startswith("store"):
        old_store(state, kept)
    else:
        files = FORMATS / kept / "door.backup", "--passphrase-file", FORMATS / kept / "passphrase.txt"
        assert main(["restore", *map(str, files), "--state", str(state)]) == 0
    with office_at(state) as office:
        assert [
            list(as_text(office.person(person.id), office.controller.snapshot).values())[:6]
            for person in office.people()
        ] == [
            ["Zoë 王", "member", "12:3456", "Mon-Fri 08:00-18:00", "2031-12-31", "yes"],
            ["ada", "administrator", "", "", "", "no"],
            ["bo", "member", "0:7", "", "", "no"],
        ]
        assert office.identify(FORMATS / "store-1" / "probe-bo.jpg").identity == "bo"
        assert [record.detail for record in office.records({"person": "bo"}, 9)[0]] == ["card"]


def test_first_store_migrates_once_and_takes_changes(state, fingers):
    old_store(state, "store-1")
    with office_at(state) as office:
        ids = [person.id for person in office.people()]
        with pytest.raises(VeinError, match="no administrator"):
            office.change_person("ada", {"suspended": "yes"})
        office.change_person("bo", {"suspended": "yes"})
    with Recognizer.open(state) as recognizer:
        assert recognizer.administrators() == ["ada"]
        recognizer.enroll("cy", fingers[9][:1])
    with office_at(state) as office, closing(sqlite3.connect(state / "store.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (4,)
        assert office.identify(state / "probe-bo.jpg").identity == "bo" and office.person("bo").suspended
        assert [person.id for person in office.people()][:2] == ids
