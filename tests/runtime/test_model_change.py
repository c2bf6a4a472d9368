"""Changing the model of a state folder, here between grid and vector templates."""

import io
import random
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from edge_vein import Recognizer, Sensor, StoreError, VeinError
from edge_vein.cli.main import main
from edge_vein.directory import model_trial
from edge_vein.directory.matcher import Matcher
from edge_vein.inference.bundle import DEFAULT_BUNDLE, Bundle
from edge_vein.recognition.enrolment import kept_frame
from edge_vein.storage.setup import Setup
from edge_vein.storage.state import open_store
from edge_vein.storage.store import Capture
from killing import killer
from operating import ManagedDoor, directory_at, everything_in, office_at, renamed_bundle
from runtime.test_inference_vectors import bundle  # noqa: F401
from vein_bridge.panel import Signal


@pytest.fixture
def vectors(request):
    return request.getfixturevalue("bundle")


def model(state, *arguments):
    return main(["model", *map(str, arguments), "--state", str(state)])


def kind_and_names(state, images):
    with Recognizer.open(state) as recognizer:
        return recognizer.manifest.template, [recognizer.identify(image).identity for image in images]


def test_change_and_undo_keep_everyone_and_bring_no_one_back(recognizer, state, vectors, fingers):
    with office_at(state) as office:
        office.change_person("ada", {"suspended": "yes"})
        office.enroll("Wilhelmina", fingers[2][:3])
    assert model(state, vectors, "--force") == 0
    with pytest.raises(StoreError, match="was changed while in use"):
        recognizer.identify(fingers[0][0])
    assert kind_and_names(state, [images[0] for images in fingers[:4]]) == (
        "vector",
        ["ada", "bo", "Wilhelmina", None],
    )
    with office_at(state) as office:
        office.remove("Wilhelmina")
        office.enroll("di", fingers[3][:1])
    assert b"Wilhelmina" not in b"".join(everything_in(state).values())
    assert model(state, "--undo") == 0
    assert kind_and_names(state, [images[4] for images in fingers[:4]]) == ("grid", ["ada", "bo", None, "di"])
    with office_at(state) as office:
        assert [person.suspended for person in office.people()] == ["yes", "no", "no"]


def test_refused_change_says_why_and_changes_nothing(recognizer, state, vectors, fingers, tmp_path, capsys):
    recognizer.enroll("cy", fingers[2][:1])
    with directory_at(state) as directory, directory.store.transaction(writing=True):
        (finger,) = directory.snapshot.fingers(directory.snapshot.find("cy"))
        directory.store.db.execute("DELETE FROM captures WHERE credential = ?", (finger.id,))
        blank = kept_frame(np.zeros((240, 320), np.float32), Sensor())
        directory.store.put_captures([Capture("blank", finger.id, "", 0, blank)])
    before = everything_in(state)
    for arguments, cause in [
        (["--undo"], "nothing to undo"),
        (["--shipped"], "already the model"),
        ([], "Name a bundle"),
        ([tmp_path], "not a bundle"),
        ([renamed_bundle(tmp_path / "weak", "weak", identities=20)], "calibrated on 20 identities"),
        ([vectors, "--force"], "No kept frame of cy"),
    ]:
        assert model(state, *arguments) == 2 and cause in capsys.readouterr().err
    assert everything_in(state) == before


def test_a_clearly_worse_model_is_refused_with_both_counts(recognizer, state, vectors, capsys):
    before = everything_in(state)
    assert model(state, vectors) == 2 and everything_in(state) == before
    error = capsys.readouterr().err
    assert "The present model, veincode, would let in 2 of 2 owners (6 of 6 tries)" in error
    assert "would let in 0 of 2 owners" in error and "clearly worse" in error and "--force" in error
    assert model(state, vectors, "--preview") == 0 and "clearly worse" in capsys.readouterr().out
    assert kind_and_names(state, [])[0] == "grid"


def test_fingers_with_one_frame_are_tried_too(state, fingers, tmp_path, capsys):
    with Recognizer.open(state) as recognizer:
        recognizer.enroll("ada", fingers[0][:1])
    assert model(state, renamed_bundle(tmp_path / "strict", "strict", location=90)) == 2
    assert "a moved copy" in capsys.readouterr().err
    assert model(state, renamed_bundle(tmp_path / "same", "same")) == 0
    assert "The new model, same, would let in 1 of 1 owners" in capsys.readouterr().out


@pytest.mark.parametrize("calibration", [{"location": -4}, {"location": 1, "scale": 0.05}], ids=str)
def test_a_model_that_lets_strangers_in_is_refused_or_forced_with_higher_thresholds(
    calibration, recognizer, state, fingers, tmp_path, capsys
):
    for number in range(2, 6):
        recognizer.enroll(f"person {number}", fingers[number][:3])
    lax = renamed_bundle(tmp_path / "lax", "lax", **calibration)
    assert model(state, lax) == 2 and "more often than it promises" in capsys.readouterr().err
    assert model(state, lax, "--force") == 0 and "raised to fit" in capsys.readouterr().out
    assert (
        kind_and_names(state, [images[4] for images in (fingers[0], *fingers[6:])])[1]
        == ["ada"] + [None] * 14
    )
    assert model(state, lax, "--force") == 2 and "already the model" in capsys.readouterr().err
    assert model(state, "--undo") == 0 and "kept its promise in 90 tries" in capsys.readouterr().out


def test_one_finger_that_a_poor_model_let_two_people_enrol_breaks_no_promise(
    state, fingers, tmp_path, capsys
):
    with Recognizer.open(
        state, model=renamed_bundle(tmp_path / "strict", "strict", location=90)
    ) as recognizer:
        for name, image in (("ada", fingers[0][0]), ("twice", fingers[0][1]), ("bo", fingers[1][0])):
            recognizer.enroll(name, [image])
    assert model(state, "--shipped") == 0
    assert "kept its promise in 8 tries" in capsys.readouterr().out


def test_a_large_store_is_sampled(recognizer, state, fingers, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(model_trial, "_MOST_FINGERS", 2)
    for name, images in (("cy", fingers[2]), ("di", fingers[3][:4])):
        recognizer.enroll(name, images)
    assert model(state, renamed_bundle(tmp_path / "same", "same"), "--preview") == 0
    printed = capsys.readouterr().out
    assert "2 of 4 fingers" in printed and int(re.search(r"of (\d+) tries", printed)[1]) <= 6


def test_status_names_a_release_with_a_newer_model_until_it_is_tried(state, vectors, fingers, capsys):
    def hinted():
        assert main(["status", "--state", str(state)]) == 0
        return "edge-vein model --shipped --preview" in capsys.readouterr().out

    with Recognizer.open(state, model=vectors) as recognizer:  # as if an earlier release had exported it
        recognizer.enroll("ada", fingers[0][:3])
    assert hinted() and model(state, "--shipped", "--preview") == 0
    assert "veincode, would let in 1 of 1" in capsys.readouterr().out
    assert not hinted() and kind_and_names(state, [])[0] == "vector"


def test_people_who_come_and_go_meanwhile_are_taken_in(recognizer, state, vectors, fingers):
    with directory_at(state) as directory:
        setup = Setup(Sensor(), Bundle.load(vectors).files, {})
        prepared = Matcher(directory.pipeline_for(setup)).following(directory.snapshot, directory.store)
        recognizer.remove("bo")
        recognizer.enroll("bo", fingers[2][:2])
        directory.switch_model(setup, prepared)
        assert len(directory.matcher.gallery.ids) == 2
    assert kind_and_names(state, [images[0] for images in fingers[:3]]) == ("vector", ["ada", None, "bo"])


def test_store_whose_bundle_this_release_cannot_run_takes_the_shipped_one(recognizer, state, fingers):
    with closing(open_store(state)) as store:
        shipped = Bundle.load()
        outdated = shipped.manifest.model_copy(update={"preprocessing": "gone"}).model_dump_json().encode()
        with store.transaction(writing=True):
            store.set_setup(replace(store.setup, model=shipped.files | {"manifest.json": outdated}))
    with pytest.raises(VeinError, match=r"needs preprocessing gone.* edge-vein model --shipped"):
        Recognizer.open(state)
    with office_at(state) as old, office_at(state.parent / "new") as new:
        old.backup(file := io.BytesIO(), "passphrase")
        new.restore(io.BytesIO(file.getvalue()), "passphrase")
    assert model(state, "--shipped") == 0
    for folder in (state, state.parent / "new"):
        assert kind_and_names(folder, [fingers[0][4]]) == ("grid", ["ada"])


def test_kill_at_any_step_leaves_one_model_whole(recognizer, state, vectors, fingers, tmp_path):
    kinds = set()
    with killer() as run:

        def attempt(calls):
            target = shutil.copytree(state, tmp_path / f"try {calls}")
            return target, run(["model", vectors, "--force", "--state", target], calls)

        steps = attempt(-1)[1]
        for calls in [*random.Random(0).sample(range(steps - 12), 8), *range(steps - 12, steps + 1)]:
            kind, names = kind_and_names(attempt(calls)[0], [fingers[0][0], fingers[1][0]])
            assert names == ["ada", "bo"]
            kinds.add(kind)
    assert kinds == {"grid", "vector"}


def test_door_works_throughout_and_restarts_with_its_old_setting(tmp_path, vectors, finger_files):
    door, ada = ManagedDoor(tmp_path, keys=f'model = "{DEFAULT_BUNDLE}"'), finger_files[0]
    with door.running(), ThreadPoolExecutor() as shell:
        door.office.enroll("ada", ada[:3])
        change, shown = shell.submit(model, door.state, vectors, "--force"), []
        while not change.done() or len(shown) < 2:
            shown.append(door.present(ada[len(shown) % 3]))
        assert change.result() == 0 and set(shown) == {Signal.GRANTED}
        assert door.present(ada[len(shown) % 3]) is Signal.GRANTED
    assert "fault" not in door.log.read_text() and kind_and_names(door.state, [])[0] == "vector"
    with door.running():
        assert model(door.state, "--undo") == 0
        assert door.present(ada[4]) is Signal.GRANTED
        assert len(door.records(kind="model changed")) == 2
