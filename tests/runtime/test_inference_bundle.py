import dataclasses
import io
import json
import shutil

import numpy as np
import pytest

from edge_vein import VeinError
from edge_vein.imaging.region import REGION_SHAPES
from edge_vein.inference.backends import open_backend
from edge_vein.inference.bundle import DEFAULT_BUNDLE, MANIFEST, MATCHER, NETWORK, REFERENCES, Bundle
from edge_vein.inference.network import Network
from edge_vein.inference.reference import Reference, pack_references, unpack_references

FINGER = REGION_SHAPES["finger"]


@pytest.mark.parametrize("shape", REGION_SHAPES.values())
def test_shipped_network_reproduces_its_references(shape):
    bundle = Bundle.load()
    reference = bundle.reference(shape)
    assert reference.check(Network(bundle.files[NETWORK]).describe(reference.flat)) < 0.03


@pytest.mark.parametrize(
    "spoil",
    [np.zeros_like, np.negative, lambda d: d * np.nan, lambda d: d[1:], lambda d: np.roll(d, 1, 1)],
    ids=["zero", "negated", "NaN", "short", "shifted"],
)
def test_wrong_outputs_fail_the_check(spoil):
    reference = Bundle.load().reference(FINGER)
    with pytest.raises(VeinError, match="the output"):
        reference.check(spoil(reference.descriptors))


def test_altered_or_missing_references_are_refused(tmp_path):
    file = shutil.copytree(DEFAULT_BUNDLE, tmp_path / "bundle") / REFERENCES
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(VeinError, match=f"{REFERENCES} is not the file"):
        Bundle.load(file.parent)
    file.unlink()
    with pytest.raises(VeinError, match="is not a bundle"):
        Bundle.load(file.parent)


def test_references_hold_plain_arrays_only():
    pickled = io.BytesIO()
    np.savez(pickled, np.array([1.0], object), np.array([1.0], object))
    for packed in (pickled.getvalue(), b"", b"not an archive"):
        with pytest.raises(VeinError, match="cannot be read"):
            unpack_references(packed)


def test_shape_without_a_reference_is_refused(tmp_path):
    with pytest.raises(VeinError, match="no reference outputs"):
        open_backend(Bundle.load(), (8, 8), "auto", tmp_path)


def test_onnxruntime_is_checked_too(tmp_path):
    bundle = Bundle.load()
    right = bundle.reference(FINGER)
    other = {REFERENCES: pack_references([Reference(right.flat, -right.descriptors)])}
    with pytest.raises(VeinError, match="onnxruntime cannot be trusted"):
        open_backend(dataclasses.replace(bundle, files=bundle.files | other), FINGER, "onnxruntime", tmp_path)


def test_a_bundle_from_an_earlier_matcher_gets_higher_thresholds_and_a_later_one_is_refused():
    shipped = Bundle.load()
    fields = json.loads(shipped.files[MANIFEST])
    assert fields.pop("matcher") == MATCHER
    earlier = Bundle.from_files(shipped.files | {MANIFEST: json.dumps(fields).encode()}).manifest
    assert earlier.calibration_for("palm") == shipped.manifest.calibration_for("palm").scaled(1.35)
    assert earlier.for_this_matcher() == earlier
    with pytest.raises(VeinError, match="later release"):
        Bundle.from_files(shipped.files | {MANIFEST: json.dumps(fields | {"matcher": MATCHER + 1}).encode()})
