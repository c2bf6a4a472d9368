"""Says when a frame does not show what [sensor] describes."""

from typing import NamedTuple

import numpy as np

from edge_vein.capture.sensor import Sensor
from edge_vein.imaging.finger import WORKING_SIZE
from edge_vein.imaging.reasons import Reason, Unusable
from edge_vein.imaging.region import Tissue, cut_tissue
from edge_vein.tuning import measures

# A finder makes the best of whatever it is shown, so a finger is told from a hand by its shape.
_BROADEST_FINGER = 0.46  # its width, in lengths of the frame
_SHORTEST_FINGER = 0.75  # the share of its region that it fills


class Suggestion(NamedTuple):
    sensor: Sensor
    text: str


def suggest(grey: np.ndarray, sensor: Sensor) -> Suggestion | None:
    if sensor.framing == "roi":
        return None
    hand = _found(grey, Sensor(modality="palm"))
    spread = hand and not hand.advice  # the gaps between its fingers were seen
    upright = measures.lies_upright(grey)
    as_finger = Sensor(rotate=90 if upright else 0)
    finger = None if spread else _found(grey, as_finger)
    if finger and _is_slender(finger, grey.shape[:: -1 if upright else 1]):
        changes = ['sensor.modality = "finger"'] * (sensor.modality != "finger")
        changes += [f"sensor.rotate = {as_finger.rotate}"] * (as_finger.rotate != sensor.rotate % 180)
        lying = "an upright" if upright else "a horizontal"
        text = f"This looks like {lying} finger. Set {' and '.join(changes)}."
        return Suggestion(as_finger, text) if changes else None
    if sensor.modality != "finger" or not hand:
        return None
    if hand.advice is Reason.SPREAD_FINGERS:
        text = (
            'This looks like a fist. Set sensor.modality = "dorsal", or "palm" if the palm faces the camera.'
        )
        return Suggestion(Sensor(modality="dorsal"), text)
    text = 'This looks like an open hand. Set sensor.modality = "palm", or "dorsal" for its back.'
    return Suggestion(Sensor(modality="palm"), text)


def _is_slender(finger: Tissue, shape: tuple[int, ...]) -> bool:
    rows, columns = shape
    width = measures.width(finger) / WORKING_SIZE[0] * rows
    return width < _BROADEST_FINGER * columns and finger.inside.mean() > _SHORTEST_FINGER


def _found(grey: np.ndarray, sensor: Sensor) -> Tissue | None:
    try:
        return cut_tissue(grey, sensor)
    except Unusable:
        return None
