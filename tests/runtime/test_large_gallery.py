"""A gallery with more fingers than it holds in memory. The limits are lowered, so a few are too many."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from edge_vein import EnrollmentError, Recognizer
from edge_vein.directory import matcher
from edge_vein.inference.bundle import Calibration
from edge_vein.matching.grid import Grid
from edge_vein.recognition import cache, gallery
from edge_vein.recognition.gallery import Block, Gallery, Member
from edge_vein.recognition.ranking import rank
from edge_vein.recognition.sample import Origin, Reference
from reading import matcher_of, named
from stores import sql

CALIBRATION = Calibration(location=3, scale=0.8, identities=100, measured_on=[])


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory, fingers):
    state = tmp_path_factory.mktemp("large") / "state"
    with Recognizer.open(state) as recognizer:
        for number in range(4):
            recognizer.enroll(str(number), fingers[number][:2])
    return state


@pytest.fixture
def large(enrolled, tmp_path, monkeypatch):
    monkeypatch.setattr(matcher, "HELD", 0)
    return shutil.copytree(enrolled, tmp_path / "large")


def test_fingers_on_disk_are_named_and_scored_as_those_in_memory(enrolled, large, fingers, monkeypatch):
    with Recognizer.open(large) as on_disk:
        monkeypatch.undo()
        with Recognizer.open(enrolled) as in_memory:
            assert [len(matcher_of(each).gallery.blocks[0].held) for each in (on_disk, in_memory)] == [0, 4]
            for number, name in ((1, "1"), (4, None)):
                probe = fingers[number][4]
                assert on_disk.identify(probe) == in_memory.identify(probe)
                assert on_disk.identify(probe).identity == name
                assert on_disk.scores(probe) == in_memory.scores(probe)


def test_a_finger_on_disk_cannot_enrol_twice_and_another_joins_its_block(large, fingers):
    with Recognizer.open(large) as recognizer:
        with pytest.raises(EnrollmentError, match="already enrolled, as 2"):
            recognizer.enroll("again", fingers[2][3:5])
        recognizer.enroll("4", fingers[4][:2])
    with Recognizer.open(large) as recognizer:
        assert [recognizer.identify(fingers[n][4]).identity for n in (0, 4)] == ["0", "4"]
    assert sql(large, "SELECT count(*) FROM heads") == [(1,)]


@pytest.mark.parametrize("damage", ["UPDATE templates SET sealed = x'00'", "DELETE FROM templates"])
def test_a_lost_template_is_made_again_from_its_captures(large, fingers, damage):
    sql(large, damage)
    with Recognizer.open(large) as recognizer:
        assert recognizer.identify(fingers[3][4]).identity == "3"
    assert sql(large, "SELECT count(*) FROM templates") == [(4,)]


def test_erasure_reaches_the_sketches_and_a_search_that_had_begun(large, fingers):
    with Recognizer.open(large) as recognizer:
        before = matcher_of(recognizer)
        recognizer.remove("1")
        after = matcher_of(recognizer).gallery
        (erased,) = before.gallery.ids - after.ids
        assert [len(page.sketches) for page in after.pages] == [6]
        for among in (None, [erased]):
            assert not before.pipeline.examine(fingers[1][4], before.gallery, 1e-4, among).matches
    assert erased not in str(
        sql(large, "SELECT credentials FROM heads UNION SELECT credentials FROM templates")
    )


def test_a_decision_neither_waits_for_the_stores_lock_nor_lets_go_of_it(large, fingers):
    take_lock = (
        f"import sqlite3; sqlite3.connect({str(large / 'store.sqlite')!r}, 0).execute('BEGIN IMMEDIATE')"
    )
    with Recognizer.open(large) as recognizer, closing(sqlite3.connect(large / "store.sqlite")) as writer:
        door = matcher_of(recognizer)
        writer.execute("BEGIN EXCLUSIVE")
        assert named(recognizer, door.pipeline.examine(fingers[1][4], door.gallery, 1e-4)) == "1"
        # A process loses its locks on a file when it closes any handle to it, unless SQLite holds that back.
        assert b"is locked" in subprocess.run([sys.executable, "-c", take_lock], capture_output=True).stderr


def random_member(rng, id):
    grids = (
        Grid.from_descriptors(each, np.ones((72, 160), bool))
        for each in rng.standard_normal((rng.integers(1, 4), 18, 40, 32), np.float32)
    )
    return Member(id, [Reference(each, b"", b"", Origin.THIS_SENSOR) for each in grids])


@pytest.mark.parametrize("seed", range(3))
def test_any_order_of_changes_gives_the_blocks_of_a_fresh_fit(seed, monkeypatch):
    monkeypatch.setattr(gallery, "BLOCK_SIZE", 3)
    monkeypatch.setattr(gallery, "_PAGE_SIZE", 2)
    rng, members, changing = np.random.default_rng(seed), {}, Gallery()
    for step in range(40):
        if members and rng.random() < 0.3:
            changing = changing.without(members.pop(rng.choice(list(members))).id)
        else:
            members[str(step)] = random_member(rng, str(step))
            changing = changing.with_member(members[str(step)])
    assert changing.ids == members.keys() and len(changing.pages) > 1
    for block in changing.blocks:
        fresh = Block.of([members[id] for id in block.ids])
        unpacked = cache.unpack_block(cache.block_key(block), cache.pack_block(block))
        assert cache.pack_block(unpacked) == cache.pack_block(fresh)
        assert all(changing.block_of[id] is block for id in block.ids)
    for id, member in members.items():
        assert list(rank(member.templates[-1], changing, CALIBRATION).passing(1e-6)) == [id]
