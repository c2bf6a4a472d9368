"""Times each stage from a frame to a decision, on the device that it runs on."""

import logging
import platform
import tempfile
import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import trange

from edge_vein.capture.images import read_grey
from edge_vein.capture.sensor import Sensor
from edge_vein.directory.directory import Directory
from edge_vein.imaging.region import cut_tissue, prepare
from edge_vein.inference.bundle import NETWORK, Bundle
from edge_vein.inference.gpu_process import await_engine
from edge_vein.inference.inputs import input_of
from edge_vein.matching.encoder import make_template
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE
from edge_vein.recognition.cache import pack_references
from edge_vein.recognition.ranking import rank
from edge_vein.recognizer import Recognizer
from edge_vein.synthesis.people import captures

_ROUNDS = 100


def bench(arguments: Namespace) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")  # says why a back end is not used
    bundle = Bundle.load(arguments.model)
    sensor = Sensor.load(arguments.sensor) if arguments.sensor else _sensor_for(bundle)
    times: dict[str, list[float]] = defaultdict(list)

    def timed(stage: str, work: Callable[..., Any], *inputs: object) -> Any:
        start = time.perf_counter()
        result = work(*inputs)
        times[stage].append(1000 * (time.perf_counter() - start))
        return result

    with (
        tempfile.TemporaryDirectory() as state,
        closing(
            Directory.open(Path(state), None, sensor, arguments.model, create=True, backend=arguments.backend)
        ) as directory,
    ):
        recognizer, pipeline = Recognizer(directory, DEFAULT_FALSE_ACCEPT_RATE), directory.matcher.pipeline
        for number in trange(arguments.identities, desc="enrol", leave=False, disable=None):
            *images, frame = captures(sensor, 2024, number, 4)
            recognizer.enroll(str(number), images)
        await_engine(lambda: pipeline.network.starting)
        backend = pipeline.network.name
        for _ in range(_ROUNDS):
            tissue = timed("find the region", cut_tissue, read_grey(frame), sensor)
            region = timed("flatten", prepare, tissue, sensor)
            picture = input_of(region, pipeline.network.reads)
            descriptors = timed(f"network ({backend})", pipeline.network.describe, picture)
            template = timed("make the template", make_template, descriptors, region)
            timed("match and name", rank, template, directory.matcher.gallery, pipeline.calibration)
            timed("frame to decision", recognizer.identify, frame)
    print(
        f"{platform.machine()}, {arguments.identities} identities, {frame.shape[1]}x{frame.shape[0]} frames"
    )
    print(
        f"{bundle.manifest.method}: the network is {len(bundle.files[NETWORK]) / 1e6:.2f} MB, "
        f"and a template {len(pack_references([pipeline.sample(frame).reference()])) / 1e3:.1f} kB"
    )
    print(f"{'':<24}{'median':>10}{'p95':>10}")
    for stage, samples in times.items():
        print(f"{stage:<24}{np.median(samples):>7.2f} ms{np.quantile(samples, 0.95):>7.2f} ms")


def _sensor_for(bundle: Bundle) -> Sensor:
    modalities = bundle.manifest.modalities
    return Sensor() if "finger" in modalities else Sensor(modality=modalities[0], framing="roi")
