"""The benchmark of the papers, on synthetic stand-ins for the real sets."""

import pytest

from benchmarks.papers.lab import Lab
from edge_vein import VeinError


def test_a_short_trial_is_not_reported_as_a_longer_run(finger_folder, tmp_path, capsys):
    def train(steps):
        return Lab(finger_folder.parent, tmp_path, None, steps).train("run", "capsnet", finger_folder)

    assert train(1).recipe.steps == 1
    with pytest.raises(VeinError, match="This failed"):
        train(2)
    assert "other settings (steps)" in capsys.readouterr().err


def test_a_small_set_gives_one_unlabelled_capture_of_each_trained_identity(finger_folder, tmp_path):
    folder = Lab(finger_folder.parent, tmp_path, None, None).unlabelled(finger_folder.name)
    assert len(list(folder.glob("*/*.jpg"))) == 16
