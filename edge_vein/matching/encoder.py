"""The whole way from an image to a template."""

import numpy as np

from edge_vein.capture.sensor import Sensor
from edge_vein.imaging.region import find_region
from edge_vein.inference.network import Network
from edge_vein.matching.template import Template


def encode(grey: np.ndarray, sensor: Sensor, network: Network) -> Template:
    region = find_region(grey, sensor)
    return Template.from_descriptors(network.describe(region.flat), region.valid)
