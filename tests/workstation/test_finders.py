from dataclasses import replace
from functools import cache

import numpy as np
import onnx
import pytest
import torch

from edge_vein.imaging.finders import SHIPPED, open_finder
from edge_vein.imaging.hand import windows
from edge_vein.imaging.hand.pose import Pose
from vein_export.finders import STAGES, main
from vein_models.checkpoint import Checkpoint
from vein_models.finders.train import batch, train


def loss_of(finder, stage, scenes):
    pixels, wanted = batch(stage, scenes, np.random.default_rng(9))
    outputs = list(map(torch.as_tensor, finder(pixels[:, 0])))
    return stage.loss(outputs if outputs[0].ndim == 4 else outputs[0], torch.from_numpy(wanted)).item()


def as_function(network):
    return lambda pixels: [network.eval()(torch.from_numpy(pixels[:, None])).detach()]


def remake(run, out, steps=1, only=("locate",)):
    return main([str(run), "--out", str(out), "--frames", "20", "--steps", str(steps), "--only", *only])


def test_labels_and_pixels_of_a_window_agree():
    picture, point = np.zeros((200, 300), np.float32), np.array([171, 84])
    picture[83:86, 170:173] = 255
    window = Pose(np.array([150.0, 100]), np.array([0.6, -0.8]), 128)
    seen = window.sample(picture, 64)
    middle = [np.average(axis, weights=seen) for axis in np.indices(seen.shape)[::-1]]
    place = windows.to_window(window, point)
    assert (place + 0.5) * 64 - 0.5 == pytest.approx(middle, abs=0.1)
    assert windows.to_frame(window, place) == pytest.approx(point)


def test_training_lowers_the_loss(tmp_path):
    stage = replace(STAGES["refine"], steps=100)
    scenes = stage.draw_scenes(60, 1)
    torch.manual_seed(0)
    before = loss_of(as_function(stage.build()), stage, scenes)
    trained = train(stage, scenes, Checkpoint(tmp_path / "refine.pt"))
    assert loss_of(as_function(trained), stage, scenes) < 0.8 * before


def test_one_command_remakes_the_files_and_the_shipped_ones_fit_the_training_code(tmp_path):
    assert remake(tmp_path / "run", tmp_path / "out", steps=2, only=STAGES) == 0
    assert {file.name for file in (tmp_path / "out").iterdir()} == {file.name for file in SHIPPED.iterdir()}
    drawn = cache(lambda draw: draw(40, 1))
    for name, stage in STAGES.items():
        scenes = drawn(stage.draw_scenes)
        files = [folder / f"{name}.onnx" for folder in (tmp_path / "out", SHIPPED)]
        for model in map(onnx.load, files):
            assert (model.ir_version, model.opset_import[0].version) == (8, 17)
        assert any(node.op_type == "QuantizeLinear" for node in model.graph.node) == (
            name in ("finger", "hand")
        )
        fresh, shipped = (loss_of(open_finder(file.read_bytes()), stage, scenes) for file in files)
        assert shipped < 0.5 * fresh
    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) < 1_200_000


def test_a_damaged_checkpoint_is_reported_and_nothing_is_written(tmp_path, capsys):
    (tmp_path / "locate.pt").write_bytes(b"not a checkpoint")
    assert remake(tmp_path, tmp_path / "out") == 2
    assert "damaged" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_run_resumes_only_with_its_own_settings(tmp_path, capsys):
    assert remake(tmp_path, tmp_path / "out") == 0 and remake(tmp_path, tmp_path / "out") == 0
    assert remake(tmp_path, tmp_path / "longer", steps=2) == 2
    assert "--frames 20 --steps 1" in capsys.readouterr().err and not (tmp_path / "longer").exists()


def test_a_file_in_place_of_a_folder_is_named_before_training(tmp_path, capsys):
    (file := tmp_path / "notes").touch()
    assert remake(file, tmp_path / "out") == remake(tmp_path / "run", file) == 2
    assert capsys.readouterr().err.count(str(file)) == 2 and list(tmp_path.iterdir()) == [file]
