"""Prints the accuracy tables of docs/figures.md: python benchmarks/accuracy.py DATA"""

import sys
from pathlib import Path
from typing import Any

from edge_vein.capture.dataset import Dataset, People
from edge_vein.evaluation.calibrate import calibrate
from edge_vein.evaluation.figures import figures
from edge_vein.evaluation.report import summary
from edge_vein.evaluation.trial import Trial, run_trial
from edge_vein.inference.bundle import NETWORK, Bundle
from edge_vein.inference.network import Network

LARGE = ("sdumla", "fvusm", "polyu-palm")
SMALL = ("small-mmcbnu", "small-fvusm-frames", "small-diy-finger")


def main(data: Path) -> None:
    bundle = Bundle.load()
    network, shipped = Network(bundle.files[NETWORK]), bundle.manifest.calibration

    def trials(names: tuple[str, ...], people: People) -> dict[str, Trial]:
        return {name: run_trial(Dataset.open(data / name, people), network) for name in names}

    everyone, tuning = trials(LARGE, "all"), trials(LARGE, "tuning")
    groups = {
        "Everyone": everyone,
        "Tuning people": tuning,
        "Held-out people": trials(LARGE, "held-out"),
        "Small sets": trials(SMALL, "all"),
    }
    for title, group in groups.items():
        _table(title, {name: summary(figures(trial, shipped)) for name, trial in group.items()})
    left_out = {
        name: _promise(figures(trial, calibrate([tuning[other] for other in LARGE if other != name])))
        for name, trial in everyone.items()
    }
    _table("Sensor left out of the calibration", left_out)


def _promise(result: dict[str, Any]) -> dict[str, str]:
    one = result["one_enrolled"]
    rows = {
        "Owner refused": f"{one['owner_refused_percent']}%",
        "Stranger attempts": str(one["stranger_attempts"]),
    }
    for rate, count in one["strangers_let_in"].items():
        rows[f"Let in at {rate} (allowed)"] = f"{count} ({float(rate) * one['stranger_attempts']:.0f})"
    return rows


def _table(title: str, columns: dict[str, dict[str, str]]) -> None:
    print(f"| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for label in next(iter(columns.values())):
        print(f"| {label} | {' | '.join(column[label] for column in columns.values())} |")
    print()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
