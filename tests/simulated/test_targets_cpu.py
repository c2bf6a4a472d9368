"""The shipped model on other CPUs, under qemu-user. .ci/targets installs what these need."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from edge_vein import Sensor
from edge_vein.capture.images import read_grey
from edge_vein.imaging.region import REGION_SHAPES, find_region
from edge_vein.inference import network
from edge_vein.inference.bundle import DEFAULT_BUNDLE, NETWORK, Bundle
from edge_vein.inference.reference import relative_error
from edge_vein.matching.grid import Grid
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE
from edge_vein.recognition.gallery import Gallery, Member
from edge_vein.recognition.ranking import rank
from edge_vein.recognition.sample import Origin, Reference
from simulated.orin import ARM_PYTHON

HERE = Path(__file__).parent
CPUS = {
    "cortex-a72": ("aarch64", ARM_PYTHON),  # the Pi 4, which lacks dot-product instructions
    "Haswell": ("x86_64", [sys.executable]),  # AVX2 without VNNI
}
BUNDLE = Bundle.load()
ENROLLED = 12  # of 20 fingers; the others are strangers


def describe_on(cpu, flats, folder):
    machine, python = CPUS[cpu]
    np.savez(folder / "regions.npz", *flats)
    files = [HERE.parents[1], DEFAULT_BUNDLE / NETWORK, folder / "regions.npz", folder / "out.npz"]
    command = [f"qemu-{machine}", "-cpu", cpu, *python, HERE / "describe_regions.py", *files]
    process = subprocess.run(list(map(os.fspath, command)), capture_output=True, text=True, timeout=240)
    assert (process.returncode, process.stdout.strip()) == (0, machine), process.stderr
    return list(np.load(folder / "out.npz").values())


def decide(regions, enrolment, probes):
    """Enrols three captures of some fingers, and presents the other three of every finger."""

    def templates(descriptors, finger, captures):
        return [
            Grid.from_descriptors(descriptors[6 * finger + n], regions[6 * finger + n].valid)
            for n in captures
        ]

    gallery = Gallery.of(
        Member(
            str(finger),
            [
                Reference(each, b"", b"", Origin.THIS_SENSOR)
                for each in templates(enrolment, finger, range(3))
            ],
        )
        for finger in range(ENROLLED)
    )
    return [
        rank(template, gallery, BUNDLE.manifest.calibration)
        for finger in range(len(regions) // 6)
        for template in templates(probes, finger, range(3, 6))
    ]


def named(rankings):
    return [list(ranking.passing(DEFAULT_FALSE_ACCEPT_RATE)) for ranking in rankings]


@pytest.fixture(scope="module")
def regions(fingers):
    return [find_region(read_grey(image), Sensor()) for finger in fingers for image in finger]


@pytest.mark.parametrize("cpu", CPUS)
def test_same_outputs_and_decisions_as_this_machine(cpu, regions, tmp_path):
    references = [BUNDLE.reference(shape) for shape in REGION_SHAPES.values()]
    described = describe_on(cpu, [each.flat for each in (*references, *regions)], tmp_path)
    errors = [reference.check(described.pop(0)) for reference in references]
    here = list(map(network.Network(BUNDLE.files[NETWORK]).describe, (region.flat for region in regions)))
    errors += [relative_error(got, want) for got, want in zip(described, here, strict=True)]

    expected = decide(regions, here, here)
    owners = [names == [str(n // 3)] for n, names in enumerate(named(expected[: 3 * ENROLLED]))]
    assert np.mean(owners) > 0.9 and not any(named(expected[3 * ENROLLED :]))
    for enrolment in (described, here):  # a store may have been filled on another machine
        decisions = decide(regions, enrolment, described)
        assert named(decisions) == named(expected)
        np.testing.assert_allclose(
            [d.scores.max() for d in decisions], [d.scores.max() for d in expected], atol=0.5
        )
    print(f"{cpu}: worst error {max(errors):.3%}; {len(expected)} decisions the same, {sum(owners)} accepted")
