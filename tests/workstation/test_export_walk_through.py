"""The manual's own commands take networks from outside the project to an opened door."""

from manual import follow


def test_a_grid_and_a_vector_network_each_open_the_door(tmp_path):
    fewer_images = {"--seed 1\n": "--seed 1\nrm others/*/0[3-6].jpg\n"}
    printed = follow("training.md", tmp_path, "Export a network", replace=fewer_images, seconds=600)
    assert "which gives a grid" in printed and "which gives a vector" in printed
    assert (
        "The present model, grid, would let in 1 of 1" in printed and printed.count("Changed the model") == 2
    )
    assert (tmp_path / "panel.jsonl").read_text().count('"granted"') == 2


def test_a_program_runs_a_bundles_network(tmp_path):
    assert "onnxruntime (18, 40, 32)" in follow("inference.md", tmp_path, "The bundle")
