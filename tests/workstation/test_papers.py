"""The benchmark of the papers, on synthetic stand-ins for the real sets."""

import numpy as np
import pytest
import torch

from benchmarks.papers.fast_transfer import _nearest_capture, _rank_1
from benchmarks.papers.lab import Lab
from benchmarks.papers.measures import Outputs, Pairs
from edge_vein import VeinError


def test_a_short_trial_is_not_reported_as_a_longer_run(finger_folder, tmp_path, capsys):
    def train(steps):
        options = {"size": "narrow", "steps": steps, "variant": None}
        return Lab(finger_folder.parent, tmp_path, options).train("capsnet", finger_folder)

    assert train(1).recipe.steps == 1
    with pytest.raises(VeinError, match="This failed"):
        train(2)
    assert "other settings (steps)" in capsys.readouterr().err


def test_unlabelled_captures_are_one_of_each_tuning_identity(finger_folder, tmp_path):
    folder = Lab(finger_folder.parent, tmp_path, {}).unlabelled(finger_folder.name)
    assert len(list(folder.glob("*/*.jpg"))) == len(list(folder.glob("*/"))) == 10


def test_only_the_aligned_column_sees_a_probes_shifts_and_a_refused_image_is_a_miss():
    owners = np.repeat(np.arange(4), 6)
    in_place = torch.eye(5)[owners]
    rolled = in_place.clone()
    rolled[5] = torch.tensor([0, 1.0, 0, 0, 1])  # looks like the second identity until it is shifted
    images = Outputs(torch.stack([rolled, in_place]), owners, np.arange(24) != 23)
    ranks = images.both_ways(lambda each: {"Rank-1": _rank_1(each, _nearest_capture)})
    assert ranks == {"Rank-1, paper's protocol": "91.67", "Rank-1, aligned": "95.83"}  # 22 and 23 of 24
    assert np.sum(Pairs.across_halves(images).genuine < 0.99) == 3
