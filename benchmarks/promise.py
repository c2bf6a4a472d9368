"""The false-match rate that a score promises, against the one observed on a sensor new to the calibration."""

from collections.abc import Iterable, Mapping

import numpy as np

from edge_vein.evaluation.calibrate import calibrate
from edge_vein.evaluation.charts import Axis, chart
from edge_vein.evaluation.figures import identity_scores
from edge_vein.evaluation.rates import REFUSED
from edge_vein.evaluation.trial import Trial
from edge_vein.inference.bundle import Calibration
from edge_vein.matching.score import DEFAULT_FALSE_ACCEPT_RATE, threshold

_LAST_SCORE = 6


def unseen_sensors(trials: Mapping[str, Trial]) -> dict[str, tuple[Trial, Calibration]]:
    """Each trial, calibrated on the other sensors of its modality. Two sets of one name share a sensor."""
    sensors = {}
    for name, trial in trials.items():
        alike = same_modality(trial, trials.values())
        if others := [each for each in alike if each.dataset.name.split("-")[0] != name.split("-")[0]]:
            sensors[name] = trial, calibrate(others)
    return sensors


def same_modality(trial: Trial, others: Iterable[Trial]) -> list[Trial]:
    return [each for each in others if each.dataset.sensor.modality == trial.dataset.sensor.modality]


def promise_figures(trial: Trial, calibration: Calibration) -> dict[str, str]:
    owners, strangers = _scores(trial, calibration)
    cells = {"Stranger attempts": f"{len(strangers):,}"}
    for score in range(2, 6):
        promised = len(strangers) / 10**score
        cells[f"Let in at 1e-{score} (promised)"] = f"{np.sum(strangers >= score)} ({round(promised, 1):g})"
    # If none of n independent attempts gets in, the rate is below 3/n with 95% confidence.
    cells["Scores are extrapolated above"] = f"{np.log10(len(strangers) / 3):.1f}"
    cells["Owner refused at 1e-4, %"] = (
        f"{100 * np.mean(owners < threshold(DEFAULT_FALSE_ACCEPT_RATE, 1)):.2f}"
    )
    return cells


def plot(sensors: Mapping[str, tuple[Trial, Calibration]]) -> str:
    """Each curve ends at its sensor's best stranger."""
    lines = {"promise": (np.array([0, _LAST_SCORE]), np.array([0, -_LAST_SCORE]))}
    for name, sensor in sensors.items():
        strangers = np.sort(_scores(*sensor)[1])[::-1]
        counts = np.unique(np.geomspace(1, len(strangers), 80).round().astype(int))
        lines[name] = strangers[counts - 1], np.log10(counts / len(strangers))
    rates = {score: f"1e-{score}" if score else "1" for score in range(_LAST_SCORE + 1)}
    promised = Axis("Promised false-match rate", {float(score): rate for score, rate in rates.items()})
    observed = Axis("Observed false-match rate", {-float(score): rate for score, rate in rates.items()})
    return chart(promised, observed, lines)


def _scores(trial: Trial, calibration: Calibration) -> tuple[np.ndarray, np.ndarray]:
    """Owners' and strangers'. A stranger's refused image is not counted as an attempt that was kept out."""
    scores = identity_scores(trial, calibration)
    return scores[trial.own], scores[~trial.own & (scores > REFUSED)]
