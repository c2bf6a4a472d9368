"""Obeys commands from MQTT, unless they come late or may be meant for another door."""

import json
import math
import secrets
import time
from concurrent.futures import ThreadPoolExecutor

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.subscribeoptions import SubscribeOptions

from edge_vein.directory.controller import Actor, Controller
from edge_vein.directory.operations import door
from edge_vein.errors import VeinError
from edge_vein.integrations.config import MqttConfig
from edge_vein.integrations.home_assistant import LOCKDOWN, NORMAL, UNLOCK, topic

_COMMANDS = {
    ("unlock", UNLOCK): "unlock",
    ("lockdown/set", LOCKDOWN): "lockdown",
    ("lockdown/set", NORMAL): "normal",
}
_PROBE_EVERY_SECONDS = 1
_TWIN_GONE_SECONDS = 10
# Under MQTT 3, a retained command reaches a connected subscriber with its flag cleared.
_NEVER_RETAINED = SubscribeOptions(retainAsPublished=True, retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND)


class Commands:
    """A command carries no time. But the broker keeps order, so it was sent after the last answered probe."""

    def __init__(self, controller: Controller, config: MqttConfig, client: Client) -> None:
        self._actor, self._config, self._client = Actor(controller, "MQTT"), config, client
        self._worker = ThreadPoolExecutor(1, "mqtt commands")  # they wait for the loop and the disk
        self._own = secrets.token_hex(8)
        self._probed_at = self._answered_probe_at = self._twin_heard_at = -math.inf
        self._awaiting_answer = False
        client.on_message = lambda _client, _data, message: self._heard(message)
        client.on_subscribe = client.on_unsubscribe = lambda *_: self._answered()

    def connected(self) -> None:
        leaves = ["availability", "terminal", "lockdown/set", *["unlock"] * self._config.remote_unlock]
        self._probed_at, self._awaiting_answer = time.monotonic(), True
        self._client.subscribe([(topic(self._config, leaf), _NEVER_RETAINED) for leaf in leaves])
        self._introduce()

    def tick(self) -> None:
        config, now = self._config, time.monotonic()
        clash = f"Another terminal uses the MQTT id {config.id!r}. Give each its own id."
        self._actor.controller.set_fault("mqtt id", clash if self._has_twin() else None)
        if (
            self._client.is_connected()
            and not self._awaiting_answer
            and now > self._probed_at + _PROBE_EVERY_SECONDS
        ):
            self._probed_at, self._awaiting_answer = now, True
            self._client.unsubscribe(topic(config, "probe"))  # every broker answers, and no one else sees it
            if self._has_twin():
                self._introduce()

    def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)

    def _answered(self) -> None:
        self._answered_probe_at, self._awaiting_answer = self._probed_at, False

    def _introduce(self) -> None:
        self._client.publish(topic(self._config, "terminal"), self._own)

    def _has_twin(self) -> bool:
        return time.monotonic() < self._twin_heard_at + _TWIN_GONE_SECONDS

    def _heard(self, message: MQTTMessage) -> None:
        leaf, text = (
            message.topic.removeprefix(topic(self._config, "")),
            message.payload.decode(errors="replace"),
        )
        if message.retain:
            return
        if leaf == "terminal" and text not in ("", self._own):
            if not self._has_twin():
                self._introduce()
            self._twin_heard_at = time.monotonic()
        elif command := _COMMANDS.get((leaf, text)):
            self._worker.submit(self._obey, command, self._answered_probe_at)

    def _obey(self, command: str, asked_at: float) -> None:
        try:
            if command != "lockdown" and not self._config.remote_unlock:
                door.refuse(self._actor, command, "MQTT may not unlock here")
            if command != "lockdown" and self._has_twin():
                door.refuse(self._actor, command, "two terminals share the MQTT id")
            result = {"event_type": "done", "detail": door.COMMANDS[command](self._actor, asked_at)}
        except VeinError as error:
            result = {"event_type": "refused", "detail": str(error)}
        self._client.publish(topic(self._config, "result"), json.dumps(result | {"command": command}))
