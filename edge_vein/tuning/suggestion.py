"""Says when a frame does not show what [sensor] describes."""

import numpy as np

from edge_vein.capture.sensor import Sensor
from edge_vein.imaging.finger import WORKING_SIZE
from edge_vein.imaging.reasons import Unusable
from edge_vein.imaging.region import Tissue, cut_tissue
from edge_vein.tuning import measures

_BROADEST_FINGER = 0.48  # its width, in lengths of the frame


def suggestion(grey: np.ndarray, sensor: Sensor) -> str:
    if sensor.framing == "roi":
        return ""
    if _found(grey, Sensor(modality="palm")):  # which takes the gaps between fingers, from either side
        if sensor.modality != "finger":
            return ""
        return 'This looks like an open hand. Set sensor.modality = "palm", or "dorsal" for its back.'
    upright = measures.lies_upright(grey)
    finger = _found(grey, Sensor(rotate=90 if upright else 0))
    across, along = grey.shape[::-1] if upright else grey.shape
    if finger and measures.width(finger) / WORKING_SIZE[0] * across < _BROADEST_FINGER * along:
        changes = ['sensor.modality = "finger"'] * (sensor.modality != "finger")
        changes += [f"sensor.rotate = {90 * upright}"] * (upright != (sensor.rotate % 180 == 90))
        lying = "an upright" if upright else "a horizontal"
        return f"This looks like {lying} finger. Set {' and '.join(changes)}." if changes else ""
    if sensor.modality == "finger" and _found(grey, Sensor(modality="dorsal")):
        return 'This looks too broad for a finger. For the back of a hand, set sensor.modality = "dorsal".'
    return ""


def _found(grey: np.ndarray, sensor: Sensor) -> Tissue | None:
    try:
        return cut_tissue(grey, sensor)
    except Unusable:
        return None
