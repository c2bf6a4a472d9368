"""A bundle whose network gives one vector for a region, through the whole runtime."""

import hashlib
import json

import numpy as np
import onnx
import pytest

from edge_vein import Recognizer, Sensor
from edge_vein.cli.main import main
from edge_vein.imaging.imprint import IMPRINT_BYTES
from edge_vein.imaging.region import REGION_SHAPES, find_region
from edge_vein.inference.bundle import MANIFEST, NETWORK, REFERENCES, Bundle, Calibration
from edge_vein.inference.gpu import open_engine
from edge_vein.inference.network import Network
from edge_vein.inference.reference import Reference, pack_references
from edge_vein.matching.encoder import describe
from edge_vein.matching.parameters import FINGER_SHIFTS, HAND_SHIFTS
from edge_vein.matching.template import Probe, Stack, as_enrolled, sketches
from edge_vein.matching.vector import Vector
from edge_vein.recognition import cache, sample
from edge_vein.recognition.pipeline import BundlePipeline
from fake_gpu import FakeGpu

FINGER = REGION_SHAPES["finger"]
CALIBRATION = Calibration(location=20, scale=5, identities=100, measured_on=[])
THUMBNAIL = """<ir_version: 8, opset_import: ["": 17]>
thumbnail (float[1, 1, height, width] pixels) => (float[1, length] descriptors) {
    small = AveragePool<kernel_shape = [8, 8], strides = [8, 8]>(pixels)
    mean = ReduceMean(small)
    centred = Sub(small, mean)
    descriptors = Flatten(centred)
}"""


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("bundle"), onnx.parser.parse_model(THUMBNAIL).SerializeToString()
    picture = np.random.default_rng(0).random(FINGER, np.float32)
    references = pack_references([Reference(picture, Network(model).describe(picture))])
    files = {NETWORK: model, REFERENCES: references}
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    changes = {"template": "vector", "calibration": CALIBRATION, "calibration_by_modality": {}}
    manifest = Bundle.load().manifest.model_copy(update=changes | {"sha256": hashes})
    for name, content in (files | {MANIFEST: manifest.model_dump_json().encode()}).items():
        (folder / name).write_bytes(content)
    return folder


def test_vectors_are_made_from_grey_levels_and_survive_the_store(bundle, state, fingers):
    with Recognizer.open(state, model=bundle) as recognizer:
        unmoved = [fingers[0][0] * gain for gain in (1, 0.9, 0.8, 1)]  # a thumbnail knows no other pose
        assert recognizer.enroll("ada", unmoved) == 3
        recognizer.enroll("bo", fingers[1][:1])
        before = recognizer.scores(fingers[1][3])
    template = BundlePipeline(Sensor(), Bundle.load(bundle)).sample(fingers[0][0]).template
    small = find_region(fingers[0][0].astype(np.float32), Sensor()).pixels.reshape(9, 8, 20, 8).mean((1, 3))
    assert np.corrcoef(template.cells, small.ravel())[0, 1] > 0.9999
    with Recognizer.open(state) as recognizer:
        assert recognizer.scores(fingers[1][3]) == before
        assert recognizer.identify(fingers[1][0]).identity == "bo"
        assert not recognizer.identify(fingers[2][0]).accepted


def test_strength_rises_with_the_cosine_and_stays_finite():
    angles = np.array([np.pi, np.pi / 2, np.pi / 3, 0.1, 0])
    stack = Stack([Vector.from_descriptor(7 * np.array([np.cos(a), np.sin(a)])) for a in angles])
    strengths = Probe(Vector.from_descriptor(np.array([0.2, 0]))).strengths(stack)
    assert np.isfinite(strengths).all() and (np.diff(strengths) > 0).all()
    assert strengths[:3] == pytest.approx([3, 6 / np.sqrt(2), 6])


@pytest.mark.parametrize(
    ("modality", "shift"), [("finger", (-16, 10)), ("finger", (8, 0)), ("palm", (4, -8))]
)
def test_a_probe_is_aligned_and_only_a_probe_pays_for_it(bundle, modality, shift):
    network, runs = Network(Bundle.load(bundle).files[NETWORK]), []
    rows, columns = REGION_SHAPES[modality]
    skin = np.random.default_rng(0).standard_normal((2 * rows, 2 * columns), np.float32)
    enrolled, moved = (skin[20 + y :, 20 + x :][:rows, :columns].copy() for y, x in ((0, 0), shift))

    def template(picture):
        vector = Vector.from_descriptor(network.describe(picture))
        return vector.as_probe(picture, lambda each: runs.append(1) or network.describe(each))

    references, probe = [as_enrolled(template(each)) for each in (enrolled, -enrolled)], template(moved)
    assert not runs and not references[0].shifted()
    assert Probe(as_enrolled(probe)).likeness(sketches(references))[0] < 0.4
    owner, stranger = Probe(probe).likeness(sketches(references))
    assert owner > 0.7 and stranger < 0.4
    Probe(probe)
    assert len(runs) + 1 == len(FINGER_SHIFTS if modality == "finger" else HAND_SHIFTS)


def test_only_a_network_that_was_calibrated_with_alignment_gets_it(fingers):
    region, model = (
        find_region(fingers[0][0].astype(np.float32), Sensor()),
        onnx.parser.parse_model(THUMBNAIL),
    )
    assert not describe(region, Network(model.SerializeToString())).shifted()
    onnx.helper.set_model_props(model, {"aligned": "true"})
    assert len(describe(region, Network(model.SerializeToString())).shifted()) == len(FINGER_SHIFTS) - 1


def test_vectors_pack_exactly():
    vectors = [Vector.from_descriptor(row) for row in np.random.default_rng(0).standard_normal((3, 5))]
    references = [
        sample.Reference(each, bytes(IMPRINT_BYTES), bytes(sample.MATERIAL_BYTES), 1) for each in vectors
    ]
    unpacked = [each.template for each in cache.unpack_references(cache.pack_references(references))]
    assert [each.cells.tobytes() for each in unpacked] == [each.cells.tobytes() for each in vectors]


def test_evaluate_reads_a_vector_bundle(bundle, finger_folder, capsys):
    assert main(["evaluate", str(finger_folder), "--model", str(bundle), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["rank1_percent"] > 15  # chance is 5


def test_tensorrt_runs_a_vector_bundle(bundle, tmp_path, monkeypatch):
    FakeGpu(tmp_path / "gpu").install(monkeypatch)
    reference = Bundle.load(bundle).reference(FINGER)
    with open_engine(Bundle.load(bundle).files[NETWORK], reference, tmp_path) as engine:
        np.testing.assert_allclose(engine.describe(2 * reference.flat), 2 * reference.descriptors, atol=1e-6)


def test_a_modality_without_its_own_calibration_gets_the_common_one():
    manifest = Bundle.load().manifest.model_copy(update={"calibration_by_modality": {"palm": CALIBRATION}})
    assert manifest.calibration_for("palm") == CALIBRATION
    assert manifest.calibration_for("finger") == manifest.calibration != CALIBRATION
