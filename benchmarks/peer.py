"""Edge Vein and bob.bio.vein on the same sdumla frames. bob is GPL, so it has its own environment."""

import argparse
import subprocess
import sys
import tempfile
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from tables import print_columns, print_rows
from timing import Milliseconds, shown, timed

from edge_vein import Recognizer
from edge_vein.capture.dataset import Dataset
from edge_vein.capture.images import read_grey
from edge_vein.evaluation.figures import identity_scores, pair_scores
from edge_vein.evaluation.rates import error_rates
from edge_vein.evaluation.trial import Trial, run_trial
from edge_vein.inference.bundle import Bundle
from edge_vein.recognition.pipeline import BundlePipeline

_DECISIONS = 150
_ENVIRONMENT = Path(__file__).parents[1] / "build" / "peer"
_REQUIREMENTS = ("bob.bio.vein==5.0.1", "scikit-learn<1.6")


def main(folder: Path, fingers: int) -> None:
    everyone, tuning = Dataset.open(folder), Dataset.open(folder, "tuning")
    names = list(tuning.identities)
    chosen = [names[n * len(names) // fingers] for n in range(fingers)]
    subset = replace(tuning, identities={name: tuning.identities[name] for name in chosen})
    frames = np.array([[read_grey(file) for file in files] for files in subset.identities.values()], np.uint8)
    half, sizes = frames.shape[1] // 2, (1, len(everyone.identities))
    their_scores, their_times = _run_bob(frames, sizes[1])
    with tempfile.TemporaryDirectory() as state, Recognizer.open(state, everyone.sensor) as recognizer:
        waiting, rows = list(dict.fromkeys([*chosen, *everyone.identities])), {}
        for size, theirs in zip(sizes, their_times, strict=True):
            for name in waiting[len(recognizer.identities()) : size]:
                recognizer.enroll(name, everyone.identities[name][:half])
            # A mirrored finger is a stranger's. The fingers take turns, as people at a door do.
            for who, probes in (("owners", frames[:size, half:]), ("strangers", frames[:, half:, ::-1])):
                turns = islice(cycle(np.concatenate(probes.swapaxes(0, 1))), _DECISIONS)
                rows[f"{size}, {who}"] = _speeds([timed(recognizer.identify, each) for each in turns], theirs)
    pipeline = BundlePipeline(everyone.sensor, Bundle.load())
    trial, calibration = run_trial(subset, pipeline.network), pipeline.calibration
    print_rows("Identities: median ms, wall (CPU)", rows)
    accuracies = {
        "Edge Vein": _accuracy(trial, pair_scores(trial, calibration), identity_scores(trial, calibration)),
        # bob takes the mean over an identity's captures.
        "bob": _accuracy(trial, their_scores.reshape(len(their_scores), -1), their_scores.mean(axis=2)),
    }
    print_columns(f"{fingers} fingers of {len(set(trial.people))} tuning people", accuracies)


def _run_bob(frames: np.ndarray, identities: int) -> tuple[np.ndarray, list[list[Milliseconds]]]:
    """Scores of (probe, finger, capture), and the times of decisions among one and among `identities`."""
    python, ready = _ENVIRONMENT / "bin" / "python", _ENVIRONMENT / ".installed"
    if not ready.exists():
        subprocess.run([sys.executable, "-m", "venv", _ENVIRONMENT], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *_REQUIREMENTS], check=True)
        ready.touch()
    with tempfile.TemporaryDirectory() as folder:
        given, results = Path(folder, "frames.npy"), Path(folder, "results.npz")
        np.save(given, frames)
        script = Path(__file__).with_name("peer_bob.py")
        subprocess.run(
            [python, "-W", "ignore::FutureWarning", script, given, str(identities), results], check=True
        )
        with np.load(results) as found:
            return found["scores"], found["times"].tolist()


def _speeds(ours: list[Milliseconds], theirs: list[Milliseconds]) -> dict[str, str]:
    wall, cpu = np.median(theirs, axis=0) / np.median(ours, axis=0)
    return {"Edge Vein": shown(ours), "bob": shown(theirs), "Times as fast": f"{wall:.0f} ({cpu:.0f})"}


def _accuracy(trial: Trial, pairs: np.ndarray, identities: np.ndarray) -> dict[str, str]:
    return {
        "Pair EER, %": f"{error_rates(pairs[trial.same], pairs[~trial.same])['eer_percent']:.2f}",
        "Enrolled EER, %": f"{error_rates(identities[trial.own], identities[~trial.own])['eer_percent']:.2f}",
        "Rank-1, %": f"{100 * np.mean(identities.argmax(axis=1) == trial.probes.owners):.2f}",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds sdumla")
    parser.add_argument("--fingers", type=int, default=27, help="for accuracy; each costs bob about 7 s")
    arguments = parser.parse_args()
    main(arguments.data / "sdumla", arguments.fingers)
