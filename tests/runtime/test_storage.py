import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge_vein import Recognizer, Sensor, StoreError, VeinError
from edge_vein.inference.bundle import DEFAULT_BUNDLE, MANIFEST, NETWORK
from edge_vein.recognition.cache import pack_references
from edge_vein.synthesis.people import captures
from operating import directory_at, everything_in
from stores import COPY_A_CREDENTIAL, old_store, sql


def stored_frames(state, name):
    with directory_at(state) as directory, directory.store.transaction():
        (finger,) = directory.snapshot.fingers(directory.snapshot.find(name))
        return [capture.frame for capture in directory.store.captures(finger.id)]


def test_reopened_store_scores_the_same(recognizer, state, fingers):
    with Recognizer.open(state) as reopened:
        assert reopened.scores(fingers[0][4]) == recognizer.scores(fingers[0][4])


def test_everything_is_private_and_encrypted(recognizer, state, fingers):
    assert {f.name: f.stat().st_mode & 0o777 for f in state.iterdir()} == {
        "store.key": 0o600,
        "store.reserve": 0o600,
        "store.sqlite": 0o600,
    }
    assert state.stat().st_mode & 0o777 == 0o700
    on_disk = (state / "store.sqlite").read_bytes()
    with directory_at(state) as directory:
        gallery = directory.matcher.gallery
        packed = pack_references(gallery.member(next(iter(gallery.ids))).references)
    assert packed[1500:1564] not in on_disk
    assert not any(plain in on_disk for plain in (b"JFIF", b'"ada"', b"member"))


def test_kept_frames_can_enrol_again(recognizer, state, fingers):
    frames = [cv2.imdecode(np.frombuffer(jpeg, np.uint8), 0) for jpeg in stored_frames(state, "ada")]
    recognizer.remove("ada")
    assert recognizer.enroll("ada", frames) == 3
    assert recognizer.identify(fingers[0][4]).identity == "ada"


def test_removal_leaves_nothing_in_the_folder(recognizer, state, fingers):
    def blobs():
        tables = ("documents", "captures", "templates", "heads")
        return {row[0] for table in tables for row in sql(state, f"SELECT sealed FROM {table}")}

    before = blobs()
    recognizer.enroll("Wilhelmina", fingers[2][:3])
    sealed = blobs() - before
    recognizer.remove("Wilhelmina")
    left = b"".join(everything_in(state).values())
    assert len(sealed) == 7 and b"Wilhelmina" not in left
    assert not any(blob[at : at + 24] in left for blob in sealed for at in range(0, len(blob) - 24, 500))
    assert not recognizer.identify(fingers[2][4]).accepted


def test_state_keeps_its_sensor_and_bundle(state, tmp_path):
    palm, copy = Sensor(modality="palm", framing="roi"), tmp_path / "bundle"
    shutil.copytree(DEFAULT_BUNDLE, copy)
    (copy / MANIFEST).write_text((copy / MANIFEST).read_text().replace("veincode", "another"))
    with Recognizer.open(state, palm, copy) as recognizer:
        recognizer.enroll("ada", captures(palm, 7, 0, 1))
    Recognizer.open(state, palm, copy).close()
    shutil.rmtree(copy)
    with Recognizer.open(state) as recognizer:
        assert recognizer.sensor == palm
    with pytest.raises(StoreError, match='made for a sensor with modality = "palm"'):
        Recognizer.open(state, Sensor())
    with pytest.raises(StoreError, match="another bundle"):
        Recognizer.open(state, model=DEFAULT_BUNDLE)


def test_altered_bundle_is_refused(state, tmp_path):
    shutil.copytree(DEFAULT_BUNDLE, tmp_path / "bundle")
    (tmp_path / "bundle" / NETWORK).write_bytes(b"other")
    with pytest.raises(VeinError, match="not the file that the manifest describes"):
        Recognizer.open(state, model=tmp_path / "bundle")


def test_key_can_live_elsewhere(state, tmp_path, fingers):
    with Recognizer.open(state, key_file=tmp_path / "key") as recognizer:
        recognizer.enroll("ada", fingers[0][:1])
    assert sorted(everything_in(state)) == ["store.reserve", "store.sqlite"]
    with Recognizer.open(state, key_file=tmp_path / "key") as recognizer:
        assert recognizer.identities() == ["ada"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda state: (state / "store.key").unlink(), "key .* is missing"),
        (lambda state: (state / "store.key").write_bytes(os.urandom(32)), "another store's"),
        (lambda state: (state / "store.key").write_bytes(b""), "key .* is damaged"),
        (lambda state: (state / "store.key").chmod(0o644), "chmod 600"),
        (lambda state: (state / "store.sqlite").write_bytes(b""), "empty or damaged"),
        (lambda state: (state / "store.sqlite").write_bytes(b"text" * 999), "not a database"),
        (lambda state: (state / "store.sqlite").unlink(), "no store .* there has been one"),
        (lambda state: sql(state, "PRAGMA user_version = 5"), "later release"),
        (
            lambda state: sql(state, "UPDATE documents SET revision = 2 WHERE kind = 'person'"),
            "person .* is damaged",
        ),
        (lambda state: sql(state, "DELETE FROM documents WHERE kind = 'person'"), "lost the person"),
        (lambda state: sql(state, "DELETE FROM setup"), "lost its sensor or model"),
        (lambda state: sql(state, COPY_A_CREDENTIAL), "credential .* is damaged"),
    ],
)
def test_damage_is_named_and_nothing_is_overwritten(recognizer, state, damage, cause):
    recognizer.close()
    damage(state)
    before = everything_in(state)
    with pytest.raises(StoreError, match=cause):
        Recognizer.open(state)
    assert everything_in(state) == before


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE templates SET sealed = (SELECT max(sealed) FROM templates)",
        "UPDATE heads SET sealed = x'00'",
        "DELETE FROM templates",
        "DELETE FROM local WHERE name = 'stamp'",
    ],
)
def test_caches_are_made_again_from_the_captures(recognizer, state, fingers, damage):
    sql(state, damage)
    with Recognizer.open(state) as reopened:
        assert [reopened.identify(fingers[n][4]).identity for n in range(3)] == ["ada", "bo", None]


ENROLLER = """
import os, signal, sys
from edge_vein import Recognizer
from edge_vein.synthesis.people import Sensor, captures

images = [captures(Sensor(), 7, number, 3) for number in range(20)]
with Recognizer.open(sys.argv[1] + "/warm-up") as recognizer:
    recognizer.enroll("warm-up", images[0])
for folder in sys.stdin:
    if os.fork() == 0:
        print(os.getpid(), flush=True)
        with Recognizer.open(folder.strip()) as recognizer:
            for number in range(20):
                recognizer.enroll(str(number), images[number])
                print("enrolled", flush=True)
        signal.pause()
    os.wait()
    print("dead", flush=True)
"""


def test_kill_at_any_moment_leaves_an_enrolment_whole_or_absent(tmp_path, fingers):
    """From the making of the state folder onwards. Forking spares each victim the imports."""
    command = [sys.executable, "-c", ENROLLER, str(tmp_path)]
    acknowledged_in_all = 0
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:
        for attempt, delay in enumerate(np.random.default_rng(0).uniform(0, 0.55, 80) ** 2):
            state = tmp_path / str(attempt)
            print(state, file=parent.stdin, flush=True)
            victim = int(parent.stdout.readline())
            time.sleep(delay)
            os.kill(victim, signal.SIGKILL)
            acknowledged = 0
            while "dead" not in parent.stdout.readline():
                acknowledged += 1
            with Recognizer.open(state) as recognizer:
                names = recognizer.identities()
                assert len(names) in (acknowledged, acknowledged + 1)
                assert all(recognizer.verify(name, fingers[int(name)][0]).accepted for name in names)
            assert all(len(stored_frames(state, name)) == 3 for name in names)
            assert sql(state, "SELECT count(*) FROM captures") == [(3 * len(names),)]
            acknowledged_in_all += acknowledged
    assert acknowledged_in_all > 0


def test_failure_before_the_commit_changes_nothing(recognizer, state, fingers):
    sql(state, "CREATE TRIGGER full BEFORE INSERT ON heads BEGIN SELECT RAISE(ABORT, 'disk is full'); END")
    with pytest.raises(StoreError, match="disk is full"):
        recognizer.enroll("cy", fingers[2][:3])
    assert recognizer.identities() == ["ada", "bo"]
    assert sql(state, "SELECT count(*) FROM captures") == [(6,)]
    assert recognizer.identify(fingers[0][4]).identity == "ada"


def test_store_of_format_1_still_opens(state):
    """Synthetic fingers, stored by the first release. These files never change."""
    old_store(state, "store-1")
    with Recognizer.open(state) as recognizer:
        assert (recognizer.identities(), recognizer.administrators()) == (["ada", "bo"], ["ada"])
        assert recognizer.identify(state / "probe-bo.jpg").identity == "bo"
    assert len(stored_frames(state, "ada")) == 2


def test_replaced_store_is_a_fault_not_a_stale_gallery(recognizer, state, fingers):
    Path(shutil.copy(state / "store.sqlite", state / "copy")).replace(state / "store.sqlite")
    with pytest.raises(StoreError, match="replaced"):
        recognizer.identify(fingers[0][4])
