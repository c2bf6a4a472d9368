"""An enrolment, an entry and a refusal, on the real daemon with synthetic veins."""

import tempfile
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from edge_vein.capture.dataset import Dataset
from edge_vein.capture.sensor import Sensor
from edge_vein.errors import VeinError
from edge_vein.recognizer import Recognizer
from edge_vein.synthesis.people import write_set
from edge_vein.terminal.virtual_door import VirtualDoor
from vein_bridge.panel import Signal


def demo(arguments: Namespace) -> None:
    print("The daemon runs on a virtual camera and panel. All three people are synthetic.\n", flush=True)
    sensor = Sensor(modality=arguments.modality)
    with tempfile.TemporaryDirectory(prefix="edge-vein-demo-") as folder:
        door = VirtualDoor(Path(folder))
        write_set(door.folder / "people", sensor, identities=3, seed=1)
        admin, newcomer, stranger = Dataset.open(door.folder / "people").identities.values()
        with Recognizer.open(door.state, sensor) as recognizer:
            recognizer.enroll("administrator", admin[:3], admin=True)
        act = partial(step, door, sensor.part)
        with door.running():
            act("A newcomer tries the door", Signal.DENIED, partial(door.present, newcomer[0]))
            act("The button is pressed", Signal.SHOW_ADMIN, door.press)
            act("The administrator authorises", Signal.PLACE, partial(door.present, admin[3]))
            for n, expected in enumerate((Signal.PLACE, Signal.PLACE, Signal.ENROLLED), 1):
                act(f"Placement {n} of 3", expected, partial(door.present, newcomer[n]))
            act("The newcomer tries again", Signal.GRANTED, partial(door.present, newcomer[4]))
            act("A stranger tries", Signal.DENIED, partial(door.present, stranger[0]))


def step(door: VirtualDoor, part: str, story: str, expected: Signal, act: Callable[[], Signal]) -> None:
    pulses_before = len(door.pulses_ms)
    shown = act()
    relay = "".join(f", door unlocked for {ms} ms" for ms in door.pulses_ms[pulses_before:])
    print(f"{story:<30} {shown.value.replace('finger', part)}{relay}", flush=True)
    if shown is not expected:
        raise VeinError(f"The lights should have shown {expected.value!r}. The log:\n{door.log.read_text()}")
