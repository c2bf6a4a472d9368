"""From one finger sensor to the other, with 30 of its captures, unlabelled."""

from edge_vein.capture.dataset import Dataset
from vein_models.siamese_nmf.method import SIAMESE_NMF
from vein_models.train import trained_network

from .lab import Lab
from .measures import Outputs, Pairs


def run(lab: Lab, source: str, target: str) -> dict[str, str]:
    trained = lab.train("siamese-nmf", lab.data / source, "--target", lab.unlabelled(target))
    codes = Outputs.of(trained_network(trained), SIAMESE_NMF.reads, Dataset.open(lab.data / target))
    return codes.both_ways(lambda each: {"EER": Pairs.across_halves(each).eer}) | lab.at_a_door(
        trained, target
    )
