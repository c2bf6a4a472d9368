"""Five images of each finger of sdumla train, and the classifier names the sixth."""

from vein_models.data import split

from .lab import Lab
from .measures import Outputs


def run(lab: Lab) -> dict[str, str]:
    trained = lab.train("capsnet", lab.part("sdumla", lambda files: files[:-1]))
    probes = Outputs.of(trained, split(lab.data / "sdumla")[0], lambda files: files[-1:], "scores")
    return probes.both_ways(_closed_set) | lab.at_a_door(trained, "fvusm")


def _closed_set(probes: Outputs) -> dict[str, float]:
    right = (probes.shifts.amax(0).argmax(1).numpy() == probes.owners) & probes.usable
    return {"Closed set": 100 * right.mean()}
