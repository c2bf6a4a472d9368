"""From a region to a template."""

from dataclasses import replace

import numpy as np

from edge_vein.imaging.pattern import symmetry
from edge_vein.imaging.region import Region
from edge_vein.inference.backends import Describer
from edge_vein.inference.inputs import input_of
from edge_vein.matching import poses
from edge_vein.matching.grid import Grid
from edge_vein.matching.template import Template, as_enrolled
from edge_vein.matching.vector import Vector

# Between a finger's two sides. Nine real fingers in ten have under 0.25, and the average of many about 0.45.
_USUAL_SYMMETRY = 0.2


def describe(region: Region, network: Describer) -> Template:
    """As a probe."""
    template = _template(region, network)
    if not isinstance(template, Grid):
        return template
    if region.may_be_reversed and isinstance(turned := _template(region.reversed(), network), Grid):
        return replace(template, views=template.views + turned.views)
    if poses.suits(template.rows, template.columns):
        return template
    # The anatomy that all fingers share is symmetric, so one that shows little else resembles many.
    excess = max(0, symmetry(region.flat * region.valid, np.flipud) - _USUAL_SYMMETRY)
    return replace(template, credit=1 / (1 + excess))


def describe_to_enrol(region: Region, network: Describer) -> Template:
    return as_enrolled(_template(region, network))


def _template(region: Region, network: Describer) -> Template:
    return make_template(network.describe(input_of(region, network.reads)), region)


def make_template(descriptors: np.ndarray, region: Region) -> Template:
    if descriptors.ndim == 1:
        return Vector.from_descriptor(descriptors)
    return Grid.from_descriptors(descriptors, region.valid)
