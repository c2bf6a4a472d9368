import json

import numpy as np
import onnx
import pytest
import torch

from edge_vein import Sensor, VeinError
from edge_vein.cli.main import main as edge_vein
from edge_vein.imaging.region import REGION_SHAPES
from edge_vein.inference.bundle import DEFAULT_BUNDLE, NETWORK, Bundle
from edge_vein.inference.network import Network
from edge_vein.inference.reference import Reference
from edge_vein.terminal.virtual_door import CONFIG
from fake_gpu import FakeGpu
from vein_export import precision, runs
from vein_export.cli import main as vein_export
from vein_export.convert import to_onnx
from vein_export.int8 import to_int8
from vein_export.references import reference_inputs
from vein_models import loop
from vein_models.checkpoint import Checkpoint
from vein_models.cli import main as vein_train
from vein_models.describer import TorchDescriber
from vein_models.methods import METHODS
from vein_models.run import Run
from vein_models.veincode.loss import separation_loss
from vein_models.veincode.network import build_network


def train_five_steps(folder, out):
    return vein_train(["veincode", str(folder), "--out", str(out), "--steps", "5"])


@pytest.fixture(scope="module")
def few(tmp_path_factory, finger_files):
    folder = tmp_path_factory.mktemp("few")
    for files in finger_files[:6]:
        (folder / files[0].parent.name).symlink_to(files[0].parent)
    (folder / "sensor.toml").write_text(Sensor().as_toml())
    return folder


@pytest.fixture(scope="module")
def run(tmp_path_factory, few):
    folder = tmp_path_factory.mktemp("run")
    assert train_five_steps(few, folder) == 0
    return folder


def test_short_run_gives_a_bundle_that_evaluates_but_cannot_guard_a_door(
    run, finger_folder, tmp_path, capsys
):
    assert vein_export([str(run), "--out", str(tmp_path / "bundle")]) == 0
    capsys.readouterr()
    assert edge_vein(["evaluate", str(finger_folder), "--model", str(tmp_path / "bundle"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["rank1_percent"] > 50
    (tmp_path / "door.toml").write_text('model = "bundle"\n' + CONFIG)
    assert edge_vein(["run", "--config", str(tmp_path / "door.toml")]) == 2
    assert "calibrated on 2 identities" in capsys.readouterr().err


def test_export_writes_references_that_owe_nothing_to_the_run_and_can_build_engines(
    run, tmp_path, monkeypatch
):
    gpu = FakeGpu(tmp_path / "gpu").install(monkeypatch)
    assert (
        vein_export([str(run), "--out", str(tmp_path / "bundle"), "--engine", str(tmp_path / "cache")]) == 0
    )
    assert gpu.builds == 1 and len(list((tmp_path / "cache").glob("72x160-*.engine"))) == 1
    (synthetic,) = reference_inputs(METHODS["veincode"].reads, ["finger"])
    new = Bundle.load(tmp_path / "bundle").reference(REGION_SHAPES["finger"])
    np.testing.assert_array_equal(new.flat, synthetic)
    shipped = Reference(synthetic, Network(Bundle.load().files[NETWORK]).describe(synthetic))
    with pytest.raises(VeinError, match="from the bundle's reference"):
        shipped.check(new.descriptors)


def test_interrupted_run_resumes_to_the_same_weights(run, few, tmp_path, monkeypatch, capsys):
    save = Checkpoint.save

    def save_and_stop(*arguments, **parts):
        save(*arguments, **parts)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop, "_CHECKPOINT_EVERY", 2)
        patch.setattr(Checkpoint, "save", save_and_stop)
        assert train_five_steps(few, tmp_path) == 130
    assert vein_export([str(tmp_path), "--out", str(tmp_path / "bundle")]) == 2
    assert "stopped at step 2 of 5" in capsys.readouterr().err
    assert train_five_steps(few, tmp_path) == 0
    unbroken, resumed = build_network(), build_network()
    Run(run).checkpoint.restore(network=unbroken)
    Run(tmp_path).checkpoint.restore(network=resumed)
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)


def test_export_refuses_int8_that_drifts(run, tmp_path, monkeypatch, capsys):
    def clipping(model, examples, layers):
        return to_int8(model, [example / 20 for example in examples], layers)

    monkeypatch.setattr(precision, "to_int8", clipping)
    monkeypatch.setattr(precision, "_MEAN_DRIFT", np.inf)
    monkeypatch.setattr(precision, "_WORST_DRIFT", np.inf)
    assert vein_export([str(run), "--out", str(tmp_path / "bundle")]) == 2
    assert "int8_error" in capsys.readouterr().err and not (tmp_path / "bundle").exists()


def test_parity_notices_another_network(run, tmp_path, monkeypatch, capsys):
    other = TorchDescriber(build_network(), "unstreaked")
    monkeypatch.setattr(runs, "to_onnx", lambda _, example: to_onnx(other, example))
    assert vein_export([str(run), "--out", str(tmp_path / "bundle")]) == 2
    assert "fp32_error" in capsys.readouterr().err


def test_loss_prefers_codes_that_are_stable_and_unlike_others():
    codes, noise = torch.randn((2, 8, 32, 16, 24), generator=torch.Generator().manual_seed(0))
    alike = codes[:1].expand_as(codes)
    assert (
        separation_loss(codes, codes) < separation_loss(codes, codes + noise) < separation_loss(alike, alike)
    )


def test_shipped_bundle_is_small_and_in_the_form_that_tensorrt_reads():
    assert sum(file.stat().st_size for file in DEFAULT_BUNDLE.iterdir()) < 2_000_000
    model = onnx.load(DEFAULT_BUNDLE / NETWORK)
    assert (model.ir_version, model.opset_import[0].version) == (8, 17)
    tensors = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    zero_points = [
        tensors[node.input[2]] for node in model.graph.node if node.op_type.endswith("uantizeLinear")
    ]
    assert zero_points and all(point.dtype == np.int8 and not point.any() for point in zero_points)
