"""The two pictures that go with the figures."""

from contextlib import suppress

import numpy as np

from edge_vein.capture.sensor import Sensor
from edge_vein.imaging.pictures import stage_pictures
from edge_vein.imaging.reasons import Unusable
from edge_vein.imaging.region import working_frame


def views(grey: np.ndarray, sensor: Sensor) -> dict[str, np.ndarray]:
    """`frame`, with its outline if it has one, and `region`, with the light removed, if one was cut."""
    stages = {}
    with suppress(Unusable):
        for stage, picture in stage_pictures(grey, sensor):
            stages[stage] = picture
    shown = {"frame": stages.get("outline", grey if sensor.sees_whole_hand else working_frame(grey, sensor))}
    region = stages.get("flat", stages.get("region"))
    return shown if region is None else shown | {"region": region}
