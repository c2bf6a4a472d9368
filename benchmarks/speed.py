"""Times a frame to a decision, an enrolment and a restart, on synthetic fingers."""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from edge_vein import Recognizer, Sensor
from edge_vein.synthesis.people import captures

_PROBES = 200


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def main(sizes: list[int]) -> None:
    print("| Identities | Decision, median | Decision, p95 | Enrolment, slowest | Reopen | Peak resident |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as state, Recognizer.open(state) as recognizer:
        probes: list[np.ndarray] = []
        recognizer.enroll("warm-up", captures(Sensor(), 0, 0, 1))  # loads the compiled loops
        recognizer.remove("warm-up")
        for size in sorted(sizes):
            enrolments = []
            for number in range(len(recognizer.identities()), size):
                *images, probe = captures(Sensor(), 2024, number, 4)
                enrolments.append(milliseconds(partial(recognizer.enroll, str(number), images)))
                probes = [*probes, probe][-_PROBES:]
            times = [
                milliseconds(partial(recognizer.identify, probes[n % len(probes)])) for n in range(_PROBES)
            ]
            resident_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            reopen = milliseconds(lambda: Recognizer.open(state).close())
            cells = (f"{ms:.1f} ms" for ms in (*np.quantile(times, (0.5, 0.95)), max(enrolments), reopen))
            print(f"| {size} | {' | '.join(cells)} | {resident_mb:.0f} MB |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[1, 100, 1000], help="gallery sizes")
    main(parser.parse_args().sizes)
