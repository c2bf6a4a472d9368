"""Counts the true matches that the search loses, with a real set among a crowd from its own sensor."""

import argparse
from collections import Counter
from itertools import chain
from pathlib import Path

import numpy as np
from crowd import Crowd, unfitted
from tables import print_columns

from edge_vein.capture.dataset import Dataset
from edge_vein.capture.images import read_grey
from edge_vein.evaluation.decisions import enrol
from edge_vein.evaluation.trial import read_captures
from edge_vein.inference.bundle import Bundle
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE, threshold
from edge_vein.matching.template import Probe
from edge_vein.recognition.gallery import BLOCK_SIZE, Gallery, Member
from edge_vein.recognition.pipeline import BundlePipeline
from edge_vein.recognition.ranking import rank

_SETS = ("utfvp", "fvusm-sessions", "vera", "sdumla", "fvusm")
_CROWD = "crowd "
_TAIL = 0.995  # of real strangers' likenesses


def measure(dataset: Dataset, fingers: int) -> dict[str, str]:
    pipeline, groups = BundlePipeline(dataset.sensor, Bundle.load()), dataset.identities.values()
    firsts, lasts = (
        [files[: len(files) // 2] for files in groups],
        [files[len(files) // 2 :] for files in groups],
    )
    real = enrol(read_captures(firsts, dataset.sensor, pipeline.network, enrolling=True))
    probes = read_captures(lasts, dataset.sensor, pipeline.network)
    crowd = Crowd(pipeline, (map(read_grey, files) for files in firsts))

    def member(id: str) -> Member:
        return crowd.member(int(id.removeprefix(_CROWD)), id)

    others = (
        unfitted([member(f"{_CROWD}{n}") for n in range(start, min(start + BLOCK_SIZE, fingers))])
        for start in range(len(real.ids), fingers, BLOCK_SIZE)
    )
    gallery = Gallery(member).with_blocks(chain(real.blocks, others))
    least, counts, tails = threshold(DEFAULT_FALSE_ACCEPT_RATE, fingers), Counter[str](), []
    for owner, template in zip(map(str, probes.owners), probes.templates, strict=True):
        if template and owner in real.ids:
            passing = rank(template, gallery, pipeline.calibration).passing(DEFAULT_FALSE_ACCEPT_RATE)
            passes = rank(template, gallery, pipeline.calibration, [owner]).scores[0] >= least
            counts.update(["passes"] * passes.item() + ["lost"] * (passes.item() and owner not in passing))
            counts.update(["wrong"] * any(id != owner for id in passing))
            tails.append(_crowd_in_tail(Probe(template), owner, real, gallery))
    return {
        "Owners' attempts; of them, scores that pass": f"{len(probes.files)}; {counts['passes']}",
        "Of those, lost by the search": str(counts["lost"]),
        "Attempts that another finger passes": str(counts["wrong"]),
        "Crowd's sketches among the real strangers' likest 0.5%, %": f"{100 * np.mean(tails):.2f}",
    }


def _crowd_in_tail(probe: Probe, owner: str, real: Gallery, gallery: Gallery) -> float:
    """Under 0.5%, the crowd would be easier to search than real strangers are."""
    strangers = [probe.likeness(page.sketches)[np.array(page.owners) != owner] for page in real.pages]
    limit = np.quantile(np.concatenate(strangers), _TAIL, method="weibull")
    return float(np.mean(probe.likeness(gallery.pages[-2].sketches) > limit))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("--sets", nargs="+", default=_SETS)
    parser.add_argument("--fingers", type=int, default=100_000)
    given = parser.parse_args()
    columns = {name: measure(Dataset.open(given.data / name), given.fingers) for name in given.sets}
    print_columns(f"Among {given.fingers:,} fingers", columns)
