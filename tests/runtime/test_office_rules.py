"""Groups, holidays, open hours, PINs, visitors and scheduled backups, on a real store and the real loop."""

import io
import json
import random
import re
import time
from collections import Counter
from datetime import datetime, timedelta, timezone
from itertools import cycle
from zoneinfo import ZoneInfo

import pytest

from edge_vein.access.explanation import explain
from edge_vein.cli.main import main
from edge_vein.console.app import create_app
from edge_vein.console.config import ConsoleConfig
from edge_vein.directory.documents import Lockdown
from edge_vein.directory.operations import backups, open_hours
from edge_vein.directory.operations.privacy import VisitorErasure
from edge_vein.errors import VeinError
from edge_vein.terminal.config import DoorConfig
from edge_vein.terminal.loop import Terminal
from edge_vein.terminal.open_hours import PULSE_MS
from edge_vein.terminal.scheduled_backups import BackupsConfig, ScheduledBackups
from operating import PASSWORD, everything_in, office_at, until
from runtime.test_console import OWN, log_in
from runtime.test_loop import EMPTY, Devices
from vein_bridge.cards import Card
from vein_bridge.panel import Input, Pin

MONDAY = datetime(2060, 1, 5, tzinfo=timezone.utc)
UNLOCK_MS, CY = 500, [Card(1, 3), Pin("918273")]


@pytest.fixture
def office(recognizer, state):
    """Ada has finger 0 and bo finger 1. Cy has a card and a PIN."""
    with office_at(state, timezone.utc) as operations:
        operations.add_person({"name": "cy", "card": "1:3", "pin": "918273", "without_veins": "yes"})
        yield operations


@pytest.fixture
def clock(monkeypatch):
    """Both clocks stand still between calls."""

    class Clock:
        wall, steady = MONDAY.timestamp(), time.monotonic()

        def set(self, **since_monday):
            self.wall = (MONDAY + timedelta(**since_monday)).timestamp()
            self.steady += 1

        def wait(self, seconds):
            self.wall, self.steady = self.wall + seconds, self.steady + seconds

    monkeypatch.setattr(time, "time", lambda: still.wall)
    monkeypatch.setattr(time, "monotonic", lambda: still.steady)
    return (still := Clock())


class Door(Devices):
    def __init__(self, office, factors="vein"):
        super().__init__()
        office.controller.factors, self._controller = factors, office.controller
        self.terminal = Terminal(
            office.controller, self, self, DoorConfig(unlock_ms=UNLOCK_MS, factors=factors)
        )
        self.terminal.start()

    def check_reader(self):
        pass

    def give(self, *inputs):
        """Returns the pulses of one turn of the loop."""
        self.inputs, self.pulses_ms = list(inputs), []
        self.terminal.step()
        return self.pulses_ms

    def place(self, image):
        pulses = []
        for self.view in [image] * 3 + [EMPTY] * 6:
            pulses += self.give()
        return pulses


def lock_down(office, on):
    with office.actor.changing() as change:
        change.put(Lockdown(on=on))


def test_open_hours_wait_for_someone_and_end_with_anything_amiss(office, clock):
    open_hours.change(office.actor, "", "Mon-Fri 08:00-18:00", unattended=False)
    office.add_person(
        {
            "name": "guest",
            "role": "visitor",
            "expires": "2070-01-01",
            "card": "9",
            "pin": "1234",
            "without_veins": "yes",
        }
    )
    door = Door(office)

    def unlocked(**at):
        clock.set(**at)
        return door.give() == [PULSE_MS]

    assert not unlocked(hours=9) and door.give(Card(0, 9), Pin("1234"), Input.EXIT) == [UNLOCK_MS] * 2
    assert not unlocked(hours=9)
    door.give(*CY)
    assert unlocked(hours=17, minutes=59) and set(door.give(Input.EXIT)) == {PULSE_MS}  # no shorter one
    assert not unlocked(hours=18) and not unlocked(days=1, hours=9)
    assert not unlocked(days=2, hours=7) and door.give(*CY) == [UNLOCK_MS] and unlocked(days=2, hours=8)
    lock_down(office, True)
    assert not unlocked(days=2, hours=9)
    lock_down(office, False)
    assert not unlocked(days=2, hours=9) and door.give(*CY) and unlocked(days=2, hours=9)
    door = Door(office)  # a restart
    assert not unlocked(days=2, hours=9) and door.give(*CY) and unlocked(days=2, hours=9)
    office.call("POST", "holidays", {"day": "2060-01-07"})
    assert not unlocked(days=2, hours=9)
    open_hours.change(office.actor, "", "daily", unattended=True)
    assert unlocked(days=3) and not unlocked(days=20_000) and unlocked(days=3)


def test_door_may_stand_open_in_open_hours_and_is_held_once_they_end(office, clock):
    open_hours.change(office.actor, "", "Mon 00:00-01:00", unattended=True)
    door, heard = Door(office), []
    office.controller.listeners.append(lambda record: heard.append(f"{record.kind} {record.detail}".strip()))
    for seconds, inputs in ((0, []), (1, [Input.DOOR_OPENED]), (3598, []), (2, []), (30, [])):
        clock.wait(seconds)
        door.give(*inputs)
    assert heard == ["open hours began", "door opened", "open hours ended", "door held open"]


@pytest.mark.parametrize("factors", ["vein", "card+vein", "pin+vein", "two-veins"])
def test_relay_moves_only_for_all_of_one_persons_factors_or_in_open_hours(office, fingers, clock, factors):
    office.enroll("ada", fingers[2][:3], label="left")
    office.change_person("ada", {"card": "1:1", "pin": "1111"})
    office.change_person("bo", {"card": "1:2", "pin": "2222"})
    open_hours.change(office.actor, "", "Tue", unattended=False)
    chance, door, opened = random.Random(factors), Door(office, factors), Counter()
    shown = {
        "ada": 0,
        "bo": 1,
        "ada 2": 2,
        "ada's card": Card(1, 1),
        "bo's card": Card(1, 2),
        "cy's card": CY[0],
    }
    shown |= {"ada's PIN": Pin("1111"), "cy's PIN": CY[1]}
    ways = {
        "vein": [("ada",), ("bo",), ("ada 2",)],
        "card+vein": [("ada's card", "ada"), ("ada's card", "ada 2"), ("bo's card", "bo")],
        "pin+vein": [("ada's PIN", "ada"), ("ada's PIN", "ada 2")],
        "two-veins": [("ada", "ada 2"), ("ada 2", "ada")],
    }[factors] + [("cy's card", "cy's PIN")]
    tries = (
        ways * 2
        + [tuple(chance.sample(list(shown), 2)) for _ in range(10)]
        + [("bo's card", "ada"), ("bo", "bo")]
    )
    attended, views = False, [cycle(images[3:]) for images in fingers]  # the same image again is no lift
    for number, pair in enumerate(chance.sample(tries, len(tries))):
        tuesday, locked = number >= len(tries) - 5, chance.random() < 0.2
        lock_down(office, locked)
        clock.wait(100 + 86_400 * (number == len(tries) - 5))  # past any pause, and any first factor
        attended &= not locked
        assert bool(door.give()) == attended
        for count, name in enumerate(pair, 1):
            given = shown[name]
            pulses = door.place(next(views[given])) if isinstance(given, int) else door.give(given)
            allowed = not locked and bool({pair[:count], (name,)} & set(ways))
            assert bool(pulses) == allowed, (pair, locked)
            attended |= allowed and tuesday
            opened[allowed] += 1
    assert opened[True] > 3 < opened[False]


def test_five_wrong_pins_withdraw_it_however_slowly_they_come(office, state, caplog):
    caplog.set_level("DEBUG")
    door = Door(office)
    for wrong in (4, 4):
        assert not door.give(*[CY[0], Pin("564738")] * wrong) and door.give(*CY) == [UNLOCK_MS]
    office.add_person({"name": "di", "card": "4", "pin": "4444", "without_veins": "yes"})
    for _ in range(5):  # another's entry keeps the pause away
        assert door.give(CY[0], Pin("564738"), Card(0, 4), Pin("4444")) == [UNLOCK_MS]
    assert not door.give(*CY)
    until(lambda: not office.person("cy").pin)
    assert not Door(office).give(*CY)
    assert office.call("GET", f"people/{office.id_of('cy')}/access")["rule"] == "no PIN"
    office.change_person("cy", {"pin": "918273"})
    until(lambda: door.give(*CY))
    office.export_people(exported := io.BytesIO())
    held = json.dumps(
        [office.call("GET", f"people/{office.id_of('cy')}/everything"), office.call("GET", "people")]
    )
    everything = b"".join(
        [*everything_in(state).values(), exported.getvalue(), (held + caplog.text).encode()]
    )
    assert not re.search(rb"\b(918273|564738)\b", everything) and office.person("cy").pin[:32] not in held


def test_restarts_give_no_more_tries_at_a_pin(office, state):
    for _ in range(5):
        with office_at(state) as restarted:
            assert not Door(restarted).give(CY[0], Pin("564738"))
            restarted.controller.alarms.save()
            until(lambda alarms=restarted.controller.alarms: 5 not in alarms.wrong_pins.values())
    assert not office.person("cy").pin and b"$" not in (state / "alarms.json").read_bytes()


@pytest.mark.parametrize("named", [True, False])
def test_limits_pass_once_in_the_repeated_autumn_hour(recognizer, state, clock, monkeypatch, named):
    """In Berlin, 02:30 comes at 00:30 and at 01:30 UTC."""
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Asia/Tokyo" if named else "Europe/Berlin")
        time.tzset()
        with office_at(state, ZoneInfo("Europe/Berlin") if named else None) as office:
            office.change_person("ada", {"expires": "2060-10-31 02:30"})
            office.change_person("bo", {"starts": "2060-10-31 02:30"})
            seen = []
            for minutes in (29, 30, 61, 91):
                clock.wall = datetime(2060, 10, 31, tzinfo=timezone.utc).timestamp() + 60 * minutes
                people = [n for n in ("ada", "bo") if explain(office.person(n), office.controller).may_enter]
                seen.append((f"{office.controller.clock.now():%H:%M %Z %z}", *people))
    time.tzset()
    assert seen == [
        ("02:29 CEST +0200", "ada"),
        ("02:30 CEST +0200", "bo"),
        ("02:01 CET +0100", "bo"),
        ("02:31 CET +0100", "bo"),
    ]


def test_commands_set_the_rules_and_say_which_decides(office, state, capsys):
    def run(*arguments):
        return main([*arguments, "--state", str(state)]), "".join(capsys.readouterr())

    assert run("group", "staff", "--schedule", "daily")[0] == run("set", "ada", "--groups", "Staff")[0] == 0
    assert run("why", "ada") == (
        0,
        "Yes. They get in with their finger. It is allowed by the group staff (Mon-Sun, at every door).\n",
    )
    today = str(datetime.now().date())
    for _ in range(2):
        assert run("holiday", today, "--name", "Outing")[0] == 0
    assert run("why", "ada") == (1, "No. Their hours fall on a holiday (Outing), and do not name holidays.\n")
    assert run("why", "bo")[0] == 0 and "card, and then PIN" in run("why", "cy")[1]
    assert [run("holiday", today, "--remove")[0] for _ in range(2)] == [0, 2] and run("why", "ada")[0] == 0
    assert (
        "No door is called 'frnt'" in run("group", "STAFF", "--doors", "frnt")[1]
        and run("why", "ada")[0] == 1
    )
    assert "stay out until you set theirs: ada" in run("group", "staff", "--remove")[1]
    assert run("group", "staff")[0] == 0 and run("why", "ada")[0] == 1  # a new group, of the same name
    assert run("set", "ada", "--groups", "")[0] == 0 and run("why", "ada")[0] == 0
    assert "2031-01-06" in run("holidays", "--country", "de", "--region", "by", "--year", "2031")[1]
    assert "2032-01-02" in run("holidays", "--country", "uk", "--region", "scotland", "--year", "2032")[1]
    assert run("set", "bo", "--expires", "1.1.2090 17:00")[0] == 0
    assert "with their finger, until 2090-01-01 17:00." in run("why", "bo")[1]
    for wrong in (["set", "ada", "--groups", ","], ["holidays", "--country", "XX"], ["open-hours", "always"]):
        assert run(*wrong)[0] == 2


def test_a_new_namesake_does_not_let_a_restore_undo_an_erasure(office):
    erased = office.call("POST", "people", {"name": "Quinn"})["id"]
    office.backup(file := io.BytesIO(), PASSWORD)
    office.call("DELETE", f"people/{erased}")
    namesake = office.call("POST", "people", {"name": "Quinn"})["id"]
    with pytest.raises(VeinError, match="Quinn was erased or removed, and would be back"):
        office.restore(file, PASSWORD, replace=False)
    assert office.id_of("Quinn") == namesake


def test_restore_does_not_loosen_the_rules_unasked(office):
    ids = [office.call("POST", "groups", {"name": name, "schedule": "weekdays"})["id"] for name in "abc"]
    office.change_person("ada", {"groups": "a"})
    open_hours.change(office.actor, "", "daily", unattended=True)
    office.backup(file := io.BytesIO(), PASSWORD)
    open_hours.change(office.actor, "", "", unattended=False)
    office.call("PATCH", f"groups/{ids[0]}", {"schedule": "Mon"})
    office.call("PATCH", f"groups/{ids[1]}", {"doors": "lab"})
    office.call("DELETE", f"groups/{ids[2]}")
    office.call("POST", "holidays", {"day": "2090-01-01"})
    assert sorted(office.restore(file, PASSWORD, replace=True)["objections"]) == [
        "The group a (ada) would gain access: longer or other hours.",
        "The group b (empty) would gain access: more doors.",
        "The group c (empty) would gain access: it was removed, and would be back.",
        "These would no longer be holidays: 2090-01-01.",
    ]
    assert office.call("GET", "groups")[0]["schedule"] == "Mon-Fri" and not office.controller.door.open_hours


def test_why_asks_for_a_card_where_the_pin_of_someone_without_veins_cannot_come_first(office):
    office.controller.factors = "pin+vein"
    office.change_person("ada", {"pin": "4711", "without_veins": "yes"})
    assert explain(office.person("ada"), office.controller).rule == "no card number"


@pytest.mark.parametrize("since", [{"role": "member", "expires": ""}, {"expires": "2090-01-01"}])
def test_restore_does_not_have_a_former_visitor_erased(office, since):
    office.change_person("ada", {"role": "visitor", "expires": "2020-01-01"})
    office.backup(file := io.BytesIO(), PASSWORD)
    office.change_person("ada", since)
    with pytest.raises(VeinError, match="ada would be a visitor until 2020-01-01, and then erased"):
        office.restore(io.BytesIO(file.getvalue()), PASSWORD)


def test_visitor_is_erased_in_time_and_not_by_a_leap_of_the_clock(office, clock):
    office.change_person("ada", {"role": "visitor", "expires": "2060-01-05 17:00"})
    office.change_person("bo", {"expires": "2060-01-05"})
    erasure = VisitorErasure(office.controller, keep_days=2)
    for days, wait, left in ((400, 600, 3), (1, 7200, 3), (2.6, 7200, 3), (2.8, 7200, 2)):
        clock.set(days=days)
        for seconds in (0, wait):
            clock.wait(seconds)
            erasure.tick()
        assert len(office.people()) == left
    assert [person.name for person in office.people()] == ["bo", "cy"]


def test_export_has_all_about_one_person_and_nothing_about_another(office):
    office.change_person("ada", {"consent_on": "1.2.2027", "consent_to": "Works council"})
    held = office.call("GET", f"people/{office.id_of('ada')}/everything")
    assert (held["consent_on"], held["consent_to"], len(held["fingers"][0]["frames"])) == (
        "2027-02-01",
        "Works council",
        3,
    )
    assert [record["event"] for record in held["records"]] == ["person changed"] and '"cy"' not in json.dumps(
        held
    )


def test_scheduled_backups_keep_the_last_few_and_alarm_when_one_fails(office, tmp_path, clock, monkeypatch):
    (tmp_path / "phrase").write_text(PASSWORD)
    folder, controller = tmp_path / "disk", office.controller
    job = ScheduledBackups(
        controller, BackupsConfig(folder=folder, passphrase_file="phrase", keep=2), tmp_path
    )

    def days_kept(**at):
        clock.wait(301)
        clock.set(**at)
        job.tick()
        return sorted(path.name[-9:-7] for path in folder.glob("edge-vein-*"))

    assert days_kept(hours=4) == [] and [alarm.subject for alarm in controller.alarms.standing()] == [
        "backup"
    ]
    folder.mkdir()
    (folder / "mine.backup").touch()
    assert days_kept(hours=4) == days_kept(days=1, hours=2) == ["05"] and not controller.alarms.standing()
    old = max(folder.glob("edge-vein-*"))
    old.with_name(old.name.replace("01-05", "01-02")).touch()
    assert days_kept(days=4, hours=3) == ["05", "09"]
    whole = backups.backup
    monkeypatch.setattr(
        backups, "backup", lambda *given: [b"".join(whole(*given))[:-20]]
    )  # a disk that loses the end
    assert days_kept(days=5, hours=9) == ["05", "09"] and "backup" in controller.faults
    assert (folder / "mine.backup").exists()


def test_console_manages_the_rules(office):
    office.set_password("boss", PASSWORD)
    browser, cy = create_app(office.controller, ConsoleConfig()).test_client(), office.id_of("cy")
    log_in(browser, "boss")

    def post(url, **form):
        form |= {"_once": str(random.random()), "_page": "/rules"}
        return browser.post(url, data=form, headers=OWN, follow_redirects=True)

    assert "Saved &lt;b&gt;: Mon-Fri, at every door" in post("/group", name="<b>", schedule="weekdays").text
    assert "2031-12-25" in post("/holidays/public", country="DE", region="", year="2031").text
    assert "Mon, once someone has come in" in post("/open-hours", hours="mon", unattended="no").text
    assert "same PIN twice" in post(f"/person/pin?id={cy}", pin="1234", pin_again="1235").text
    assert "Their access starts 2090-01-01 09:00" in post(f"/person?id={cy}", starts="1.1.2090 9:00").text
    for agreed, starts in (({}, 2090), ({"agreed": "on"}, 2030)):
        preview = post("/people/import", file=(io.BytesIO(b"name,starts\ncy,2030-01-01"), "a.csv"))
        assert "cy: an earlier start" in preview.text
        post(preview.request.path, **agreed)
        assert office.person("cy").starts.year == starts
    made = post(f"/person/token?id={office.id_of('boss')}", purpose="hr", password=PASSWORD)
    assert "ev_" in made.text and "ev_" not in browser.get(made.request.path).text
