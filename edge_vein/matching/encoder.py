"""From a region to a template."""

from edge_vein.imaging.region import Region
from edge_vein.inference.backends import Describer
from edge_vein.matching.template import Template


def describe(region: Region, network: Describer) -> Template:
    return Template.from_descriptors(network.describe(region.flat), region.valid)
