"""70% of each identity's images train, and the rest are compared with each other."""

import zlib
from pathlib import Path

import numpy as np

from vein_models.data import split
from vein_models.pvcodenet.method import PVCODENET
from vein_models.train import trained_network

from .lab import Lab
from .measures import Outputs, Pairs


def run(lab: Lab, source: str, door: str) -> dict[str, str]:
    trained = lab.train("pvcodenet", lab.part(source, lambda files: _parts(files)[0]))
    seen = split(lab.data / source)[0]
    rest = Outputs.of(trained_network(trained), PVCODENET.reads, seen, lambda files: _parts(files)[1])
    return rest.both_ways(_separation) | lab.at_a_door(trained, door)


def _separation(images: Outputs) -> dict[str, float]:
    pairs = Pairs.among(images)
    return {"EER": pairs.eer, "Index": pairs.decidability}


def _parts(files: list[Path]) -> tuple[list[Path], list[Path]]:
    """At random, as in the paper, so both sessions are on both sides."""
    order = np.random.default_rng(zlib.crc32(files[0].parent.name.encode())).permutation(len(files))
    shuffled, cut = [files[i] for i in order], round(0.7 * len(files))
    return shuffled[:cut], shuffled[cut:]
