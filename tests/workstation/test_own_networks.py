"""Networks from outside the project, in files as people export them."""

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from edge_vein import Recognizer, Sensor
from edge_vein.capture.dataset import Dataset
from edge_vein.inference.bundle import NETWORK, Bundle
from edge_vein.inference.network import Network
from edge_vein.inference.reference import relative_error
from edge_vein.synthesis.people import write_set
from vein_export.cli import main
from vein_export.own.ends import Options
from vein_export.own.source import from_file
from vein_export.quiet import quiet
from vein_models.bundles import CARD

FREE = {"flat": {0: "batch", 2: "height", 3: "width"}}


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    home = tmp_path_factory.mktemp("sets")
    write_set(home / "fingers", Sensor(framing="roi"), identities=4, seed=5)
    write_set(home / "palms", Sensor(modality="palm", framing="roi"), identities=2, seed=5)
    return home / "fingers", home / "palms"


@pytest.fixture
def export(sets, tmp_path):
    def run(file, *options):
        return main(list(map(str, [file, "--out", tmp_path / "bundle", "--calibrate-on", sets[0], *options])))

    return run


def grid(channels=32, stride=4, colours=1):
    torch.manual_seed(0)
    first = nn.Conv2d(colours, 8, stride + 4, stride, 2)
    return nn.Sequential(first, nn.BatchNorm2d(8), nn.ReLU(), nn.Dropout(), nn.Conv2d(8, channels, 1)).eval()


def vector(colours=1):
    return nn.Sequential(grid(8, 4, colours), nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(32, 16)).eval()


class Wrapped(nn.Module):
    def __init__(self, work, inner):
        super().__init__()
        self.work, self.inner = work, inner

    def forward(self, x):
        return self.work(self.inner, x)


def traced(file, network, shape=(1, 1, 72, 160), dtype=torch.float32, **options):
    options = {"input_names": ["flat"], "dynamo": False} | options
    with quiet():
        torch.onnx.export(network.to(dtype), (torch.zeros(shape, dtype=dtype),), file, **options)
    return file


def written(file, body, signature="(float[1,1,72,160] flat) => (float[] y)", opset=17):
    header = f'<ir_version: 8, opset_import: ["": {opset}, "acme": 1]>'
    onnx.save(onnx.parser.parse_model(f"{header} own {signature} {{ {body} }}"), file)
    return file


def described(file, sets, **options):
    """Before INT8: the source, and what it gives for a picture of each set."""
    source = from_file(file, [Dataset.open(folder) for folder in sets], Options(**options))
    model = onnx.load_from_string(source.fp32)
    onnx.checker.check_model(model)
    assert model.ir_version <= 9 and [each.version for each in model.opset_import] in ([17], [18], [19], [20])
    pictures = {picture.shape: picture for picture in source.examples}.values()
    return source, [(picture, Network(source.fp32).describe(picture)) for picture in pictures]


def by_torch(network, picture):
    with torch.no_grad():
        return network.float()(torch.from_numpy(picture)[None, None])[0].movedim(0, -1).numpy()


@pytest.mark.parametrize(
    "how",
    [
        {"opset_version": 9},
        {"opset_version": 13, "keep_initializers_as_inputs": True, "do_constant_folding": False},
        {"opset_version": 20, "output_names": ["flat_"]},
        {"dtype": torch.float16},
        {"dynamo": True, "opset_version": 23, "external_data": True, "verbose": False},
    ],
    ids=str,
)
def test_a_grid_as_the_door_expects_it_is_unchanged_however_it_was_saved(how, sets, tmp_path):
    _, [(picture, got)] = described(traced(tmp_path / "own.onnx", grid(), **how), sets[:1])
    assert relative_error(got, by_torch(grid(), picture)) < (2e-3 if "dtype" in how else 1e-5)


@pytest.mark.parametrize(("channels", "stride"), [(1, 1), (5, 2), (32, 3), (100, 8)])
@pytest.mark.parametrize("axes", [None, FREE], ids=["fixed", "free"])
def test_any_channels_and_stride_give_the_doors_grid_for_fingers_and_palms(
    channels, stride, axes, sets, tmp_path
):
    file = traced(tmp_path / "own.onnx", grid(channels, stride), (1, 1, 96, 96), dynamic_axes=axes)
    outputs = described(file, sets)[1]
    assert len(outputs) == 2
    for picture, got in outputs:
        assert got.shape == (picture.shape[0] // 4, picture.shape[1] // 4, 32) and got.std((0, 1)).all()


@pytest.mark.parametrize(
    ("shape", "work"),
    [
        ((1, 72, 160, 1), lambda inner, x: inner(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)),
        ((1, 72, 160), lambda inner, x: inner(x[None])[0]),
        ((1, 1, 72, 160), lambda inner, x: (x.sum(), inner(x))),
    ],
    ids=["channels last", "no batch", "two outputs"],
)
def test_other_layouts_give_the_same_grid(shape, work, sets, tmp_path):
    names = ["loss", "descriptors"] if len(shape) == 4 and shape[1] == 1 else ["y"]
    file = traced(tmp_path / "own.onnx", Wrapped(work, grid()).eval(), shape, output_names=names)
    _, [(picture, got)] = described(file, sets[:1])
    assert relative_error(got, by_torch(grid(), picture)) < 1e-5


def test_a_colour_network_gets_pixels_at_its_size_and_scale(sets, tmp_path):
    network, mean, std = vector(colours=3), [124, 116, 104], [58, 57, 56]
    file = traced(tmp_path / "own.onnx", network, (1, 3, 96, 96), input_names=["input.1"])
    source, _ = described(file, sets[:1], reads="pixels", mean=mean, std=std)

    def as_trained(inner, x):
        resized = nn.functional.interpolate(x, (96, 96), mode="bilinear")
        return inner((resized - torch.tensor(mean)[:, None, None]) / torch.tensor(std)[:, None, None])

    pictures = [*source.examples, *source.others]
    wanted = np.array([by_torch(Wrapped(as_trained, network), picture) for picture in pictures])
    got = np.array([Network(source.fp32).describe(picture) for picture in pictures])
    np.testing.assert_allclose(got, wanted - wanted.mean(0), atol=1e-5)


def test_a_program_becomes_a_bundle_that_tells_people_apart(export, sets, tmp_path, state, capsys):
    inner, example = nn.Sequential(grid(16, 2), nn.InstanceNorm2d(16)), (torch.zeros(2, 1, 64, 64),)
    network = Wrapped(lambda inner, x: {"loss": x.sum(), "descriptors": inner(x)}, inner).eval()
    free = [dict.fromkeys((0, 2, 3), torch.export.Dim.AUTO)]
    program = torch.export.export(network, example, dynamic_shapes=free)
    torch.export.save(program, tmp_path / "own.pt2")
    assert export(tmp_path / "own.pt2", "--reads", "flat") == 0
    assert "A door needs 100" in capsys.readouterr().out
    bundle = Bundle.load(tmp_path / "bundle")
    assert (bundle.manifest.method, bundle.manifest.template) == ("own", "grid")
    assert "QuantizeLinear" in {
        node.op_type for node in onnx.load_from_string(bundle.files[NETWORK]).graph.node
    }
    assert "cannot tell whether it has seen" in (tmp_path / "bundle" / CARD).read_text()
    people = list(Dataset.open(sets[0]).identities.values())
    with Recognizer.open(state, Sensor(framing="roi"), tmp_path / "bundle") as recognizer:
        recognizer.enroll("ada", people[0][:3])
        assert [recognizer.identify(files[4]).identity for files in people[:2]] == ["ada", None]


@pytest.mark.parametrize(
    ("body", "signature", "cause"),
    [
        ("y = Relu(x)", "(float[1,1,72,160] x) => (float[] y)", "named 'x', which does not say what picture"),
        ("y = Add(flat, b)", "(float[1] flat, float[1] b) => (float[] y)", "2 inputs ('flat', 'b')"),
        ("y = Relu(flat)", "(float[8,1,72,160] flat) => (float[] y)", "shape (8, 1, 72, 160). It must be"),
        ("y = Relu(flat)", "(float[n,2,72,160] flat) => (float[] y)", "shape (free, 2, 72, 160)"),
        ("y = Relu(flat)", "(float[1,11520] flat) => (float[] y)", "shape (1, 11520)"),
        ("y = Relu(flat)", "(float[1,1,4000,160] flat) => (float[] y)", "the limit is 1,024"),
        ("y = Relu(flat)", "(double[1,1,72,160] flat) => (double[] y)", "of type double"),
        ("y = ArgMax(flat)", "(float[1,1,72,160] flat) => (int64[] y)", "output 'y' is of type int64"),
        ("y = Relu(flat) z = Neg(flat)", "(float[1,1,9,9] flat) => (float[] y, float[] z)", "with --output"),
        ("y = ReduceMax(flat)", None, "output has shape (1, 1, 1, 1). It must be a vector"),
        ("a = Constant<value_ints=[0]>() y = Squeeze(flat, a)", None, "output has shape (1, 72, 160)"),
        ("y = acme.Gabor(flat)", None, "operator acme.Gabor"),
        ("y = Gabor(flat)", None, "operator Gabor"),
        ("y = RandomNormalLike(flat)", None, "operator RandomNormalLike"),
        ("q, y, z = DynamicQuantizeLinear(flat)", None, "already quantised"),
        ("y = Log(flat)", None, "not finite"),
        ("y = Sub(flat, flat)", None, "the same for every picture"),
        ("d = Cast<to=11>(flat) e = Conv(d, d) y = Cast<to=1>(e)", None, "Conv"),
        (
            "s = Constant<value_ints=[1, 64]>() y = Reshape(flat, s)",
            "(float[1,1,h,w] flat) => (float[] y)",
            "give --size",
        ),
    ],
)
def test_a_wrong_input_output_or_operator_is_named(body, signature, cause, export, tmp_path, capfd):
    assert export(written(tmp_path / "own.onnx", body, *filter(None, [signature]))) == 2
    error = capfd.readouterr().err
    assert cause in error and error.count("\n") == 1 and not (tmp_path / "bundle").exists()


def test_a_wrong_file_or_option_is_named(export, sets, tmp_path, capsys):
    good = traced(tmp_path / "good.onnx", grid())
    (tmp_path / "cut.onnx").write_bytes(good.read_bytes()[:900])
    (tmp_path / "empty.onnx").touch()
    torch.save(grid().state_dict(), tmp_path / "weights.pt2")
    apart = {"save_as_external_data": True, "location": "lost.data", "size_threshold": 0}
    onnx.save(onnx.load(good), tmp_path / "apart.onnx", **apart)
    (tmp_path / "lost.data").unlink()
    training = {"training": torch.onnx.TrainingMode.TRAINING, "do_constant_folding": False}
    torch.export.save(torch.export.export(grid().train(), (torch.zeros(1, 1, 72, 160),)), tmp_path / "t.pt2")
    for arguments, cause in [
        ([tmp_path / "missing.onnx"], "No such file"),
        ([tmp_path / "cut.onnx"], "cut off"),
        ([tmp_path / "empty.onnx"], "not a network"),
        ([tmp_path / "weights.pt2"], "a checkpoint"),
        ([tmp_path / "apart.onnx"], "lost.data"),
        ([tmp_path / "t.pt2"], "training mode"),
        ([traced(tmp_path / "t.onnx", grid(), **training)], "training mode"),
        ([good, "--output", "logits"], "none is named 'logits'"),
        ([good, "--size", 64, 64], "fixed at 72 by 160"),
        ([good, "--mean", 1, 2, 3], "--mean takes one number"),
        ([good, "--std", 0], "--std cannot be 0"),
        ([tmp_path, "--reads", "flat"], "A run knows its own network"),
    ]:
        assert export(*arguments) == 2 and cause in capsys.readouterr().err, arguments
    assert main([str(good), "--out", str(tmp_path / "bundle")]) == 2
    assert "--calibrate-on" in capsys.readouterr().err and not (tmp_path / "bundle").exists()
