"""The door's topics, and the message from which Home Assistant makes a device of them."""

from importlib.metadata import version

from edge_vein.integrations.config import MqttConfig
from edge_vein.records.record import ALARMS, Kind

ENTRIES = (Kind.GRANTED, Kind.DENIED, Kind.EXIT, Kind.REMOTE_UNLOCK)
UNLOCK, LOCKDOWN, NORMAL = "UNLOCK", "LOCKDOWN", "NORMAL"


def topic(config: MqttConfig, leaf: str) -> str:
    return f"edge-vein/{config.id}/{leaf}"


def discovery(config: MqttConfig, has_contact: bool) -> dict[str, object]:
    parts: dict[str, dict[str, object]] = {
        "entry": {"p": "event", "name": "Entry", "event_types": ENTRIES},
        "alarm": {"p": "event", "name": "Alarm", "event_types": ALARMS},
        "door": {"p": "binary_sensor", "device_class": "door", "payload_on": "open", "payload_off": "closed"},
        "faults": {
            "p": "binary_sensor",
            "device_class": "problem",
            "value_template": "{{ 'ON' if value_json.faults else 'OFF' }}",
            "json_attributes_topic": topic(config, "faults"),
        },
        "alarms": {
            "p": "binary_sensor",
            "name": "Alarms",
            "device_class": "safety",
            "value_template": "{{ 'ON' if value_json.alarms else 'OFF' }}",
            "json_attributes_topic": topic(config, "alarms"),
        },
        "lockdown": {
            "p": "switch",
            "name": "Lockdown",
            "command_topic": topic(config, "lockdown/set"),
            "payload_on": LOCKDOWN,
            "payload_off": NORMAL,
        },
        "result": {"p": "event", "name": "Command", "event_types": ["done", "refused"]},
        "unlock": {"p": "button", "name": "Unlock", "payload_press": UNLOCK},
    }
    for leaf, part in parts.items():
        part["command_topic" if leaf == "unlock" else "state_topic"] = topic(config, leaf)
        part["unique_id"] = f"edge-vein-{config.id}-{leaf}"
    for leaf, wanted in (("door", has_contact), ("unlock", config.remote_unlock)):
        if not wanted:
            parts[leaf] = {"p": parts[leaf]["p"]}  # a bare platform removes one that was announced before
    return {
        "dev": {"identifiers": [f"edge-vein-{config.id}"], "name": config.name, "model": "Edge Vein"},
        "o": {"name": "edge-vein", "sw_version": version("edge-vein")},
        "availability_topic": topic(config, "availability"),
        "cmps": parts,
    }
