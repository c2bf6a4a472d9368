import shutil

import cv2
import numpy as np
import pytest

from edge_vein import EnrollmentError, Reason, Sensor, VeinError
from edge_vein.capture.dataset import Dataset
from edge_vein.capture.images import read_grey
from edge_vein.errors import ImageError

FORMS = {
    "grey": lambda grey: grey,
    "colour": lambda grey: np.dstack([grey] * 3),
    "alpha": lambda grey: np.dstack([grey] * 3 + [np.full_like(grey, 255)]),
    "10-bit": lambda grey: grey.astype(np.uint16) * 4,
    "12-bit": lambda grey: grey.astype(np.uint16) * 16,
    "12-bit colour": lambda grey: np.dstack([grey.astype(np.uint16) * 16] * 3),
    "16-bit": lambda grey: grey.astype(np.uint16) * 257,
}


@pytest.mark.parametrize("form", FORMS)
def test_array_and_file_forms_read_alike(tmp_path, fingers, form):
    grey = fingers[0][0]
    assert np.abs(read_grey(FORMS[form](grey)) - grey).max() < 1
    for suffix in (".png", ".tiff"):
        file = tmp_path / f"Zoë{suffix.upper()}"
        file.write_bytes(cv2.imencode(suffix, FORMS[form](grey))[1])
        assert np.abs(read_grey(file) - grey).max() < 1


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".bmp", ".pgm", ".tiff", ".webp"])
def test_whole_file_is_accepted_and_a_cut_one_is_named(tmp_path, recognizer, fingers, suffix):
    file, whole = tmp_path / f"finger{suffix}", cv2.imencode(suffix, fingers[0][4])[1].tobytes()
    file.write_bytes(whole)
    assert recognizer.identify(file).identity == "ada"
    for length in (0, 20, len(whole) // 2):
        file.write_bytes(whole[:length])
        with pytest.raises(ImageError, match=file.name):
            read_grey(file)
        assert recognizer.identify(file).reason == Reason.UNREADABLE
        with pytest.raises(EnrollmentError, match=f"{file.name}: unreadable"):
            recognizer.enroll("cy", [file])


@pytest.mark.parametrize(
    "array",
    [
        np.zeros((0, 0), np.uint8),
        np.zeros(500, np.uint8),
        np.zeros((8, 8), np.uint8),
        np.zeros((64, 64, 0), np.uint8),
        np.zeros((64, 64, 9), np.uint8),
        np.full((64, 64), np.nan),
        np.full((64, 64), -5),
        np.full((64, 64), "a"),
        np.broadcast_to(np.uint8(9), (6000, 6000)),
    ],
)
def test_array_that_is_no_image_is_unreadable(recognizer, array):
    assert recognizer.identify(array).reason == Reason.UNREADABLE


def test_sensor_file_from_windows_reads_as_a_clean_one(tmp_path):
    file = tmp_path / "sensor.toml"
    file.write_bytes(b'\xef\xbb\xbfmodality = "palm"\r\nframing = "roi"\r\nrotate = -90\r\n')
    assert Sensor.load(file) == Sensor(modality="palm", framing="roi", rotate=270)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b'modalty = "palm"', "modalty is not a known key"),
        (b'modality = "toe"', "modality is 'toe'.*'finger'"),
        (b"", "no settings"),
        (b"rotate = 45", "rotate is 45"),
        (b"modality = finger", "not valid TOML.*line 1"),
        ("rotate = 0".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_bad_sensor_file_names_the_cause(tmp_path, text, cause):
    (tmp_path / "sensor.toml").write_bytes(text)
    with pytest.raises(VeinError, match=cause):
        Sensor.load(tmp_path / "sensor.toml")


def test_people_split_keeps_a_persons_fingers_together_and_ignores_stray_files(tmp_path, finger_files):
    (tmp_path / "sensor.toml").write_text(Sensor().as_toml())
    for name in ("001-a", "001-b", "003-a", "005-a", ".hidden"):
        (tmp_path / name).mkdir()
        for file in ("01.JPG", "Thumbs.db", "._01.jpg"):
            shutil.copy(finger_files[0][0], tmp_path / name / file)
    assert list(Dataset.open(tmp_path, "tuning").identities) == ["001-a", "001-b", "005-a"]
    assert Dataset.open(tmp_path, "held-out").identities == {"003-a": [tmp_path / "003-a" / "01.JPG"]}


def test_hot_pixel_does_not_change_the_bit_depth(fingers):
    ten_bits = fingers[0][0].astype(np.uint16) * 4
    ten_bits[0, 0] = 65535
    assert np.abs(read_grey(ten_bits) - fingers[0][0])[1:].max() < 1
