"""Tells an MQTT broker what happens at the door. Names go in payloads, never in topics."""

import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, Full, Queue

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from edge_vein.directory.controller import Actor, Controller
from edge_vein.directory.operations.door import unlock
from edge_vein.errors import VeinError
from edge_vein.integrations.config import MqttConfig
from edge_vein.integrations.home_assistant import ENTRIES, UNLOCK, discovery, topic
from edge_vein.records.record import ALARMS, Record
from edge_vein.settings import read_secret

_KEEPALIVE_SECONDS = 5  # a stalled link ends within twice this, and takes its unread commands with it
_BACKLOG = 1000
_STOP_SECONDS = 2
# Under MQTT 3, a retained command reaches a connected subscriber with its flag cleared.
_NEVER_RETAINED = SubscribeOptions(retainAsPublished=True, retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND)
log = logging.getLogger("edge-vein")


class Bridge:
    """The loop only puts records in a queue. A thread of this class hands them to paho."""

    def __init__(self, controller: Controller, config: MqttConfig, home: Path) -> None:
        self._controller, self._config = controller, config
        self._records: Queue[Record] = Queue(_BACKLOG)
        self._states: dict[str, str] = {}  # as last published on this connection
        self._stopping = threading.Event()
        self._client = client = _new_client(config, home)
        client.will_set(topic(config, "availability"), "offline", qos=1, retain=True)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._connected(reason)
        client.on_connect_fail = lambda *_: self._away("cannot be reached")
        client.on_disconnect = lambda *_: self._away("has gone away")
        client.on_message = lambda _client, _data, message: self._commanded(message)
        client.connect_async(
            config.host, config.port or (8883 if config.tls else 1883), _KEEPALIVE_SECONDS, clean_start=True
        )
        client.loop_start()
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        self._thread.start()

    def hear(self, record: Record) -> None:
        if record.kind in ENTRIES + ALARMS:
            with suppress(Full):
                self._records.put_nowait(record)

    def close(self) -> None:
        self._stopping.set()
        self._thread.join(_STOP_SECONDS)  # a stalled broker must not hold up a restart

    def _run(self) -> None:
        while not (self._stopping.is_set() and self._records.empty()):
            with suppress(Empty):
                self._publish_record(self._records.get(timeout=0.1))
            self._publish_states()
        self._client.publish(topic(self._config, "availability"), "offline", retain=True)
        self._client.disconnect()
        self._client.loop_stop()

    def _publish_record(self, record: Record) -> None:
        """An alarm waits for the broker. An entry is dropped, since a late one would mislead automations."""
        alarm, at = (
            record.kind in ALARMS,
            self._controller.clock.local(record.at).isoformat(timespec="seconds"),
        )
        person = self._controller.snapshot.name(record.person) or None
        event = {"event_type": record.kind, "person": person, "detail": record.detail, "time": at}
        self._client.publish(
            topic(self._config, "alarm" if alarm else "entry"), json.dumps(event), int(alarm)
        )

    def _publish_states(self) -> None:
        controller, published = self._controller, self._states
        states = {"faults": json.dumps({"faults": sorted(controller.faults)})}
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
        if config.remote_unlock:
            client.subscribe(topic(config, "unlock"), options=_NEVER_RETAINED)
        device = json.dumps(discovery(config, self._controller.door_open is not None))
        client.publish(f"{config.discovery_prefix}/device/{config.id}/config", device, retain=True)
        client.publish(topic(config, "availability"), "online", retain=True)
        self._states = {}

    def _away(self, how: str) -> None:
        if not self._stopping.is_set() and "mqtt" not in self._controller.faults:
            self._controller.set_fault(
                "mqtt",
                f"The broker {self._config.host} {how}. Check the address, the network and any certificate.",
            )

    def _commanded(self, message: MQTTMessage) -> None:
        if self._config.remote_unlock and not message.retain and message.payload == UNLOCK.encode():
            with suppress(VeinError):
                unlock(Actor(self._controller, "MQTT"))


def _new_client(config: MqttConfig, home: Path) -> Client:
    client = Client(CallbackAPIVersion.VERSION2, f"edge-vein-{config.id}", protocol=MQTTv5)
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
