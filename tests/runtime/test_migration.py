"""Stores and backups from when names were keys. Those with clashes were made by the last such release."""

import os
import random
import shutil
import socket
import time
from contextlib import closing

import pytest

from edge_vein import Recognizer, StoreError, VeinError
from edge_vein.access.verdict import Outcome, Situation, decide
from edge_vein.api.in_process import to_controller
from edge_vein.cli.main import main
from edge_vein.directory.directory import ENTERED
from edge_vein.inference.bundle import DEFAULT_BUNDLE, MANIFEST, Bundle
from edge_vein.recognizer import examine
from edge_vein.settings import read_secret
from edge_vein.storage.setup import was_shipped
from edge_vein.storage.state import open_store
from edge_vein.terminal.config import Config
from edge_vein.terminal.controller import DaemonController
from edge_vein.terminal.virtual_door import VirtualDoor
from killing import killer
from operating import Office, everything_in, office_at
from stores import FORMATS, old_store, sql

CLASHES = FORMATS / "store-3-clashes"
KILLS = int(os.environ.get("EDGE_VEIN_KILLS", 16))
IDENTITIES = ["Eve", "Pia", "ada", "bo", "cy", "di", "eve", "kim", "kim (2) (2)", "kim (3)", "other"]


def restore_old(office, kept="backup-2-clashes", **options):
    with (FORMATS / kept / "door.backup").open("rb") as file:
        return office.restore(file, read_secret(FORMATS / kept / "passphrase.txt"), **options)


def verdict(office, probe):
    evidence, snapshot = examine(office.controller.directory, CLASHES / f"probe-{probe}.jpg", 1e-4)
    return decide(evidence, snapshot, Situation(office.controller.clock.now()))


def history(office):
    return [record[1:6] for record in office.records({}, 999)[0] if record.kind != "restore"]


@pytest.fixture(params=["store", "backup"])
def office(request, state):
    with office_at(old_store(state) if request.param == "store" else state) as opened:
        if request.param == "backup":
            restore_old(opened)
        yield opened


def test_clashes_open_whole_and_are_named_and_the_stricter_rules_apply(office):
    assert sorted(finger["identity"] for person in office.people() for finger in person.fingers) == IDENTITIES
    assert sorted(warning.partition(",")[0] for warning in office.status().warnings) == [
        "Eve and eve are the same name",
        "Pia and di are the same finger",
        "cy and other are the same finger",
    ]
    assert [verdict(office, probe).detail for probe in range(7)] == [
        "suspended",
        "",
        "expired",
        "expired",
        "",
        "",
        "",
    ]
    duress = verdict(office, 1)
    assert (duress.outcome, duress.alarms) == (Outcome.GRANTED, (("duress", office.id_of("di")),))
    assert [office.identify(CLASHES / f"probe-{probe}.jpg").identity for probe in (4, 5, 6)] == [
        "kim",
        "kim (3)",
        "kim (2) (2)",
    ]
    assert {("granted", "finger-1"), ("person erased", "(erased)"), ("finger enrolled", "Pia")} < {
        record[:2] for record in history(office)
    }


def test_mending_a_clash_says_who_may_still_get_in(state, capsys):
    at = ["--state", str(old_store(state))]
    assert main(["remove", "cy", *at]) == 0 and "may still get in as other" in capsys.readouterr().out
    assert main(["remove", "EVE", *at]) == 2 and "could mean" in capsys.readouterr().err
    assert main(["set", "Eve", "--card", "9", *at]) == main(["set", "Eve", "--name", "Eva", *at]) == 0
    assert main(["remove", "Pia", *at]) == main(["remove", "finger-1", *at]) == 0
    with office_at(state) as office:
        assert office.status().warnings == []
        assert [verdict(office, probe).detail for probe in range(4)] == ["", "", "expired", ""]
        assert "finger-1" not in {record[1] for record in history(office)}


def test_old_backup_over_its_own_migrated_store_adds_nothing_and_undoes_nothing(state):
    with office_at(old_store(state)) as office:
        records = history(office)
        assert restore_old(office)["objections"] == [] and history(office) == records
        office.change_person("bo", {"name": "Robert"})
        office.remove("kim")
        with pytest.raises(VeinError, match="kim was erased"):
            restore_old(office)
        restore_old(office, replace=True)
        assert [record.detail for record in office.records({"person": "bo"}, 9)[0]] == ["name", "card"]


def test_someone_erased_before_the_upgrade_does_not_come_back_unasked(state):
    with (
        office_at(old_store(state, "store-3")) as office,
        pytest.raises(VeinError, match="cy may have been erased"),
    ):
        restore_old(office)


def test_restore_over_a_damaged_old_store_keeps_its_records(state):
    (old_store(state) / "store.sqlite").write_text("damaged" * 99)
    with office_at(state) as office:
        restore_old(office, "backup-2", replace=True)
        assert ("granted", "(erased)") in {record[:2] for record in history(office)}
        assert [record.detail for record in office.records({"person": "bo"}, 9)[0]] == ["card"]


@pytest.mark.parametrize("kept", ["store-1", "store-2", "store-3"])
def test_bundle_that_a_release_shipped_gives_way_to_the_shipped_one(state, kept):
    with closing(open_store(old_store(state, kept))) as store:
        assert store.setup.model == {}


def test_settings_may_name_a_copy_of_the_bundle_that_this_or_an_earlier_release_shipped(
    recognizer, state, tmp_path
):
    assert was_shipped(Bundle.load().files), "List the new manifest's digest, and keep the old one's."
    manifest = shutil.copytree(DEFAULT_BUNDLE, tmp_path / "copy") / MANIFEST
    shutil.copy(FORMATS / "store-4" / "shipped-manifest.json", manifest)
    Recognizer.open(state, model=manifest.parent).close()


def test_store_opens_whose_entries_were_measured_in_an_earlier_way(state):
    with closing(open_store(old_store(state, "store-4"))) as store, store.transaction(writing=True):
        store.set_local(ENTERED, b'{"0123456789abcdef": [0.0, 4.8, -5.1, -5.2, -4.6, 1.4, -1.3]}')
    with Recognizer.open(state) as recognizer:
        assert recognizer.identify(FORMATS / "store-1" / "probe-bo.jpg").identity == "bo"


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM people WHERE name = 'cy'",
        "UPDATE identities SET admin = 1 WHERE name = 'other'",
        "DELETE FROM identities WHERE name = 'cy'",
        "DELETE FROM files WHERE name = 'sensor.json'",
    ],
)
def test_damaged_old_store_is_a_fault_and_is_left_as_it_is(state, damage):
    sql(old_store(state), damage)
    before = everything_in(state)
    with pytest.raises(StoreError, match="damaged"):
        Recognizer.open(state)
    assert everything_in(state) == before


def test_finger_with_no_usable_frame_is_kept_and_named(state):
    sql(old_store(state, "store-3"), "UPDATE frames SET sealed = x'00' WHERE name = 'bo'")
    with office_at(state) as office:
        assert "No stored frame of bo is usable" in office.status().warnings[0]
        assert [len(person.fingers) for person in office.people() if person.name == "bo"] == [1]


def test_clock_that_is_behind_the_old_store_stays_a_fault(state):
    os.utime(old_store(state, "store-3") / "store.sqlite", (0, time.time() + 30 * 86400))
    for _ in range(2):
        with office_at(state) as office:
            assert "clock" in office.status().faults


def test_systemd_is_kept_waiting_while_the_daemon_migrates(tmp_path, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
    old_store((door := VirtualDoor(tmp_path)).state)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(60)
        with door.running():
            heard = list(iter(lambda: systemd.recv(99), b"READY=1"))
    assert b"WATCHDOG=1" in heard and any(message.startswith(b"EXTEND_TIMEOUT_USEC=") for message in heard)
    assert "cy and other are the same finger" in door.log.read_text()


def test_clashes_in_a_large_store_are_found_while_the_door_works_or_when_someone_is_removed(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("edge_vein.directory.directory._COMPARED_AT_LOAD", 0)
    with closing(
        DaemonController(Config.load((door := VirtualDoor(tmp_path)).config), tmp_path)
    ) as controller:
        old_store(door.state)
        controller.start()
        office = Office(to_controller(controller), controller)
        assert "yet to check whether 11 fingers" in office.status().warnings[0]
        assert verdict(office, 0).detail == "suspended"
        assert office.call("DELETE", f"people/{office.id_of('cy')}") == {"still_here": ["other"]}
        controller.seek_clashes()
        assert [warning[:10] for warning in office.status().warnings] == ["Pia and di", "Eve and ev"]


def test_kills_during_a_migration_lose_nothing(tmp_path):
    def contents(state):
        with office_at(state) as office:
            people = [
                (*list(vars(p).values())[:6], [f["identity"] for f in p.fingers]) for p in office.people()
            ]
            return (
                people,
                history(office),
                sorted(office.status().warnings),
                sql(state, "SELECT count(*) FROM captures"),
            )

    formats = set()
    with killer() as run:
        migrating = run(["users", "--state", old_store(tmp_path / "listed")])
        steps = run(["status", "--state", old_store(tmp_path / "whole")])
        whole, chance = contents(tmp_path / "whole"), random.Random(0)
        swapping = chance.sample(range(migrating - 60, migrating), min(KILLS // 2, 60))
        for calls in {*swapping, *chance.sample(range(steps), KILLS // 4)}:
            state = old_store(tmp_path / "killed")
            assert run(["status", "--state", state], calls) is None
            formats.update(sql(state, "PRAGMA user_version"))
            assert contents(state) == whole and not (state / "restoring").exists()
            shutil.rmtree(state)
    assert formats == {(3,), (4,)}
