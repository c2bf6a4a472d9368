"""Five images of each finger of sdumla train, and the classifier names the sixth."""

from typing import Any

from vein_models.capsnet.method import CAPSNET
from vein_models.data import split
from vein_models.train import trained_network

from .lab import Lab
from .measures import Outputs


def run(lab: Lab) -> dict[str, str]:
    trained = lab.train("capsnet", lab.part("sdumla", lambda files: files[:-1]))
    network: Any = trained_network(trained)
    probes = Outputs.of(
        network.scores, CAPSNET.reads, split(lab.data / "sdumla")[0], lambda files: files[-1:]
    )
    return probes.both_ways(_closed_set) | lab.at_a_door(trained, "fvusm")


def _closed_set(probes: Outputs) -> dict[str, float]:
    right = (probes.shifts.amax(0).argmax(1).numpy() == probes.owners) & probes.usable
    return {"Closed set": 100 * right.mean()}
