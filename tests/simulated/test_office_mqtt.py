"""The real daemon and a real mosquitto."""

import json
import signal
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edge_vein.cli.main import main
from edge_vein.console.certificate import make_certificate
from edge_vein.directory.operations.door import FRESH_SECONDS
from killing import forker
from operating import AWKWARD_NAME, ManagedDoor, free_port, until
from runtime.test_relay import SteppedDoor, Visitor
from vein_bridge.panel import Input, Signal

BASE = "edge-vein/front/"
DISCOVERY = "homeassistant/device/front/config"


class Broker:
    def __init__(self, folder):
        self.port, self._settings = free_port(), folder / "mosquitto.conf"
        self._settings.write_text(f"user root\nlistener {self.port} 127.0.0.1\nallow_anonymous true\n")

    @contextmanager
    def running(self, more=""):
        self._settings.write_text(self._settings.read_text() + more)
        with subprocess.Popen(["mosquitto", "-c", self._settings]) as process:
            try:
                until(self._listens)
                yield process
            finally:
                process.kill()

    @contextmanager
    def listener(self):
        """Yields a client whose `heard` gives the payloads on a topic."""
        client, messages, subscribed = Client(CallbackAPIVersion.VERSION2), [], []
        client.on_message = lambda *arguments: messages.append(arguments[2])
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.heard = lambda topic: [
            m.payload.decode() for m in messages if m.topic in (topic, BASE + topic)
        ]
        client.topics = lambda: {message.topic for message in messages}
        client.connect("127.0.0.1", self.port)
        client.subscribe("#")
        client.loop_start()
        try:
            until(lambda: subscribed)
            yield client
        finally:
            client.disconnect()
            client.loop_stop()

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture
def broker(tmp_path):
    return Broker(tmp_path)


def door_on(broker, folder, more=""):
    return ManagedDoor(folder, f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\nid = "front"\n{more}')


def events(client, topic):
    return [(event["event_type"], event["person"]) for event in map(json.loads, client.heard(topic))]


def test_home_assistant_hears_of_the_door_and_cannot_open_it(tmp_path, broker, finger_files):
    door = door_on(broker, tmp_path)
    with broker.running(), broker.listener() as home:
        with door.running() as daemon:
            until(lambda: home.heard("availability") == ["online"] and home.heard("door") == ["closed"])
            home.publish(BASE + "unlock", "UNLOCK", qos=1).wait_for_publish()
            door.office.enroll(AWKWARD_NAME, finger_files[0][:3])
            door.office.enroll(AWKWARD_NAME, finger_files[1][:3], duress=True)
            shown = [door.present(images[3]) for images in finger_files[:3]]
            assert shown == [Signal.GRANTED, Signal.GRANTED, Signal.DENIED] and door.pulses_ms == [3000] * 2
            until(lambda: events(home, "entry") == [("granted", AWKWARD_NAME)] * 2 + [("denied", None)])
            until(lambda: events(home, "alarm") == [("duress", AWKWARD_NAME)])
            door.give(Input.DOOR_OPENED)
            door.show_camera(tmp_path / "absent.png", *[tmp_path / "absent.png"] * 30)
            until(
                lambda: home.heard("door")[-1] == "open" and '{"faults": ["camera"]}' in home.heard("faults")
            )
            daemon.kill()
        until(lambda: home.heard("availability") == ["online", "offline"])
        device = json.loads(home.heard(DISCOVERY)[0])
        assert (
            device["dev"]["identifiers"]
            and device["o"]["name"]
            and device["cmps"].pop("unlock") == {"p": "button"}
        )
        assert len({part["unique_id"] for part in device["cmps"].values() if part["p"]}) == 7
        announced = {part["state_topic"] for part in device["cmps"].values()} - {BASE + "result"}
        assert home.topics() == {
            *announced,
            device["availability_topic"],
            DISCOVERY,
            BASE + "unlock",
            BASE + "terminal",
        }
        assert "duress" in device["cmps"]["alarm"]["event_types"]
        with broker.listener() as latecomer:  # the broker keeps the state, and no names
            until(lambda: len(latecomer.topics()) == 6)
            assert latecomer.topics() == {
                DISCOVERY,
                *(BASE + leaf for leaf in ("availability", "door", "faults", "alarms", "lockdown")),
            }
            assert "duress" in latecomer.heard("alarms")[0] and "Zo" not in latecomer.heard("alarms")[0]


def test_remote_unlock_obeys_only_a_fresh_command(tmp_path, broker):
    door = door_on(broker, tmp_path, "remote_unlock = true")
    with broker.running(), broker.listener() as home:
        home.publish(BASE + "unlock", "UNLOCK", qos=1, retain=True).wait_for_publish()
        with door.running():
            until(lambda: home.heard("availability") == ["online"])
            button = json.loads(home.heard(DISCOVERY)[0])["cmps"]["unlock"]
            home.publish(button["command_topic"], button["payload_press"], retain=True)
            home.publish(button["command_topic"], b"\xffopen")
            home.publish(button["command_topic"], button["payload_press"])
            door.await_record("remote unlock")
            assert (door.press(), door.pulses_ms) == (Signal.SHOW_ADMIN, [3000])
            assert len(door.records(kind="remote unlock")) == 1
        until(lambda: home.heard("availability")[-1] == "offline")


def test_among_arbitrary_events_each_command_unlocks_once(tmp_path, broker, finger_files):
    settings = f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\nid = "front"\nremote_unlock = true'
    door = SteppedDoor(tmp_path, finger_files, settings)
    with broker.running(), broker.listener() as home, forker() as parent:

        def command():
            # The door's news shows that this daemon is connected. It says "online" once it has subscribed.
            until(lambda: home.heard("door")[-1:] == ["closed"])
            door.give(Input.DOOR_OPENED)
            until(lambda: home.heard("door")[-1] == "open" and home.heard("availability")[-1:] == ["online"])
            before = events(home, "entry").count(("remote unlock", None))
            home.publish(BASE + "unlock", "UNLOCK", retain=True)  # which no restart may obey either
            home.publish(BASE + "unlock", "UNLOCK")
            until(lambda: events(home, "entry").count(("remote unlock", None)) > before)

        visitor = Visitor(door, parent, finger_files, seed=0)
        visitor.visit(rounds=3, commands=[command])
    assert visitor.pulses["finger"] and visitor.pulses["asked"] == 6


def test_absent_or_stalled_broker_delays_nothing(tmp_path, broker, finger_files):
    door, ada = door_on(broker, tmp_path), finger_files[0]
    with door.running() as daemon:
        door.office.enroll("ada", ada[:3], duress=True)
        until(lambda: "cannot be reached" in door.office.status().faults.get("mqtt", ""))
        assert door.present(ada[3]) is Signal.GRANTED
        with broker.running() as mosquitto, broker.listener() as home:
            until(lambda: home.heard("availability") == ["online"])
            mosquitto.send_signal(signal.SIGSTOP)
            assert [door.present(image) for image in ada[:4]] == [Signal.GRANTED] * 4
            until(lambda: "gone away" in door.office.status().faults.get("mqtt", ""))
            assert door.present(ada[4]) is Signal.GRANTED
            entries, alarms = len(home.heard("entry")), len(set(home.heard("alarm")))
            mosquitto.send_signal(signal.SIGCONT)
            until(lambda: door.office.status().faults == {} and len(set(home.heard("alarm"))) > alarms)
            assert entries == 0  # the one from before the broker was there was not kept
            mosquitto.send_signal(signal.SIGSTOP)
            daemon.terminate()
            assert daemon.wait(15) == 0
    assert door.pulses_ms == [3000] * 6


def test_login_and_tls(tmp_path, broker, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "localhost")
    make_certificate(pem := tmp_path / "broker.pem")
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "logins", "door", "sesame"], check=True)
    secured = f"allow_anonymous false\npassword_file {tmp_path / 'logins'}\ncertfile {pem}\nkeyfile {pem}\n"
    (tmp_path / "mosquitto.conf").write_text(f"user root\nlistener {broker.port} 127.0.0.1\n")
    login = 'tls = true\nusername = "door"\npassword_file = "password"\n'
    with broker.running(secured):
        for password, trust, fault in [
            ("sesame", "", "cannot be reached"),
            ("wrong", 'ca_file = "broker.pem"', "The broker refused"),
            ("sesame\n", 'ca_file = "broker.pem"', None),
        ]:
            door = door_on(broker, tmp_path, login + trust)
            door.config.write_text(door.config.read_text().replace("127.0.0.1", "localhost"))
            (tmp_path / "password").write_text(password)
            door.log.write_text("")
            with door.running():
                until(
                    lambda door=door, fault=fault: (
                        (fault or "Connected to the broker") in door.log.read_text()
                    )
                )


def results(client):
    return [(each["command"], each["event_type"]) for each in map(json.loads, client.heard("result"))]


def test_alarm_outlasts_an_outage_and_a_restart_and_reaches_a_late_subscriber(tmp_path, broker, finger_files):
    door, ada = door_on(broker, tmp_path), finger_files[0]
    with door.running() as daemon:
        door.office.enroll("ada", ada[:3], duress=True)
        assert door.present(ada[3]) is Signal.GRANTED
        until(lambda: (file := door.state / "alarms.json").exists() and "duress" in file.read_text())
        daemon.kill()
    with broker.running(), broker.listener() as home, door.running():
        until(lambda: events(home, "alarm") == [("duress", "ada")])
        with broker.listener() as late:
            until(lambda: any("duress" in state for state in late.heard("alarms")))
            assert main(["door", "acknowledge", "--state", str(door.state)]) == 0
            until(lambda: late.heard("alarms")[-1] == '{"alarms": []}')
        until(lambda: "duress" not in (door.state / "alarms.json").read_text())


@pytest.mark.parametrize("may_unlock", [False, True])
def test_lockdown_ends_only_where_mqtt_may_unlock(tmp_path, broker, may_unlock):
    door = door_on(broker, tmp_path, f"remote_unlock = {json.dumps(may_unlock)}")
    with broker.running(), broker.listener() as home, door.running():
        until(lambda: home.heard("availability") == ["online"])
        switch = json.loads(home.heard(DISCOVERY)[0])["cmps"]["lockdown"]
        home.publish(switch["command_topic"], switch["payload_on"])
        until(lambda: home.heard(switch["state_topic"])[-1:] == [switch["payload_on"]])
        home.publish(BASE + "unlock", "UNLOCK")
        home.publish(switch["command_topic"], switch["payload_off"])
        ending = [("unlock", "refused"), ("normal", "done")] if may_unlock else [("normal", "refused")]
        until(lambda: results(home) == [("lockdown", "done"), *ending])
        assert door.office.status().lockdown is not may_unlock
        assert (door.press(), door.pulses_ms) == (Signal.SHOW_ADMIN, [])
        door.await_record("command refused")


def test_command_that_waited_for_a_frozen_daemon_is_too_late(tmp_path, broker):
    door = door_on(broker, tmp_path, "remote_unlock = true")
    with broker.running(), broker.listener() as home, door.running() as daemon:
        until(lambda: home.heard("availability") == ["online"])
        daemon.send_signal(signal.SIGSTOP)
        home.publish(BASE + "unlock", "UNLOCK")
        time.sleep(FRESH_SECONDS + 0.2)  # short of the keep-alive's limit, so the link survives
        daemon.send_signal(signal.SIGCONT)
        door.await_record("command refused", "", "unlock: the command came too late")
        assert (door.press(), door.pulses_ms) == (Signal.SHOW_ADMIN, [])


def test_two_doors_with_one_id_say_so_and_neither_opens(tmp_path, broker):
    doors = [door_on(broker, tmp_path / name, "remote_unlock = true") for name in "ab"]
    with broker.running(), broker.listener() as home, doors[0].running(), doors[1].running():
        until(
            lambda: all("MQTT id 'front'" in door.office.status().faults.get("mqtt id", "") for door in doors)
        )
        home.publish(BASE + "unlock", "UNLOCK")
        until(lambda: results(home) == [("unlock", "refused")] * 2)
        assert [(door.press(), door.pulses_ms) for door in doors] == [(Signal.SHOW_ADMIN, [])] * 2
        assert "offline" not in home.heard("availability")
