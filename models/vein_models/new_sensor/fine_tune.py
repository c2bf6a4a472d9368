"""Trains a run, or the shipped model, further on labelled captures, and measures what that changed."""

from pathlib import Path

from edge_vein.capture.dataset import Dataset
from edge_vein.evaluation.calibrate import calibrate
from edge_vein.evaluation.figures import figures
from edge_vein.evaluation.report import summary
from edge_vein.evaluation.trial import run_trial
from edge_vein.inference.backends import Describer
from edge_vein.inference.bundle import NETWORK, Bundle
from edge_vein.inference.network import Network
from vein_models import workers
from vein_models.bundles import table
from vein_models.data import split
from vein_models.lineage import unseen
from vein_models.run import Recipe, Run
from vein_models.train import finished_describer, train


def fine_tune(recipe: Recipe, out: Path) -> None:
    assert recipe.parent
    checks = [unseen(split(folder)[1], recipe) for folder in recipe.folders]
    parent = recipe.parent.folder
    start = finished_describer(Run(parent), recipe) if parent else Network(Bundle.load().files[NETWORK])
    before = [_measured(start, dataset) for dataset in checks]
    run = train(recipe, out)
    if workers.rank() == 0:
        tuned = finished_describer(run, recipe)
        for dataset, earlier in zip(checks, before, strict=True):
            columns = {"Before": earlier, "After": _measured(tuned, dataset)}
            print(table(f"Kept back from {dataset.name}", columns), end="\n\n")
        print(f"Fine-tuned. Next: vein-export {out} --out BUNDLE")


def _measured(network: Describer, dataset: Dataset) -> dict[str, str]:
    """Both networks are centred and calibrated on the new sensor, so that only their weights differ."""
    trial = run_trial(dataset, network)
    return summary(figures(trial, calibrate([trial])))
