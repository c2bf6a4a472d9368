"""Alarms, the door's commands and the pause, on the real loop stepped by hand."""

import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from edge_vein import VeinError
from edge_vein.api.in_process import to_controller
from edge_vein.cli.main import main
from edge_vein.directory.controller import Controller
from edge_vein.directory.operations import alarms, door
from edge_vein.integrations import notifications
from edge_vein.integrations.config import NotificationsConfig
from edge_vein.records.alarms import ALARMS_FILE, Alarms
from edge_vein.records.record import ALARMS, Kind, Record
from edge_vein.records.recorder import RecordsConfig
from edge_vein.records.wording import EVENTS
from operating import PASSWORD, Office, until
from runtime.test_loop import EMPTY, Devices, running
from vein_bridge.panel import Input, Signal


class Running(Controller):
    running = True


class Run:
    """One run of the loop, from a start to a stop."""

    def __init__(self, office, devices, steps):
        self.office, self.controller, self.devices, self.steps = office, office.controller, devices, steps

    def present(self, frame):
        self.devices.view = frame
        pulses = self.steps(3)
        self.devices.view = EMPTY
        return pulses + self.steps(6)

    def give(self, what):
        self.devices.inputs = [what]
        return self.steps(2)

    def command(self, name, **query):
        with ThreadPoolExecutor(1) as caller:
            reply = caller.submit(self.office.call, "POST", f"door/{name}", **query)
            until(lambda: self.steps() is not None and reply.done())
        return reply.result()["done"]

    def alarms(self):
        return [(each.part or each.kind, each.person) for each in alarms.standing(self.controller)]

    def details(self, kind):
        return [each.detail for each in self.office.records({"kind": kind}, 9)[0]]


@pytest.fixture
def start(recognizer, state):
    @contextmanager
    def one_run():
        with closing(Running(state, records=RecordsConfig())) as controller:
            office, devices = Office(to_controller(controller), controller), Devices()
            with running(office, devices, devices) as steps:
                steps(6)
                yield Run(office, devices, steps)
            controller.alarms.save()

    return one_run


def test_lockdown_admits_only_administrators_and_outlasts_a_restart_and_a_restore(start, fingers, tmp_path):
    with (tmp_path / "backup").open("w+b") as backup:
        with start() as run:
            run.office.change_person("ada", {"role": "administrator"})
            run.office.backup(backup, PASSWORD)
            assert "is locked down" in run.command("lockdown") and "already" in run.command("lockdown")
        with start() as run:
            run.office.restore(backup, PASSWORD, replace=True)
            run.steps(6)
            assert [run.present(fingers[1][3]), run.present(fingers[0][3]), run.give(Input.EXIT)] == [0, 1, 1]
            with pytest.raises(VeinError, match="not unlocked: the door is locked down"):
                run.command("unlock")
            with pytest.raises(VeinError, match="too late"):
                run.command("normal", asked_at=time.monotonic() - 18)
            assert "is over" in run.command("normal") and "was not locked down" in run.command("normal")
            assert run.present(fingers[1][4]) == 1 and run.details("denied") == ["lockdown"]
            assert [len(run.details(kind)) for kind in ("lockdown", "lockdown ended")] == [1, 1]


def test_unlock_says_and_records_what_happened(start, monkeypatch):
    with start() as run:
        assert run.command("unlock") == "The door was unlocked."
        with pytest.raises(VeinError, match="too late"):
            run.command("unlock", asked_at=time.monotonic() - 18)
        for part in ("panel", "relay"):
            run.devices.broken = {part}
            with pytest.raises(VeinError, match="controller does not answer"):
                run.command("unlock")
        run.devices.broken = set()
        monkeypatch.setattr(door, "FRESH_SECONDS", 0.01)
        with pytest.raises(VeinError, match="too late"):  # the loop is stuck
            door.unlock(run.office.actor)
        run.steps(3)
        assert len(run.devices.pulses_ms) == len(run.details("remote unlock")) == 1
        assert len(run.details("command refused")) == 4


def test_commands_need_the_daemon_and_status_says_that_it_is_down(recognizer, state, capsys):
    for action in ("unlock", "lockdown", "normal", "acknowledge"):
        assert main(["door", action, "--state", str(state)]) == 2
        assert "nothing was done" in capsys.readouterr().err
    assert main(["status", "--state", str(state)]) == 0
    said = capsys.readouterr()
    assert "not running" in said.err and "lockdown: no" in said.out


def test_pause_is_an_alarm_and_outlasts_a_restart(start, fingers):
    with start() as run:
        for finger in fingers[2:7]:
            run.present(finger[0])
        assert run.alarms() == [("repeated refusals", "")] and run.office.status().paused
        alarms.acknowledge(run.office.actor, run.controller.alarms.standing()[0].id)
    with start() as run:
        assert (run.devices.shown[0], run.present(fingers[0][3]), run.alarms()) == (Signal.PAUSED, 0, [])
        run.controller.alarms.paused_until = time.time() - 1  # as when the power was off for long
    with start() as run:
        assert run.present(fingers[0][3]) == 1 and not run.office.status().paused


def test_alarm_stands_until_it_is_mended_or_acknowledged(start, state):
    with start() as run:
        for kind in (Kind.HELD_OPEN, Kind.FORCED):
            run.controller.tell(Record(kind))
        run.controller.tell(Record(Kind.DURESS, run.office.id_of("bo")))
        run.devices.broken = {"camera"}
        run.steps()
        before = run.controller.alarms.standing()
    assert b"bo" not in (state / ALARMS_FILE).read_bytes()
    with start() as run:  # the camera works again
        assert run.controller.alarms.standing() == before[:3] and before[3].subject == "camera"
        run.controller.tell(Record(Kind.DOOR_CLOSED))
        run.controller.tell(Record(Kind.FORCED))
        with pytest.raises(VeinError, match="come again"):  # from a page that showed only the first
            alarms.acknowledge(run.office.actor, before[1].id)
        assert run.alarms() == [("duress", "bo"), ("door forced", "")]
        assert "2 times since" in alarms.standing(run.controller)[1].text
        run.devices.broken = {"camera"}
        run.steps()
        for alarm in run.controller.alarms.standing():
            alarms.acknowledge(run.office.actor, alarm.id)
        assert [(each["part"], each["acknowledged"]) for each in run.office.status().alarms] == [
            ("camera", True)
        ]


def test_what_was_mended_during_a_restart_goes_and_only_a_fault_that_lasts_is_sent(tmp_path, monkeypatch):
    (board := Alarms(tmp_path)).hear(Record(Kind.HELD_OPEN))
    for part in ("camera", "mqtt"):
        board.fault_began(part)
    board.save()
    (board := Alarms(tmp_path)).open_channel("mail", faults=True)
    board.review(["camera"], door_open=False)
    assert (len(board.standing()), board.unsent("mail")) == (3, [])
    for clock in ("time", "monotonic"):
        monkeypatch.setattr(time, clock, (getattr(time, clock)() + 60).__float__)
    for _ in range(2):
        board.review(["camera"], door_open=False)
    assert [alarm.subject for alarm in board.standing() + board.unsent("mail")] == ["camera"] * 2


def test_every_kind_of_alarm_has_words():
    assert set(EVENTS) == set(ALARMS)


@pytest.mark.parametrize("seed", range(3))
def test_no_alarm_is_lost_among_restarts_and_outages(tmp_path, seed):
    def restarted():
        (again := Alarms(tmp_path)).open_channel("test", faults=False)
        return again

    chance, board, raised, sent = random.Random(seed), restarted(), [], []
    for at in range(200):
        step = chance.choice(["raise", "raise", "close", "acknowledge", "send", "restart"])
        if step == "raise":
            board.hear(Record(chance.choice(ALARMS), at=at))
            raised.append(at)
        elif step == "close":
            board.hear(Record(Kind.DOOR_CLOSED))
        elif step == "acknowledge" and board.standing():
            assert board.acknowledge(chance.choice(board.standing()).id, ())
        elif step == "send":
            board.sent("test", some := board.unsent("test")[: chance.randrange(3)])
            sent += some
        elif step == "restart":
            board.save()
            standing, board = board.standing(), restarted()
            assert board.standing() == standing
    assert [alarm.latest for alarm in sent + board.unsent("test")] == raised


def test_flood_pushes_out_no_other_alarm_and_a_damaged_file_stops_nothing(tmp_path):
    (tmp_path / ALARMS_FILE).write_text('{"standing": [')
    (board := Alarms(tmp_path)).open_channel("test", faults=False)
    for kind in [Kind.DURESS] + [Kind.FORCED] * 2500:
        board.hear(Record(kind))
    assert len(board.unsent("test")) <= 1000 and board.unsent("test")[0].subject == "duress"


@pytest.fixture
def webhook():
    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.heard += [body] * (server.status == 200)
            self.send_response(server.status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.heard, server.status = [], 503
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


def test_apprise_sends_an_alarm_after_an_outage_and_a_restart(start, webhook, tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    (tmp_path / "urls").write_text(f"\ufeff# the guard\r\n\r\n json://127.0.0.1:{webhook.server_port} \r\n")
    config = NotificationsConfig(urls_file="urls", name="Front door")
    with start() as run, notifications.serving(run.controller, config, tmp_path):
        run.controller.tell(Record(Kind.DURESS, run.office.id_of("ada")))
        until(lambda: "line 3" in run.controller.faults.get("notifications", ""))
    webhook.status = 200
    with start() as run, notifications.serving(run.controller, config, tmp_path):
        until(lambda: run.alarms() == [("duress", "ada")])
        (message,) = webhook.heard
        assert message["title"] == "Front door: A duress finger was used" and "(ada)" in message["message"]
        for text, cause in [("# none yet", "no address"), ("\nnosuch://secret", "^Line 2 of urls is not")]:
            (tmp_path / "urls").write_text(text)
            with (
                pytest.raises(VeinError, match=cause),
                notifications.serving(run.controller, config, tmp_path),
            ):
                pass
