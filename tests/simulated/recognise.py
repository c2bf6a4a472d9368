"""Runs here and under an emulator: STATE ENROLLED SET. Enrols whoever is not yet, and decides every probe."""

import json
import platform
import sys
from pathlib import Path

from edge_vein import Recognizer
from edge_vein.capture.dataset import Dataset

if __name__ == "__main__":
    state, enrolled, folder = sys.argv[1:]
    dataset = Dataset.open(Path(folder))
    with Recognizer.open(state, dataset.sensor) as recognizer:
        for name, files in list(dataset.identities.items())[: int(enrolled)]:
            if name not in recognizer.identities():
                recognizer.enroll(name, files[: len(files) // 2])
        decisions = [
            (name, decision.identity, decision.score)
            for name, files in dataset.identities.items()
            for decision in map(recognizer.identify, files[len(files) // 2 :])
        ]
    print(json.dumps([platform.machine(), platform.python_version_tuple()[1], decisions]))
