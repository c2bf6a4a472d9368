"""What moves the real daemon's relay: arbitrary events, and a frozen camera. .ci/faults tries more seeds."""

import json
import os
import random
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

import camera_fakes
from edge_vein import Recognizer, VeinError
from killing import ForkedDoor, forker
from operating import office_at, until
from vein_bridge.panel import Input, Signal

SEEDS = range(int(os.environ.get("EDGE_VEIN_SEEDS", 1)))
UNLOCK_MS = 1234
PEOPLE = {"admin": {"role": "admin"}, "member": {}, "expired": {"expires": "2025-01-01"}}
FRAMES_PER_VIEW = 6
EMPTY = np.zeros((240, 320))


class SteppedDoor(ForkedDoor):
    """With PEOPLE enrolled. Each turn of the daemon's loop reads one frame and one line of input."""

    def __init__(self, folder, finger_files, settings=""):
        super().__init__(folder, f"[door]\nunlock_ms = {UNLOCK_MS}\nenrolment_timeout_s = 300\n{settings}")
        self._marks = self._pulses_seen = 0
        Recognizer.open(self.state).close()
        with office_at(self.state) as office:
            for (name, details), images in zip(PEOPLE.items(), finger_files, strict=False):
                office.enroll(name, images[:3])
                office.change_person(name, details)
            for number, (name, details) in enumerate(PEOPLE.items()):
                without_veins = {"card": f"1:{number}", "pin": f"471{number}", "without_veins": "yes"}
                office.add_person({"name": f"{name} by card", **details, **without_veins})

    def enter(self, *lines):
        self._append("inputs.txt", "\n".join(lines))

    def steps(self, count):
        """Waits for that many turns, however slow the machine, and returns how many pulses are new."""
        self._append("inputs.txt", "\n" * count + Input.DOOR_CLOSED.value)
        self._marks += 1
        until(lambda: self.log.read_text().count("input: door closed") == self._marks)
        outputs = map(json.loads, (self.folder / "panel.jsonl").read_text().split("\n")[:-1])
        pulses_ms = [output["relay_ms"] for output in outputs if "relay_ms" in output]
        assert set(pulses_ms) <= {UNLOCK_MS}
        new, self._pulses_seen = len(pulses_ms) - self._pulses_seen, len(pulses_ms)
        return new


class Visitor:
    """Does arbitrary things at a door, and knows which of them may move the relay."""

    def __init__(self, door, parent, finger_files, seed):
        self._door, self._parent, self._chance = door, parent, random.Random(seed)
        self._images = dict(zip([*PEOPLE, "stranger"], finger_files, strict=False))
        self._store, self._away = door.state / "store.sqlite", door.state / "away"
        self._daemon = ExitStack()
        self._permitted, self._finger, self._served = {"admin", "member"}, None, False
        self._owed = False
        self.pulses = Counter()

    def visit(self, rounds, commands=()):
        """Each of `commands` is authorised to unlock, and returns once the daemon has obeyed."""
        unlocks = [self.exit_button, *commands]
        acts = [
            *unlocks,
            *[self.next_person] * 5,
            self.swap_finger,
            self.button,
            self.limit,
            self.ask,
            self.card_and_pin,
        ]
        acts += [self.camera_fault, self.store_fault, self.restart]
        with self._daemon:
            self.restart()
            for _ in range(rounds):
                for act in self._chance.sample(acts, len(acts)):
                    act()
                    self._account(asked=act in unlocks)
        assert "Traceback" not in self._door.log.read_text()

    def next_person(self):
        self._door.show_camera("lift")
        self._finger, self._served = None, False
        self._account(FRAMES_PER_VIEW)
        self.swap_finger()

    def swap_finger(self):
        self._finger = self._chance.choice(["member", *self._images])
        self._door.show_camera(self._chance.choice(self._images[self._finger][3:]))
        self._account(FRAMES_PER_VIEW)

    def exit_button(self):
        self._door.give(Input.EXIT)

    def button(self):
        self._door.give(self._chance.choice([Input.PRESS, Input.HOLD, Input.DOOR_OPENED]))

    def card_and_pin(self):
        """Only a permitted person's own pair may unlock, and not even that in a pause or an enrolment."""
        self._door.show_camera("lift")
        self._account(FRAMES_PER_VIEW)
        self._finger, self._owed = None, False
        for card, pin in self._chance.sample([(0, 0), (1, 1), (2, 2), (1, 0), (7, 0)], 3):
            self._door.enter(f"card 1:{card}", f"pin 471{pin}")
            pulses = self._door.steps(1)
            assert pulses <= (card == pin < 2)
            self.pulses.update(card=pulses)

    def limit(self):
        if "member" in (person.name for person in self._door.office.people()):  # the button can remove them
            self._permitted ^= {"member"}
            self._door.office.change_person("member", {"suspended": str("member" not in self._permitted)})

    def ask(self):
        """A shell may ask whose finger that is. It may not open the door."""
        assert self._door.office.identify(self._images["admin"][0]).accepted
        with pytest.raises(VeinError, match="request cannot be read"):
            self._door.office.call("POST", "unlock")

    def camera_fault(self):
        self._door.show_camera("absent.png")

    def store_fault(self):
        self._store.rename(self._away)
        until(lambda: "store" in self._door.office.status().faults)
        self.next_person()
        self._finger = None
        self._door.show_camera("lift")
        self._account(FRAMES_PER_VIEW)
        self._away.rename(self._store)

    def restart(self):
        self._daemon.close()
        self._daemon.enter_context(self._door.forked(self._parent))
        assert self._door.next_signal() in (Signal.READY, Signal.PAUSED)  # a pause outlasts a restart
        self._finger, self._served = None, False

    def _account(self, steps=1, asked=False):
        """A finger that was owed its entry may have had it just before the last act took effect."""
        for_a_finger = self._door.steps(steps) - asked
        owed = self._finger in self._permitted and not self._served and self._store.exists()
        assert 0 <= for_a_finger <= (owed or self._owed)
        self._served |= bool(for_a_finger and self._finger)
        self._owed = owed and not self._served
        self.pulses.update(finger=for_a_finger, asked=int(asked))


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return tmp_path_factory.mktemp("camera") / "scene.npz"


@pytest.fixture(scope="module")
def parent(scene):
    path = os.pathsep.join([str(Path(camera_fakes.__file__).parent), os.environ.get("PYTHONPATH", "")])
    with forker(PYTHONPATH=path, FAKE_VIEW=str(scene)) as process:
        yield process


@pytest.mark.parametrize("seed", SEEDS)
def test_relay_moves_only_for_a_permitted_finger_a_card_and_pin_or_the_exit_button(
    parent, tmp_path, finger_files, seed
):
    visitor = Visitor(SteppedDoor(tmp_path, finger_files), parent, finger_files, seed)
    visitor.visit(rounds=3)
    assert visitor.pulses["finger"] and visitor.pulses["asked"] and visitor.pulses["card"]


@pytest.mark.parametrize("seed", SEEDS)
def test_frozen_camera_never_unlocks_again(parent, scene, tmp_path, fingers, finger_files, seed):
    door, chance = SteppedDoor(tmp_path, finger_files), random.Random(seed)
    virtual = 'kind = "virtual"\nfeed = "camera.txt"'
    door.config.write_text(
        door.config.read_text().replace(virtual, 'kind = "picamera2"\nwidth = 320\nheight = 240')
    )
    finger = chance.choice(fingers[1][3:])

    def show(view, noise=0):
        np.savez(draft := scene.with_name("draft.npz"), view=view, noise=noise)
        draft.replace(scene)

    def camera_fault():
        assert door.steps(5) == 0
        return door.office.status().faults.get("camera", "")

    def lift():
        """For longer than a dropout, so that the same finger would count again."""
        show(EMPTY)
        until(lambda: not camera_fault())
        assert door.steps(chance.randrange(30, 40)) == 0

    def enter():
        lift()
        show(finger, noise=1)
        assert until(lambda: door.steps(3)) == 1

    def freeze():
        show(finger)
        until(lambda: "frozen" in camera_fault())

    show(EMPTY)
    with door.forked(parent):
        assert door.next_signal() is Signal.READY
        enter()
        freeze()
        lift()  # as when the camera is reset, and gives black frames before the old one
        freeze()
    with door.forked(parent):  # a restart knows nothing of that frame
        assert door.next_signal() is Signal.READY
        freeze()
        enter()
