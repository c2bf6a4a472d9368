"""Every method, from a folder of images to a decision."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
import torch

from edge_vein import Recognizer, Sensor
from edge_vein.cli.main import main as edge_vein
from edge_vein.inference.bundle import DEFAULT_BUNDLE, MANIFEST, NETWORK, Bundle, Calibration
from edge_vein.inference.calibration import stricter
from edge_vein.inference.network import Network
from edge_vein.inference.reference import relative_error
from edge_vein.matching.score import score
from edge_vein.synthesis.people import write_set
from vein_export.cli import main as vein_export
from vein_export.convert import to_onnx
from vein_export.precision import quantise
from vein_models import cli, loop
from vein_models.augment import batch
from vein_models.bundles import CARD
from vein_models.checkpoint import Checkpoint
from vein_models.data import unlabelled
from vein_models.describer import TorchDescriber
from vein_models.layers import imagenet
from vein_models.layers.resnet import ResNet18
from vein_models.layers.vgg import Vgg16
from vein_models.methods import METHODS
from vein_models.new_sensor import adapt
from vein_models.run import Recipe, Run
from vein_models.siamese_nmf import method as siamese_nmf

PUBLISHED = [name for name in METHODS if name != "veincode"]
pytestmark = pytest.mark.usefixtures("few_shifts")


def vein_train(*arguments):
    return cli.main(list(map(str, arguments)))


def train(method, folder, out, *more, steps=5):
    return vein_train(method, folder, "--out", out, "--size", "narrow", "--steps", steps, *more)


def weights(run):
    return Run(run).checkpoint.read()["network"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    write_set(folder, Sensor(framing="roi"), identities=10, seed=11)
    return folder


@pytest.fixture(scope="module")
def other_sensor(tmp_path_factory, finger_files):
    folder = tmp_path_factory.mktemp("other")
    for files in finger_files[:10]:
        shutil.copytree(files[0].parent, folder / files[0].parent.name)
    (folder / "sensor.toml").write_text(Sensor().as_toml())
    return folder


@pytest.fixture(scope="module")
def runs(tmp_path_factory, source):
    """Each method's run, with its bundle inside."""
    home = tmp_path_factory.mktemp("runs")
    for method in PUBLISHED:
        assert train(method, source, home / method) == 0
        assert vein_export([str(home / method), "--out", str(home / method / "bundle")]) == 0
    return home


def test_the_command_offers_every_method():
    assert list(cli._METHODS) == list(METHODS)


@pytest.mark.parametrize("method", PUBLISHED)
def test_bundle_enrols_strangers_to_it_and_has_a_card(method, runs, source, state, capsys):
    bundle, people = runs / method / "bundle", [sorted((source / n).iterdir()) for n in ("00009", "00010")]
    with Recognizer.open(state, Sensor(framing="roi"), bundle) as recognizer:
        recognizer.enroll("ada", people[0][:3])
        recognizer.enroll("bo", people[1][:3])
        assert recognizer.identify(people[1][0]).identity == "bo"
    assert edge_vein(["evaluate", str(source), "--model", str(bundle), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["rank1_percent"] > 10  # chance
    assert Network(Bundle.load(bundle).files[NETWORK]).aligned
    card = (bundle / CARD).read_text()
    assert "(8 identities); 5 steps" in card and "2 identities that training did not see" in card


def save_and_stop(*arguments, save=Checkpoint.save, **parts):
    save(*arguments, **parts)
    raise KeyboardInterrupt


@pytest.mark.parametrize("method", PUBLISHED)
def test_interrupted_run_ends_with_the_same_weights(method, runs, source, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(loop, "_CHECKPOINT_EVERY", 3)
        patch.setattr(Checkpoint, "save", save_and_stop)
        assert train(method, source, tmp_path) == 130
    assert train(method, source, tmp_path) == 0
    torch.testing.assert_close(weights(tmp_path), weights(runs / method), rtol=0, atol=0)


def test_factors_settle_at_the_same_step_though_each_step_is_interrupted(source, tmp_path, monkeypatch):
    monkeypatch.setattr(siamese_nmf, "_SETTLED", 50)
    assert train("siamese-nmf", source, tmp_path / "unbroken", steps=8) == 0
    monkeypatch.setattr(loop, "_CHECKPOINT_EVERY", 1)
    monkeypatch.setattr(Checkpoint, "save", save_and_stop)
    stops = 0
    while train("siamese-nmf", source, tmp_path / "resumed", steps=8) == 130:
        stops += 1
    assert 1 < stops < 8
    torch.testing.assert_close(weights(tmp_path / "resumed"), weights(tmp_path / "unbroken"), rtol=0, atol=0)


@pytest.mark.parametrize(("method", "variant"), [(m, v) for m in METHODS for v in METHODS[m].variants])
def test_every_variant_trains_another_network(method, variant, runs, source, tmp_path):
    assert train(method, source, tmp_path, "--variant", variant, steps=1) == 0
    ablated = weights(tmp_path)
    assert all(value.isfinite().all() for value in ablated.values())
    assert variant == "clu+rec" or ablated.keys() != weights(runs / method).keys()


@pytest.mark.parametrize("modality", ["finger", "palm"])
@pytest.mark.parametrize(
    ("method", "length"),
    [("fast-transfer", 512), ("pvcodenet", 512), ("capsnet", 16 * 3), ("siamese-nmf", 614)],
)
def test_full_size_reads_either_shape(method, length, modality):
    recipe = Recipe(method=method, folders=[], steps=1, seed=0, modality=modality, classes=3)
    with torch.device("meta"):
        network, pictures = METHODS[method].build(recipe), torch.zeros(2, 1, 72, 160)
        assert network(pictures).shape == (2, length)
        assert 512 < network.early(pictures).shape[1] < 20_000


def test_two_processes_share_a_run(runs, source, tmp_path):
    script = tmp_path / "worker.py"
    script.write_text(
        "import sys, torch\n"
        "from vein_models import loop, workers\n"
        "from vein_models.checkpoint import Checkpoint\n"
        "from vein_models.cli import main\n"
        "home = __import__('pathlib').Path(sys.argv[1])\n"
        "layer = torch.nn.Linear(1, 1, bias=False)\n"
        "torch.nn.init.zeros_(layer.weight)\n"
        "with workers.joined():\n"
        "    sgd, saved = torch.optim.SGD(layer.parameters()), Checkpoint(home / 'layer.pt')\n"
        "    loop.fit(layer, lambda rng: layer.weight.sum() * rng.random(), sgd, lambda _: 1, saved, 1, 0)\n"
        "    sys.exit(main(sys.argv[2:]))\n"
    )
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    arguments = ["fast-transfer", source, "--out", tmp_path / "run", "--size", "narrow", "--steps", 5]
    command = [*torchrun, "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", script, tmp_path, *arguments]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=300, env=environment
    )
    assert done.returncode == 0 and done.stdout.count("Trained.") == 1, done.stderr
    each = [np.random.default_rng([0, 0, rank]).random() for rank in range(2)]
    assert Checkpoint(tmp_path / "layer.pt").read()["network"]["weight"].item() == pytest.approx(
        -np.mean(each)
    )
    shared, alone = weights(tmp_path / "run"), weights(runs / "fast-transfer")
    assert not torch.equal(shared["correct.last.weight"], alone["correct.last.weight"])


def test_checkpoint_with_an_object_in_it_is_not_unpickled(runs, tmp_path, capsys):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    shutil.copy(runs / "capsnet" / "run.json", tmp_path)
    torch.save({"step": 5, "network": Trap()}, tmp_path / "checkpoint.pt")
    assert vein_export([str(tmp_path), "--out", str(tmp_path / "bundle")]) == 2
    assert "more than tensors" in capsys.readouterr().err and not (tmp_path / "sprung").exists()


def too_few(folder):
    for home in sorted(folder.glob("0*"))[3:]:
        shutil.rmtree(home)
    return f"{folder} has 3 identities"


def emptied(folder):
    shutil.rmtree(folder)
    folder.mkdir()
    return f"{folder} is empty"


def empty_identity(folder):
    (folder / "nobody").mkdir()
    return "nobody is empty"


def unreadable(folder, name="00002"):
    (folder / name / "03.jpg").write_text("not an image")
    return f"{name}/03.jpg is not"


@pytest.mark.parametrize(
    "spoil", [too_few, emptied, empty_identity, unreadable, lambda f: unreadable(f, "00010")]
)
def test_bad_folder_is_named_before_training(spoil, source, tmp_path, capsys):
    message = spoil(shutil.copytree(source, tmp_path / "set"))
    assert train("pvcodenet", tmp_path / "set", tmp_path / "run") == 2
    assert message in capsys.readouterr().err and not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--variant", "tiny"], "It has: vgg-16"),
        (["--imagenet"], "--size narrow"),
        (["--target", "."], "Only siamese-nmf"),
        (["--start-from", DEFAULT_BUNDLE], "is a bundle"),
    ],
)
def test_options_that_do_not_fit_are_refused(options, message, source, tmp_path, capsys):
    assert train("capsnet", source, tmp_path / "run", *options) == 2
    assert message in capsys.readouterr().err


def test_calibration_leaves_out_identities_that_training_saw(runs, source, other_sensor, tmp_path):
    assert train("capsnet", other_sensor, tmp_path, "--start-from", runs / "capsnet", steps=1) == 0
    first, second = (weights(run)["convolutions.0.weight"] for run in (runs / "capsnet", tmp_path))
    assert (first - second).abs().max() < 0.003  # one step of Adam
    sets = ["--calibrate-on", str(source), str(other_sensor)]
    assert vein_export([str(tmp_path), "--out", str(tmp_path / "bundle"), *sets]) == 0
    assert Bundle.load(tmp_path / "bundle").manifest.calibration.identities == 2 + 2


def test_target_captures_change_the_basis(runs, source, other_sensor, tmp_path):
    assert train("siamese-nmf", source, tmp_path, "--target", other_sensor) == 0
    assert Run(tmp_path).checkpoint.read()["factors"]["codes.2"].shape[1] == 30
    basis, project = (weights(tmp_path)[name] for name in ("basis", "project.weight"))
    assert not torch.equal(basis, weights(runs / "siamese-nmf")["basis"])
    torch.testing.assert_close(project @ basis, torch.eye(len(project)), atol=1e-3, rtol=0)


def test_adapting_centres_the_bundle_on_the_new_sensor(runs, other_sensor, tmp_path, capsys):
    before, after = runs / "siamese-nmf" / "bundle", tmp_path / "adapted"
    assert vein_train("adapt", before, other_sensor, "--out", after, "--check-on", other_sensor) == 0
    printed = capsys.readouterr().out
    assert "Before" in printed and "Pair EER" in printed and "## Adapted" in (after / CARD).read_text()
    regions, lengths = unlabelled(other_sensor, 60)[1], []
    for bundle in (before, after):
        network = Network(Bundle.load(bundle).files[NETWORK])
        assert network.aligned
        lengths.append(np.linalg.norm(np.mean([network.describe(each.flat) for each in regions], axis=0)))
    assert lengths[1] < lengths[0] / 1000
    with Recognizer.open(tmp_path / "state", model=after) as recognizer:  # which checks the references
        assert recognizer.enroll("ada", sorted((other_sensor / "00001").iterdir())) == 6


def test_adapting_keeps_the_false_accept_rate_on_a_labelled_set_and_warns_without_a_large_one(
    runs, other_sensor, tmp_path, capsys, monkeypatch
):
    lax = shutil.copytree(runs / "siamese-nmf" / "bundle", tmp_path / "lax")
    calibration = Calibration(location=3, scale=0.01, identities=2, measured_on=["old"])
    manifest = Bundle.load(lax).manifest.model_copy(update={"calibration": calibration})
    (lax / MANIFEST).write_text(manifest.model_dump_json())

    def adapted(*options):
        assert vein_train("adapt", lax, other_sensor, "--out", tmp_path / "out", *options) == 0
        warned = "more strangers than it promises" in capsys.readouterr().out
        assert edge_vein(["evaluate", str(other_sensor), "--model", str(tmp_path / "out"), "--json"]) == 0
        return warned, json.loads(capsys.readouterr().out)["one_enrolled"]["strangers_let_in"]["1e-4"] > 0

    assert adapted() == (True, True)
    assert adapted("--check-on", other_sensor) == (True, False)
    monkeypatch.setattr(adapt, "FEWEST_CALIBRATION_IDENTITIES", 10)
    assert adapted("--check-on", other_sensor) == (False, False)


@pytest.mark.parametrize(("location", "scale"), [(3, 0.2), (3, 0.9), (6, 0.2), (6, 0.9)])
def test_a_tightened_calibration_is_as_strict_as_both_and_no_more_at_1_in_10(location, scale):
    kept = Calibration(location=4, scale=0.5, identities=2, measured_on=[])
    new = Calibration(location=location, scale=scale, identities=200, measured_on=[])
    both = stricter(kept, new)
    strengths = both.location + both.scale * np.log(np.logspace(1, 9))
    lowest = np.minimum(score(strengths, 1, kept), score(strengths, 1, new))
    assert np.all(score(strengths, 1, both) <= lowest + 1e-9) and both.identities == 200
    assert score(strengths, 1, both)[0] == pytest.approx(lowest[0])


def test_adapting_refuses_a_grid_bundle_and_too_few_captures(runs, other_sensor, tmp_path, capsys):
    assert vein_train("adapt", DEFAULT_BUNDLE, other_sensor, "--out", tmp_path / "out") == 2
    assert "vein-train finetune" in capsys.readouterr().err
    few = shutil.copytree(other_sensor / "00001", tmp_path / "few")
    shutil.copy(other_sensor / "sensor.toml", few)
    assert vein_train("adapt", runs / "capsnet" / "bundle", few, "--out", tmp_path / "out") == 2
    assert "has 6 usable images" in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.parametrize("method", ["pvcodenet", "siamese-nmf"])
def test_fine_tuning_reports_before_and_after(method, runs, other_sensor, tmp_path, capsys):
    assert vein_train("finetune", runs / method, other_sensor, "--out", tmp_path, "--steps", 3) == 0
    printed = capsys.readouterr().out
    assert "Before" in printed and "After" in printed and "Pair EER" in printed
    name = "embed.1.weight" if method == "pvcodenet" else "basis"
    before, after = weights(runs / method)[name].ravel(), weights(tmp_path)[name].ravel()
    assert not torch.equal(before, after) and np.corrcoef(before, after)[0, 1] > 0.9
    assert vein_export([str(tmp_path), "--out", str(tmp_path / "bundle")]) == 0
    assert "; then other" in Bundle.load(tmp_path / "bundle").manifest.trained_on


def test_only_the_layer_that_int8_harms_stays_in_floating_point():
    torch.manual_seed(0)
    layers = [torch.nn.Conv2d(8 if n else 1, 8, 1, bias=False) for n in range(8)]
    pictures = list(np.random.default_rng(0).standard_normal((8, 16, 16), np.float32) + 300)
    for layer in layers[1:]:
        torch.nn.init.orthogonal_(layer.weight)
    layers[0].bias = torch.nn.Parameter(-300 * layers[0].weight.detach().ravel())
    describer = TorchDescriber(torch.nn.Sequential(*layers), "pixels")
    quantised = quantise(to_onnx(describer, pictures[0]), pictures, pictures)
    assert quantised.float_layers == ["/0/Conv"] and len(quantised.int8_layers) == 7
    assert (
        relative_error(Network(quantised.model).describe(pictures[0]), describer.describe(pictures[0])) < 0.06
    )


def test_do_conv_leaves_no_trace_in_the_bundle(runs):
    model = onnx.load(runs / "pvcodenet" / "bundle" / NETWORK)
    assert "Einsum" not in {node.op_type for node in model.graph.node}


def test_imagenet_kernels_are_summed_over_colour(monkeypatch):
    resnet = ResNet18(2).state_dict() | {"conv1.weight": torch.randn(2, 3, 7, 7), "fc.weight": torch.ones(1)}
    kernels = [layer.weight.detach() for layer in Vgg16(2) if isinstance(layer, torch.nn.Conv2d)]
    kernels[0] = torch.randn(2, 3, 3, 3)
    vgg = {f"features.{2 * n}.weight": kernel for n, kernel in reversed(list(enumerate(kernels)))}
    monkeypatch.setattr(imagenet, "_download", lambda name: dict(resnet if "resnet" in name else vgg))
    ours = torch.nn.ModuleList([ResNet18(2), Vgg16(2)])
    imagenet.load_imagenet(ours)
    grey = batch([np.random.default_rng(0).random((9, 9), np.float32)]).cpu()
    colour = torch.nn.functional.conv2d(grey.expand(1, 3, 9, 9), resnet["conv1.weight"], None, 2, 3)
    torch.testing.assert_close(ours[0].conv1(grey), colour)
    torch.testing.assert_close(ours[1][-4].weight, kernels[-1])
