"""Prints the accuracy tables of docs/figures.md."""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, get_args

from changes import changed_sets
from doors import Door
from gabor import Gabor
from galleries import everyone_enrolled
from prints import real_prints, simulated_copies
from promise import plot, promise_figures, same_modality, unseen_sensors
from smears import smeared_windows
from tables import print_columns
from turned import turned_frames

from edge_vein.capture.dataset import Dataset, People
from edge_vein.evaluation.calibrate import calibrate
from edge_vein.evaluation.figures import figures, score_figures
from edge_vein.evaluation.report import summary
from edge_vein.evaluation.trial import Trial, run_trial
from edge_vein.inference.bundle import NETWORK, Bundle, Calibration
from edge_vein.inference.network import quickest_network

LARGE = (
    *("utfvp", "fvusm-sessions", "vera", "sdumla", "fvusm"),
    *("polyu-palm", "casia-palm", "small-scut-palm", "wilches-dorsal", "bosphorus-dorsal"),
)
SMALL = ("small-mmcbnu", "small-fvusm-frames", "small-diy-finger")
TABLES = ("people", "small", "gallery", "promise", "turned", "changes", "smears", "prints")
_SMEARED = ("sdumla", "fvusm", "polyu-palm", "casia-palm", "wilches-dorsal")
_TITLES = {"all": "Everyone", "tuning": "Tuning people", "held-out": "Held-out people"}


class Measurements:
    """Each table is a method. They share one trial of each set."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._data, self._people, self._plot = arguments.data, arguments.people, arguments.plot
        self._bundle = Bundle.load(arguments.model)
        self._network = quickest_network(self._bundle.files[NETWORK], self._bundle.reference((72, 160)).flat)
        self._trials = {
            name: run_trial(self._open(name, self._people), self._network) for name in arguments.sets
        }
        self._groups: tuple[People, ...] = get_args(People) if self._people == "all" else (self._people,)

    def people(self) -> None:
        for people in self._groups:
            parts = self._within(people)
            columns = {name: _cells(figures(part, self._shipped(part))) for name, part in parts.items()}
            print_columns(_TITLES[people], columns)

    def small(self) -> None:
        trials = {name: run_trial(self._open(name, "all"), self._network) for name in SMALL}
        print_columns("Small sets", {n: summary(figures(t, self._shipped(t))) for n, t in trials.items()})

    def gallery(self) -> None:
        columns = {name: everyone_enrolled(t, self._shipped(t)) for name, t in self._trials.items()}
        print_columns("Everyone enrolled", columns)

    def gabor(self) -> None:
        """Not for everyone at once, which would double the matching."""
        groups = [people for people in self._groups if people != "all"]
        ours = {people: self._within(people) for people in groups}
        theirs = {p: {name: run_trial(t.dataset, Gabor()) for name, t in ours[p].items()} for p in groups}
        for people in groups:
            columns = {
                name: _side_by_side(
                    *(_self_calibrated(each[people][name], each["tuning"]) for each in (ours, theirs))
                )
                for name in self._trials
            }
            print_columns(f"{_TITLES[people]}: network / Gabor", columns)

    def promise(self) -> None:
        sensors = unseen_sensors(self._trials)
        print_columns(
            "Calibrated without it", {name: promise_figures(*pair) for name, pair in sensors.items()}
        )
        if self._plot:
            self._plot.write_text(plot(sensors) + "\n")

    def turned(self) -> None:
        columns: dict[str, dict[str, str]] = {}
        for trial in self._trials.values():
            if trial.dataset.sensor.sees_whole_hand:
                columns |= turned_frames(trial, self._shipped(trial))
        print_columns("Turned and scaled", columns)

    def changes(self) -> None:
        self._at_doors("Owners let in, %", changed_sets)

    def smears(self) -> None:
        self._at_doors("Strangers in; owners in + told to clean", smeared_windows, _SMEARED)

    def prints(self) -> None:
        self._at_doors("Copies let in (suspected fakes)", simulated_copies)
        if live := self._trials.get("vera"):
            cells = real_prints(live.dataset, self._open("vera-printed", self._people), self._doors(live))
            print_columns("Prints let in (suspected fakes)", {"vera-printed": cells})

    def _at_doors(
        self,
        title: str,
        measure: Callable[[Dataset, Callable[[], Door]], dict[str, str]],
        sets: Sequence[str] = LARGE,
    ) -> None:
        print_columns(
            title, {n: measure(t.dataset, self._doors(t)) for n, t in self._trials.items() if n in sets}
        )

    def _doors(self, trial: Trial) -> Callable[[], Door]:
        return partial(Door, trial.dataset.sensor, self._network, self._shipped(trial))

    def _open(self, name: str, people: People) -> Dataset:
        return Dataset.open(self._data / name, people)

    def _within(self, people: People) -> dict[str, Trial]:
        return {name: trial.within(self._open(name, people)) for name, trial in self._trials.items()}

    def _shipped(self, trial: Trial) -> Calibration:
        return self._bundle.manifest.calibration_for(trial.dataset.sensor.modality)


def _self_calibrated(trial: Trial, tuning: dict[str, Trial]) -> dict[str, Any]:
    """Calibrated as a bundle is: on the tuning people of its modality."""
    return score_figures(trial, calibrate(same_modality(trial, tuning.values())))


def _cells(result: dict[str, Any]) -> dict[str, str]:
    half, plain, bounds = result["half_enrolled"], result["half_enrolled_without_elm"], result["bounds"]
    one, fnmr, large = result["one_enrolled"], "fnmr_percent_at_1e-4", "refused_percent_at_10000_identities"
    let_in = one["strangers_let_in"]["1e-4"]
    return {
        "People, identities": f"{result['people']}, {result['identities']}",
        "Region found and usable, %": f"{result['usable_percent']:.4g}",
        "Pair EER, %": _bounded(result["pair"]["eer_percent"], bounds["pair"]["eer_percent"]),
        "Enrolled FNMR at 1 in 10,000, %": _bounded(result["enrolled"][fnmr], bounds["enrolled"][fnmr]),
        "Rank-1, %": _bounded(result["rank1_percent"], bounds["rank1_percent"]),
        "Half enrolled: members refused, %": _bounded(
            half["members_refused_percent"], half["members_refused_bounds"]
        ),
        "Half enrolled: strangers let in": f"{half['strangers_let_in']} of {half['stranger_attempts']}",
        "Half enrolled: wrong names, with / without ELM": f"{half['wrong_names']} / {plain['wrong_names']}",
        "One enrolled: owner refused, %": _short(one["owner_refused_percent"]),
        "One enrolled: strangers let in": f"{let_in} of {one['stranger_attempts']:,}",
        "Refused at the threshold for 10,000, %": _bounded(result[large], bounds[large]),
    }


def _side_by_side(*results: dict[str, Any]) -> dict[str, str]:
    rows = {
        "Pair EER, %": [each["pair"]["eer_percent"] for each in results],
        "Pair FNMR at 1 in 10,000, %": [each["pair"]["fnmr_percent_at_1e-4"] for each in results],
        "Enrolled FNMR at 1 in 10,000, %": [each["enrolled"]["fnmr_percent_at_1e-4"] for each in results],
        "Refused at the threshold for 10,000, %": [
            each["refused_percent_at_10000_identities"] for each in results
        ],
    }
    return {label: " / ".join(map(_short, values)) for label, values in rows.items()}


def _bounded(value: float, bounds: list[float]) -> str:
    low, high = map(_short, bounds)
    return _short(value) if low == high else f"{_short(value)} ({low} to {high})"


def _short(percent: float) -> str:
    return f"{round(percent, 3 if percent < 0.1 else 2):g}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("--people", choices=("all", "tuning"), default="all")
    parser.add_argument("--sets", nargs="+", choices=LARGE, default=LARGE)
    parser.add_argument("--tables", nargs="+", choices=(*TABLES, "gabor"), default=TABLES)
    parser.add_argument("--model", type=Path, help="default: the shipped bundle")
    parser.add_argument("--plot", type=Path, help="write promised against observed rates to this SVG file")
    arguments = parser.parse_args()
    measurements = Measurements(arguments)
    for table in arguments.tables:
        getattr(measurements, table)()
