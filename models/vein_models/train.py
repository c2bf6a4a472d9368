"""From a recipe to its trained network."""

from pathlib import Path

import numpy as np
import torch

from edge_vein.errors import VeinError
from edge_vein.inference.inputs import input_of
from vein_models import workers
from vein_models.data import Examples, load_identities, sample, split, unlabelled
from vein_models.describer import TorchDescriber
from vein_models.fast_transfer.tuning import tune_through_elm
from vein_models.layers.imagenet import load_imagenet
from vein_models.methods import METHODS, method_of
from vein_models.run import Recipe, Run
from vein_models.whitening import Whitened

_TARGET_CAPTURES = 30
_WHITENED_ON = 400  # captures of each folder


def train(recipe: Recipe, folder: Path) -> Run:
    """Reads every input before it records the run, so that a mistake leaves nothing behind."""
    method = METHODS[recipe.method]
    examples, network = _examples(recipe), _starting_network(recipe)
    with workers.joined():
        run = Run.start(folder, recipe)
        trainer = tune_through_elm if recipe.fine_tuning and method.tunes_through_elm else method.train
        trainer(network, examples, run)
    return run


def trained_network(run: Run) -> torch.nn.Module:
    network = method_of(run).build(run.recipe)
    run.restore_finished(network)
    return network.eval()


def finished_describer(run: Run, sensor_of: Recipe) -> TorchDescriber:
    """The network as a bundle holds it. Vectors are whitened for the sensor that `sensor_of` is for."""
    network, method = trained_network(run), method_of(run)
    if method.template == "vector":
        sets = [split(folder)[0] for folder in sensor_of.folders]
        sources = sample(sets, method.reads, most=_WHITENED_ON, each=_WHITENED_ON)
        network = Whitened(network, sources, _target(sensor_of) or sources)
    return TorchDescriber(network, method.reads)


def _examples(recipe: Recipe) -> Examples:
    method = METHODS[recipe.method]
    target = _target(recipe)
    return Examples(load_identities(recipe.folders, method.trains_on or method.reads), target)


def _target(recipe: Recipe) -> list[np.ndarray]:
    if not recipe.target:
        return []
    sensor, regions = unlabelled(recipe.target, _TARGET_CAPTURES)
    if sensor.modality != recipe.modality:
        raise VeinError(f"{recipe.target} has modality {sensor.modality}, not {recipe.modality}.")
    return [input_of(region, METHODS[recipe.method].reads) for region in regions]


def _starting_network(recipe: Recipe) -> torch.nn.Module:
    torch.manual_seed(recipe.seed % 2**64)  # torch takes no more
    network = METHODS[recipe.method].build(recipe)
    if recipe.imagenet:
        load_imagenet(network)
    if recipe.parent and recipe.parent.folder:
        weights = trained_network(Run(recipe.parent.folder)).state_dict()
        if not recipe.fine_tuning:
            weights = {name: value for name, value in weights.items() if not name.startswith("classifier")}
        network.load_state_dict(weights, strict=False)
    return network
