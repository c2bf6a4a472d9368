"""Tells an MQTT broker what happens at the door. Names go in payloads, never in topics."""

import json
import logging
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, Full, Queue

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from edge_vein.directory.controller import Controller
from edge_vein.directory.operations.alarms import standing
from edge_vein.errors import VeinError
from edge_vein.integrations.config import MqttConfig
from edge_vein.integrations.home_assistant import ENTRIES, LOCKDOWN, NORMAL, discovery, topic
from edge_vein.integrations.mqtt_commands import Commands
from edge_vein.records.record import Record
from edge_vein.settings import read_secret

_KEEPALIVE_SECONDS = 5  # a stalled link ends within twice this, and takes its unread commands with it
_BACKLOG = 1000
_STOP_SECONDS = 2
_CHANNEL = "mqtt"
_ALARM_KEYS = ("kind", "part", "what", "since", "times", "effect", "remedy")
log = logging.getLogger("edge-vein")


class Bridge:
    """The loop only puts records in a queue. A thread of this class hands them to paho."""

    def __init__(self, controller: Controller, config: MqttConfig, home: Path) -> None:
        self._controller, self._config = controller, config
        self._records: Queue[Record] = Queue(_BACKLOG)
        self._states: dict[str, str] | None = None  # as published on this connection, once it is set up
        self._given: dict[str, MQTTMessageInfo] = {}  # the alarms that paho has, by id
        self._stopping = threading.Event()
        self._client = client = _new_client(config, home)
        client.will_set(topic(config, "availability"), "offline", qos=1, retain=True)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._connected(reason)
        client.on_connect_fail = lambda *_: self._away("cannot be reached")
        client.on_disconnect = lambda *_: self._away("has gone away")
        self._commands = Commands(controller, config, client)
        client.message_callback_add(topic(config, "availability"), self._heard_availability)
        controller.alarms.open_channel(_CHANNEL, faults=False)
        client.connect_async(
            config.host, config.port or (8883 if config.tls else 1883), _KEEPALIVE_SECONDS, clean_start=True
        )
        client.loop_start()
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        self._thread.start()

    def hear(self, record: Record) -> None:
        if record.kind in ENTRIES:
            with suppress(Full):
                self._records.put_nowait(record)

    def close(self) -> None:
        self._stopping.set()
        self._thread.join(_STOP_SECONDS)  # a stalled broker must not hold up a restart

    def _run(self) -> None:
        while not (self._stopping.is_set() and self._records.empty()):
            with suppress(Empty):
                self._publish_entry(self._records.get(timeout=0.1))
            self._commands.tick()
            self._publish_alarms()
            self._publish_states()
        self._client.publish(topic(self._config, "availability"), "offline", retain=True)
        self._client.disconnect()
        self._client.loop_stop()
        self._commands.close()

    def _publish_entry(self, record: Record) -> None:
        """It is dropped while the broker is away, since a late one would mislead automations."""
        self._publish_event("entry", record.kind, record.person, record.detail, record.at)

    def _publish_alarms(self) -> None:
        """Each waits on the disk until the broker has it. After a break paho repeats what it was given."""
        alarms = self._controller.alarms
        for alarm in alarms.unsent(_CHANNEL):
            if given := self._given.get(alarm.id):
                if given.is_published():
                    alarms.sent(_CHANNEL, [alarm])
                    del self._given[alarm.id]
            elif self._client.is_connected():
                given = self._publish_event("alarm", alarm.subject, alarm.person, "", alarm.latest)
                if not given.rc:
                    self._given[alarm.id] = given

    def _publish_event(
        self, leaf: str, kind: str, person: str | None, detail: str, at: float
    ) -> MQTTMessageInfo:
        name, time = self._controller.snapshot.name(person), self._controller.clock.local(at)
        event = {
            "event_type": kind,
            "person": name or None,
            "detail": detail,
            "time": time.isoformat("T", "seconds"),
        }
        return self._client.publish(topic(self._config, leaf), json.dumps(event), qos=int(leaf == "alarm"))

    def _publish_states(self) -> None:
        """The broker keeps these, so they hold no name."""
        controller, published = self._controller, self._states
        if published is None:
            return
        alarms = [
            {key: getattr(alarm, key) for key in _ALARM_KEYS}
            for alarm in standing(controller)
            if not alarm.acknowledged
        ]
        states = {
            "availability": "online",
            "alarms": json.dumps({"alarms": alarms}),
            "faults": json.dumps({"faults": sorted(controller.faults)}),
            "lockdown": LOCKDOWN if controller.snapshot.lockdown else NORMAL,
        }
        if controller.door_open is not None:
            states["door"] = "open" if controller.door_open else "closed"
        for leaf, state in states.items() - published.items():
            if self._client.is_connected():
                self._client.publish(topic(self._config, leaf), state, retain=True)
                published[leaf] = state

    def _connected(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._controller.set_fault(
                "mqtt", f"The broker refused: {reason}. It must speak MQTT 5 and know the login."
            )
            return
        config, client = self._config, self._client
        log.info("Connected to the broker %s.", config.host)
        self._controller.set_fault("mqtt", None)
        self._commands.connected()
        device = json.dumps(discovery(config, self._controller.door_open is not None))
        client.publish(f"{config.discovery_prefix}/device/{config.id}/config", device, retain=True)
        self._states = {}

    def _heard_availability(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        """The will of a connection from before a power cut can come after this one's "online"."""
        if message.payload == b"offline" and not message.retain:
            self._states = {}

    def _away(self, how: str) -> None:
        self._states = None
        if not self._stopping.is_set() and "mqtt" not in self._controller.faults:
            self._controller.set_fault(
                "mqtt",
                f"The broker {self._config.host} {how}. Check the address, the network and any certificate.",
            )


def _new_client(config: MqttConfig, home: Path) -> Client:
    # Its own name, or two terminals with one id would throw each other off the broker in turn.
    client = Client(
        CallbackAPIVersion.VERSION2, f"edge-vein-{config.id}-{secrets.token_hex(4)}", protocol=MQTTv5
    )
    client.max_queued_messages_set(_BACKLOG)
    client.reconnect_delay_set(1, 10)
    if config.username:
        password = read_secret(home / config.password_file) if config.password_file else None
        client.username_pw_set(config.username, password)
    if config.tls:
        try:
            client.tls_set(str(home / config.ca_file) if config.ca_file else None)
        except OSError as error:
            raise VeinError(f"mqtt.ca_file {config.ca_file} cannot be used: {error}") from None
    return client


@contextmanager
def serving(controller: Controller, config: MqttConfig, home: Path) -> Iterator[None]:
    bridge = Bridge(controller, config, home)
    controller.listeners.append(bridge.hear)
    try:
        yield
    finally:
        bridge.close()
