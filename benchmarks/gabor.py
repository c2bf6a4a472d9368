"""Gabor filters in the network's place. To tune them: python benchmarks/gabor.py SET..."""

import sys
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tables import print_rows

from edge_vein.capture.dataset import Dataset
from edge_vein.evaluation.calibrate import calibrate
from edge_vein.evaluation.figures import pair_scores
from edge_vein.evaluation.rates import error_rates
from edge_vein.evaluation.trial import run_trial
from edge_vein.inference.network import Input

_CELL, _SIDE = 4, 25
_OCTAVE = 5 / 3
_CHOICES: dict[str, tuple[float, ...]] = {
    "period": (9, 7, 12),
    "width": (0.25, 0.35),
    "gain": (1, 0.7, 1.5),
    "floor": (0.1, 0.03),
}


class Gabor:
    """Two sizes, eight directions and two phases: 32 channels, as the network has."""

    name = "gabor"
    reads: Input = "unstreaked"
    starting = False
    aligned = False

    def __init__(self, period: float = 9, width: float = 0.25, gain: float = 1, floor: float = 0.1) -> None:
        """`period` is the finer filter's, in pixels, and `width` the envelope's sigma, in periods."""
        kernels = np.stack(
            [
                cv2.getGaborKernel(
                    (_SIDE, _SIDE), width * length, angle, length, 0.8, phase, cv2.CV_32F
                ).ravel()
                for length in (period, period * _OCTAVE)
                for angle in np.arange(8) * np.pi / 8
                for phase in (0, np.pi / 2)
            ],
            axis=1,
        )
        self._kernels = kernels - kernels.mean(axis=0)
        self._gain = gain  # sets the share of bits that a template trusts
        self._floor = floor  # keeps whitening from raising noise

    def describe(self, picture: np.ndarray) -> np.ndarray:
        cells = np.s_[_CELL // 2 :: _CELL, _CELL // 2 :: _CELL]
        patches = sliding_window_view(np.pad(picture, _SIDE // 2), (_SIDE, _SIDE))[cells]
        skin = picture[cells] != 0
        responses = _mixed(patches.reshape(*skin.shape, -1), self._kernels)
        responses /= responses[skin].std(axis=0) + 1e-6
        # Neighbouring filters say much the same. The matcher discounts a code that repeats itself,
        # so without whitening it would miss ten times as many pairs.
        powers, axes = np.linalg.eigh(np.einsum("ni,nj->ij", responses[skin], responses[skin]) / skin.sum())
        white = _mixed(responses, axes / np.sqrt(powers + self._floor) @ axes.T)
        return self._gain * white / (white[skin].std(axis=0) + 1e-6)

    def close(self) -> None:
        """There is nothing to release."""


def _mixed(cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """One cell at a time: a larger product wakes BLAS's threads, which then spin."""
    return (cells[:, :, None] @ weights)[:, :, 0]


def tune(datasets: list[Dataset]) -> None:
    """One setting at a time, for the lowest mean pair FNMR at 1 in 10,000."""
    rows: dict[str, dict[str, float]] = {}

    def misses(settings: dict[str, float]) -> float:
        if (label := ", ".join(f"{key} {value}" for key, value in settings.items())) not in rows:
            rows[label] = {dataset.name: _pair_fnmr(dataset, Gabor(**settings)) for dataset in datasets}
        return sum(rows[label].values())

    best = {key: values[0] for key, values in _CHOICES.items()}
    for key, values in _CHOICES.items():
        best = min((best | {key: value} for value in values), key=misses)
    print_rows("Pair FNMR at 1 in 10,000, %", rows)
    print("Best:", best)


def _pair_fnmr(dataset: Dataset, filters: Gabor) -> float:
    trial = run_trial(dataset, filters)
    scores = pair_scores(trial, calibrate([trial]))
    return error_rates(scores[trial.same], scores[~trial.same])["fnmr_percent_at_1e-4"]


if __name__ == "__main__":
    tune([Dataset.open(Path(folder), "tuning") for folder in sys.argv[1:]])
