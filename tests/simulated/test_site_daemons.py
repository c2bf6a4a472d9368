"""Real daemons on virtual devices, and a real PostgreSQL that is cut off, stalled, crashed and put back."""

import os
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.request import urlopen

import pytest

from edge_vein.api.client import is_running
from edge_vein.cli.main import main
from edge_vein.directory.documents import KINDS
from edge_vein.errors import VeinError
from edge_vein.storage.files import RECORDS_FILE
from edge_vein.storage.record_file import RecordFile
from operating import free_port, until
from sites import start, suspended
from vein_bridge.panel import Input, Signal

SEEDS = range(int(os.environ.get("SITE_SEEDS", "1")))


def test_demo(capsys):
    assert main(["demo-site"]) == 0
    assert "door unlocked" in capsys.readouterr().out


def test_rules_records_and_alarms_span_the_doors_and_a_computer_with_no_sensor(site, finger_files):
    ada, bo = finger_files[:2]
    (front, desk), port = site.of("front", "desk"), free_port()
    desk.config.write_text(f'state = "state"\nconsole_only = true\n[records]\n[console]\nport = {port}\n')
    lab = site.door("lab", "[site]\ncut_off_s = 3\nonly_administrators = true")
    desk.start()
    start(front, lab)
    desk.await_start()
    site.join(front, lab)  # while its daemon runs
    front.do("enroll", "ada", *ada[:3], "--admin")
    desk.do("enroll", "bo", *bo[:3])
    desk.do("group", "chemists", "--doors", "lab")
    until(lambda: all(door.admits(each[3]) for door in (front, lab) for each in (ada, bo)))
    until(lambda: "Every door has confirmed it" in desk.do("set", "bo", "--groups", "chemists"))
    assert (front.present(bo[3]), lab.present(bo[3])) == (Signal.DENIED, Signal.GRANTED)

    def seen_at_desk(*record):
        return record in [(row["event"], row["person"], row["door"]) for row in desk.all_records()]

    until(lambda: seen_at_desk("granted", "bo", "lab") and seen_at_desk("denied", "bo", "front"))
    assert {record["door"] for record in desk.office.call("GET", "records")} == {"desk", "front", "lab"}
    until(lambda: "Every door has confirmed it" in desk.do("door", "lockdown"))
    assert lab.present(bo[4]) is Signal.DENIED
    until(lambda: "Every door has confirmed it" in front.do("door", "normal") + front.do("set", "bo"))
    assert lab.present(bo[5]) is Signal.GRANTED
    assert "no lock" in desk.refusal("door", "unlock") and "no sensor" in desk.refusal("enroll", "cy")
    assert b"Edge Vein" in until(lambda: urlopen(f"http://127.0.0.1:{port}/login").read())
    front.give(Input.DOOR_OPENED)
    until(lambda: "The door was forced" in desk.doors()["front"]["alarms"])
    assert "at work" in desk.refusal("site", "invite", "front", "--out", site.folder / "file")

    lab.link.state = "stalled"
    until(lambda: "cut off from its site" in lab.office.status().faults.get("site", ""))
    assert (lab.present(bo[3]), lab.present(ada[3])) == (Signal.DENIED, Signal.GRANTED)
    assert "lab" in desk.do("set", "ada", "--card", "1:1").partition("not yet confirmed")[2]
    assert desk.doors()["lab"]["behind"] == 1
    lab.kill()
    start(lab)
    assert lab.present(bo[4]) is Signal.DENIED  # a restart does not start the time again
    lab.link.state = "up"
    until(lambda: not lab.office.status().faults and desk.doors()["lab"]["behind"] == 0)
    assert lab.present(bo[5]) is Signal.GRANTED


def test_new_door_encodes_many_in_the_background_and_follows_suspensions_on_a_full_disk(site, finger_files):
    from edge_vein import Recognizer
    from edge_vein.capture.sensor import Sensor
    from edge_vein.synthesis.people import captures

    front, lab = site.door("front"), site.door("lab")
    fingers = [captures(Sensor(), 11, identity, 2) for identity in range(40)]
    with Recognizer.open(front.state) as recognizer:
        for number, finger in enumerate(fingers):
            recognizer.enroll(f"person {number}", finger[0])
    start(lab)
    assert "lets in those that it has so far" in site.join(site.create(front), lab)
    # It encodes only on a core that is idle, so asking must leave it one.
    until(lambda: lab.doors()["lab"]["state"] == "online" and lab.office.identify(fingers[-1][0]), 300, 0.5)
    until(lambda: not lab.office.status().warnings)
    assert [lab.office.identify(finger[0]).identity for finger in fingers] == [
        f"person {n}" for n in range(40)
    ]
    assert lab.present(finger_files[0][0]) is Signal.DENIED

    with lab.disk_full():
        front.do("add", "ada")
        assert "not yet confirmed it: lab" in front.do("set", "person 0", "--suspended", "yes")
        until(lambda: suspended(lab, "person 0"))
    until(lambda: "ada" in lab.people() and not front.doors()["lab"]["behind"])
    assert lab.snapshot().find_person("person 0").suspended


class Story:
    """Acts at random doors, and notes what was acknowledged. Nothing is ever unsuspended."""

    def __init__(self, site, doors, fingers, seed):
        self.site, self.doors, self.random = site, doors, random.Random(seed)
        self.clock_errors = dict(zip(doors, (0, -40 * 86400, 3 * 86400), strict=True))
        self.unused_fingers, self.number = list(fingers), 0
        self.added, self.suspended, self.erased, self.perhaps_erased = set(), set(), set(), set()
        self.cards, self.enrolled, self.contested, self.dump = {}, {}, [], None

    def attempt(self, door, act):
        with suppress(VeinError, OSError, AssertionError):
            act(door.office)
            return True
        return False

    def someone(self):
        return self.random.choice(sorted(self.added - self.erased))

    def new_name(self):
        self.number += 1
        return f"person {self.number}"

    def add(self, door):
        name = self.new_name()
        if self.attempt(door, lambda office: office.add_person({"name": name})):
            self.added.add(name)

    def enrol(self, door):
        name, finger = self.new_name(), self.unused_fingers.pop()
        if self.attempt(door, lambda office: office.enroll(name, finger[:2])):
            self.added.add(name)
            self.enrolled[name] = finger

    def suspend(self, door, name=None):
        name = name or self.someone()
        if self.attempt(door, lambda office: office.change_person(name, {"suspended": "yes"})):
            self.suspended.add(name)

    def erase(self, door):
        self.perhaps_erased.add(name := self.someone())
        if self.attempt(door, lambda office: office.remove(name)):
            self.erased.add(name)

    def two_administrators(self, door):
        """One suspends someone while the other gives them their first card."""
        name = self.random.choice(sorted(self.added - self.erased - self.cards.keys()))
        self.cards[name], card = None, f"1:{len(self.cards) + 1}"
        with ThreadPoolExecutor() as pool:
            pool.submit(self.suspend, self.other_than(door), name)
            if self.attempt(door, lambda office: office.change_person(name, {"card": card})):
                self.cards[name] = card

    def one_finger_at_two_doors(self, door):
        finger, names = self.unused_fingers.pop(), (self.new_name(), self.new_name())

        def enrol(at, name, images):
            return self.attempt(at, lambda office: office.enroll(name, images))

        with ThreadPoolExecutor() as pool:
            done = list(pool.map(enrol, (door, self.other_than(door)), names, (finger[:3], finger[3:])))
        self.added.update(name for name, acknowledged in zip(names, done, strict=True) if acknowledged)
        self.contested.append(names)
        return done

    def other_than(self, door):
        return self.random.choice([other for other in self.doors if other is not door])

    def kill(self, door):
        door.kill()
        door.start(self.clock_errors[door])

    def cut(self, door):
        door.link.state = "cut"

    def stall(self, door):
        door.link.state = "stalled"

    def crash(self, _):
        self.site.cluster.stop()
        self.suspend(self.random.choice(self.doors))
        self.site.cluster.start()

    def put_back(self, _):
        self.site.put_back(self.dump)

    def mend(self):
        for door in self.doors:
            door.link.state = "up"
            door.await_start()


def contents(door):
    snapshot = door.snapshot()
    return {id: each.but(revision=0) for kind in KINDS.values() for id, each in snapshot.every(kind).items()}


def own_records(door, everyones=False):
    file = RecordFile(door.state / RECORDS_FILE)
    try:
        return Counter(row.id for rows in file.as_written() for row in rows if everyones or not row.door)
    finally:
        file.close()


@pytest.mark.parametrize("seed", SEEDS)
def test_doors_agree_and_lose_nothing_whatever_fails(site, finger_files, seed):
    doors = site.of("front", "lab", "store")
    story = Story(site, doors, finger_files, seed)
    for door in doors:
        door.start(story.clock_errors[door])
    story.mend()
    for door in doors * 6:
        story.add(door)
    assert sorted(story.one_finger_at_two_doors(doors[0])) == [False, True]
    story.dump = site.dump()

    troubles = [
        story.kill,
        story.kill,
        story.cut,
        story.cut,
        story.stall,
        story.crash,
        story.put_back,
        story.put_back,
    ]
    story.random.shuffle(troubles)
    acts = [story.add, story.suspend, story.erase, story.two_administrators]
    for trouble in troubles:
        troubled = story.random.choice(doors)
        story.enrol(story.random.choice(doors))
        story.suspend(troubled)
        trouble(troubled)
        for act in story.random.sample(acts, len(acts)):
            act(story.random.choice(doors))
        story.erase(troubled) if story.random.random() < 0.5 else story.suspend(troubled)
        if trouble == story.kill:
            story.one_finger_at_two_doors(story.other_than(troubled))
        if trouble != story.cut:  # a cut lasts through the next trouble
            story.mend()
    story.mend()

    def agreed():
        states = doors[0].doors().values() if doors[0].try_to("site", "doors")[0] == 0 else ()
        calm = states and all(s["state"] == "online" and not s["lag"] for s in states)
        return (calm and contents(doors[0]) == contents(doors[1]) == contents(doors[2])) or time.sleep(0.3)

    until(agreed)
    assert len(story.erased) >= 4 and len(story.suspended) >= 8 and story.enrolled
    for door in doors:
        assert is_running(door.state) and "Traceback" not in door.log.read_text()
        people = {person.name: person for person in door.snapshot().people.values()}
        assert not people.keys() & story.erased
        assert people.keys() >= story.added - story.perhaps_erased
        assert all(people[name].suspended for name in story.suspended & people.keys())
        assert all(people[name].card == card for name, card in story.cards.items() if card and name in people)
        assert all(len(people.keys() & set(names)) <= 1 for names in story.contested)
        for name, finger in story.enrolled.items():
            assert door.office.identify(finger[0]).identity == (name if name in people else None)

    def every_record_once():
        made = sum(map(own_records, doors), Counter())
        held = Counter(site.sql("SELECT id FROM edge_vein.records").split())
        everywhere = all(own_records(door, everyones=True) == made for door in doors)
        return (everywhere and held == made and set(made.values()) == {1}) or time.sleep(0.3)

    until(every_record_once)
    assert any(row["event"] == "site database changed" for row in doors[1].all_records())
    frames = set(site.sql("SELECT credential FROM edge_vein.frames").split())
    assert frames == doors[0].snapshot().credentials.keys()
