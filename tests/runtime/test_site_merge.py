"""Merging two copies of a site, with no database. tests/simulated has the real one."""

import random
import subprocess
import sys
from datetime import date

import pytest

from edge_vein.directory.change import Change
from edge_vein.directory.documents import NO_DOOR, Credential, Group, Lockdown, Person, Tombstone
from edge_vein.directory.snapshot import Snapshot
from edge_vein.directory.widening import group_widenings, widenings
from edge_vein.site.keys import KeyRing, new_secret, public_key_of
from edge_vein.site.ledger import ALTERED, LATER_RELEASE, Position, Update
from edge_vein.site.merge import everything, merge

ADA = Person(name="ada", groups=("a", "b", "c"))
EDITS = {
    "name": ["ada", "Ada L", "Ada K"],
    "suspended": [True, False],
    "role": ["member", "administrator"],
    "schedule": ["", "Mon 08:00-18:00", "Tue 08:00-18:00", "Mon-Fri 08:00-18:00"],
    "expires": [None, date(2030, 1, 1), date(2031, 1, 1)],
    "groups": [(), ("a",), ("a", "b"), ("b", "c")],
}


def changed(snapshot, door, *documents):
    change = Change(snapshot, door)
    for document in documents:
        change.put(document)
    return change.after


def merged(ours, theirs, door="here", **how):
    return merge(ours, Update(Position(), list(everything(theirs)), **how), door).after


def contents(snapshot):
    return {each.id: each.but(revision=0) for each in everything(snapshot)}


@pytest.mark.parametrize("seed", range(3))
def test_copies_converge_and_a_field_that_both_changed_never_widens_either(seed):
    rng = random.Random(seed)
    for _ in range(100):
        copies, field = dict.fromkeys("xyz", Snapshot([ADA])), rng.choice(list(EDITS))
        for door in copies:
            values = [value for value in EDITS[field] if value != getattr(ADA, field)]
            copies[door] = changed(copies[door], door, ADA.but(**{field: rng.choice(values)}))
        wishes, database = [copy.get(ADA.id) for copy in copies.values()], Snapshot([ADA])
        for door in rng.sample("xyz", 3) * 2:
            copies[door] = database = merged(copies[door], database, door)
        assert all(contents(copy) == contents(database) for copy in copies.values())
        ada = database.get(ADA.id)
        assert ada.suspended or not any(widenings(wish, ada) for wish in wishes)


def test_a_later_change_wins_whether_it_widens_or_not_and_an_earlier_copy_undoes_nothing():
    suspended = changed(Snapshot([ADA]), "x", ADA.but(suspended=True))
    let_in = changed(suspended, "y", ADA)
    assert merged(suspended, Snapshot([ADA])).get(ADA.id).suspended
    assert not merged(suspended, let_in).get(ADA.id).suspended
    assert not merged(let_in, suspended).get(ADA.id).suspended


def test_lockdown_at_a_door_that_was_cut_off_outlasts_one_that_ended_meanwhile():
    ended = changed(changed(Snapshot(), "x", Lockdown(on=True)), "x", Lockdown(on=False))
    begun = changed(Snapshot(), "y", Lockdown(on=True))
    assert merged(begun, ended).lockdown and merged(ended, begun).lockdown


def test_a_group_that_two_doors_narrowed_keeps_what_both_allow():
    group = Group(name="staff", doors=("front", "lab", "store"))
    one, other = group.but(doors=("front", "lab")), group.but(doors=("lab", "store"))
    both = merged(changed(Snapshot([group]), "x", one), changed(Snapshot([group]), "y", other)).get(group.id)
    assert both.doors == ("lab",) and not group_widenings(one, both)


def test_a_suspension_holds_at_a_door_that_was_put_back_to_before_it_lifted_one():
    disk_copy = Snapshot([ADA])
    lifted = changed(changed(disk_copy, "x", ADA.but(suspended=True)), "x", ADA)
    again = changed(disk_copy, "x", ADA.but(suspended=True))
    assert merged(again, lifted, "x").get(ADA.id).suspended and merged(lifted, again).get(ADA.id).suspended


def test_a_suspension_holds_at_a_door_that_never_heard_that_its_lift_was_committed():
    suspended = changed(Snapshot([ADA]), "x", ADA.but(suspended=True))
    database = changed(suspended, "x", ADA)
    database = changed(changed(database, "y", ADA.but(suspended=True)), "y", ADA)
    again = Change(suspended, "x")
    again.put(suspended.get(ADA.id), again=["suspended"])
    assert merged(again.after, database, "x").get(ADA.id).suspended


@pytest.mark.parametrize(
    "one, other",
    [
        ({"doors": ("vault",)}, {"doors": ("lab",)}),
        ({"schedule": "Mon"}, {"schedule": "Tue"}),
        ({"schedule": "Mon", "doors": ("lab",)}, {"schedule": "Tue", "doors": ("vault", "lab")}),
    ],
)
def test_a_group_whose_limits_conflict_admits_no_one_until_its_doors_are_set_again(one, other):
    group = Group(name="staff", doors=("lab", "vault"))
    x, y = (
        changed(Snapshot([group]), "x", group.but(**one)),
        changed(Snapshot([group]), "y", group.but(**other)),
    )
    result = merge(x, Update(Position(), list(everything(y))), "x")
    assert "staff admits no one" in result.closed[group.id] and group.id in result.to_send
    third = changed(Snapshot([group]), "z", group.but(doors=("lab",)))
    for copy in (
        result.after,
        merged(y, result.after),
        merged(third, result.after),
        merged(x, y, flaw=ALTERED),
    ):
        closed = copy.get(group.id)
        assert closed.doors == NO_DOOR and not any(map(closed.includes, group.doors))
    mended = changed(result.after, "y", result.after.get(group.id).but(doors=("lab",)))
    assert merged(result.after, mended).get(group.id).includes("lab")


@pytest.mark.parametrize("flaw", [ALTERED, LATER_RELEASE])
@pytest.mark.parametrize("also", [{"name": "Ada L"}, {"role": "administrator"}, {"groups": ()}])
def test_of_a_flawed_update_a_suspension_is_taken_alone_and_the_rest_comes_later(flaw, also):
    theirs = changed(Snapshot([ADA]), "x", ADA.but(suspended=True, **also))
    during = merged(Snapshot([ADA]), theirs, flaw=flaw)
    assert during.get(ADA.id).but(revision=0, history={}) == ADA.but(suspended=True)
    assert contents(merged(during, theirs)) == contents(theirs)


def test_erasure_takes_a_finger_that_another_door_added_meanwhile():
    finger = Credential(person=ADA.id, kind="finger")
    erased, enrolled = Snapshot([Tombstone(id=ADA.id)]), Snapshot([ADA, finger])
    for result in (merged(erased, enrolled), merged(enrolled, erased)):
        assert not result.people and not result.credentials


def test_of_a_flawed_update_only_restrictions_are_taken():
    bo = Person(name="bo", suspended=True)
    ours = Snapshot([ADA, bo])
    theirs = changed(ours, "x", ADA.but(suspended=True), bo.but(suspended=False), Person(name="cy"))
    assert [each.suspended for each in merged(ours, theirs, flaw=ALTERED).people.values()] == [True, True]


def test_a_new_key_is_taken_only_by_its_door_and_from_someone_who_has_the_present_one():
    ring, private = KeyRing([new_secret()]), new_secret()
    twice, public = ring.extended().extended(), public_key_of(private)
    assert ring.successor(twice.handover_to(public), private).keys == twice.keys
    assert not ring.successor(twice.handover_to(public), new_secret())
    assert not ring.successor(KeyRing([new_secret()]).extended().handover_to(public), private)
    assert not twice.successor(ring.extended().handover_to(public), private)
    assert not any(ring.successor(junk, private) for junk in (b"", bytes(32), bytes(200)))


def test_a_door_with_no_site_never_imports_the_driver(state):
    script = """
import sys
import edge_vein.cli.run, edge_vein.console.server
from edge_vein.cli.main import main
assert main(["add", "ada", "--state", sys.argv[1]]) == main(["remove", "ada", "--state", sys.argv[1]]) == 0
assert "psycopg" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, state], check=True, capture_output=True)
