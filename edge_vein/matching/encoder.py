"""From a region to a template."""

from dataclasses import replace

import cv2
import numpy as np

from edge_vein.imaging.region import Region
from edge_vein.inference.backends import Describer
from edge_vein.inference.inputs import input_of
from edge_vein.matching import parameters, poses
from edge_vein.matching.grid import Grid
from edge_vein.matching.template import Template
from edge_vein.matching.vector import Vector


def describe(region: Region, network: Describer) -> Template:
    """As a probe."""
    picture = input_of(region, network.reads)
    template = make_template(network.describe(picture), region)
    if isinstance(template, Vector):
        return template.as_probe(picture, network.describe) if network.aligned else template
    if poses.suits(template.rows, template.columns):
        return template
    # The anatomy that all fingers share is symmetric, so one that shows little else resembles many.
    excess = max(0, _symmetry(region.flat * region.valid) - parameters.USUAL_SYMMETRY)
    return replace(template, credit=1 / (1 + excess))


def _symmetry(flat: np.ndarray) -> float:
    """The correlation of a finger's two sides."""
    smooth = cv2.GaussianBlur(flat, (0, 0), 1.5)
    return float(np.sum(smooth * smooth[::-1]) / (np.sum(smooth**2) + 1e-12))


def make_template(descriptors: np.ndarray, region: Region) -> Template:
    if descriptors.ndim == 1:
        return Vector.from_descriptor(descriptors)
    return Grid.from_descriptors(descriptors, region.valid)
