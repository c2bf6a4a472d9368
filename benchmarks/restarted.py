"""The fresh process that speed.py watches. It prints a line after each step."""

import json
import sys

import numpy as np
from timing import timed

from edge_vein import Recognizer

_DECISIONS = 200


def main(state: str, images_file: str) -> None:
    images = np.load(images_file)
    probes = images["probes"]
    with Recognizer.open(state) as recognizer:
        recognizer.identify(probes[0])
        _say("ready")
        decisions = [timed(recognizer.identify, probes[n % len(probes)]) for n in range(_DECISIONS)]
        named = sum(recognizer.identify(probe).identity == str(n) for n, probe in enumerate(probes))
        strangers = images["newcomers"][:, 0]  # their shortlist is matched to its end
        refusals = [timed(recognizer.identify, strangers[n % len(strangers)]) for n in range(_DECISIONS)]
        _say([decisions, refusals, named])
        _say([timed(recognizer.enroll, f"new {n}", each) for n, each in enumerate(images["newcomers"])])
        input()  # while the memory is read


def _say(what: object) -> None:
    print(json.dumps(what), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
