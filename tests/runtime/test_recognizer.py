import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from edge_vein import EnrollmentError, Reason, Recognizer, Sensor, VeinError
from edge_vein.inference.bundle import DEFAULT_BUNDLE, MANIFEST
from edge_vein.synthesis.people import captures


@pytest.mark.parametrize(("modality", "framing"), [("finger", "frame"), ("finger", "roi"), ("palm", "roi")])
def test_members_get_their_own_name_and_strangers_none(state, modality, framing):
    sensor = Sensor(modality=modality, framing=framing)
    people = [captures(sensor, 8, identity, 4) for identity in range(24)]
    with Recognizer.open(state, sensor) as recognizer:
        for number, images in enumerate(people[:18]):  # more than one block
            recognizer.enroll(str(number), images[:3])
        named = [recognizer.identify(images[3]).identity for images in people]
    assert named == [str(number) for number in range(18)] + [None] * 6


def test_identify_verify_and_scores_agree(recognizer, fingers):
    probe = fingers[0][4]
    decision = recognizer.identify(probe)
    assert (decision.accepted, decision.identity, decision.reason) == (True, "ada", "match")
    assert decision.score == recognizer.scores(probe)["ada"] == recognizer.verify("ada", probe).score
    refused = recognizer.verify("bo", probe)
    assert (refused.accepted, refused.identity, refused.reason) == (False, None, Reason.NO_MATCH)
    assert not refused.try_again


def test_no_one_gets_in_when_no_one_is_enrolled(state, fingers):
    with Recognizer.open(state) as recognizer:
        assert recognizer.identify(fingers[0][0]).reason == Reason.NO_MATCH
        assert recognizer.scores(fingers[0][0]) == {}


def test_threshold_rises_with_the_gallery(recognizer, fingers):
    probe = fingers[0][4]
    recognizer.false_accept_rate = 1.5 * 10 ** -recognizer.scores(probe)["ada"]
    assert recognizer.verify("ada", probe).accepted
    assert not recognizer.identify(probe).accepted


def test_one_usable_image_is_enough_and_repeats_count_once(recognizer, fingers):
    blank = np.zeros((240, 320), np.uint8)
    assert recognizer.enroll("cy", [blank, "absent.png", *[fingers[2][0]] * 40]) == 1
    assert recognizer.identify(fingers[2][1]).identity == "cy"


def test_a_single_image_or_a_stacked_array_enrols(recognizer, fingers, finger_files):
    assert recognizer.enroll("array", fingers[2][0]) == 1
    assert recognizer.enroll("path", str(finger_files[3][0])) == 1
    assert recognizer.enroll("stack", np.array(fingers[4][:3])) == 3


@pytest.mark.parametrize(
    ("name", "count", "cause"),
    [
        ("ada", 1, "already enrolled"),
        ("  ", 1, "1 to 200 characters"),
        ("x" * 201, 1, "1 to 200 characters"),
        ("a\nb", 1, "control character"),
        ("ada\u200b", 1, "invisible"),
        ("cy", 0, "1 to 1000 images"),
        ("cy", 1001, "1 to 1000 images"),
    ],
)
def test_refused_enrolment_says_why_and_stores_nothing(recognizer, fingers, name, count, cause):
    with pytest.raises(EnrollmentError, match=cause):
        recognizer.enroll(name, [fingers[2][0]] * count)
    assert recognizer.identities() == ["ada", "bo"]
    assert recognizer.identify(fingers[0][4]).identity == "ada"


def test_names_are_text_in_any_script(recognizer, fingers):
    recognizer.enroll("Zoe\u0308 王'; DROP TABLE identities;--", fingers[2][:1])
    assert recognizer.verify("Zo\u00eb 王'; DROP TABLE identities;--", fingers[2][1]).accepted


def test_unknown_name_is_an_error(recognizer, fingers):
    with pytest.raises(VeinError, match="No one named 'cy'"):
        recognizer.remove("cy")
    with pytest.raises(VeinError, match="No one named 'cy'"):
        recognizer.verify("cy", fingers[0][0])


def test_one_finger_is_refused_a_second_name(recognizer, fingers):
    with pytest.raises(EnrollmentError, match="already enrolled, as ada"):
        recognizer.enroll("ada again", fingers[0][3:5])
    assert [recognizer.identify(fingers[n][5]).identity for n in (0, 1)] == ["ada", "bo"]


def test_decision_is_true_only_if_accepted(recognizer, fingers):
    assert recognizer.identify(fingers[0][4]) and not recognizer.identify(fingers[2][4])


def test_changes_by_another_process_take_effect_at_once(recognizer, state, fingers):
    with Recognizer.open(state) as other:
        other.remove("ada")
        other.enroll("cy", fingers[2][:3])
    assert [recognizer.identify(fingers[n][4]).identity for n in range(3)] == [None, "bo", "cy"]


def test_concurrent_first_use_and_enrolments_lose_no_one(state, fingers):
    def enrol(number):
        with Recognizer.open(state) as recognizer:
            recognizer.enroll(str(number), fingers[number][:2])

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(enrol, range(6)))
    with Recognizer.open(state) as recognizer:
        assert [recognizer.identify(fingers[n][4]).identity for n in range(6)] == list("012345")


@pytest.mark.parametrize("rate", [0, 1, -1e-4, float("nan")])
def test_impossible_false_accept_rate_is_refused(state, rate):
    with pytest.raises(VeinError, match="false_accept_rate"):
        Recognizer.open(state, false_accept_rate=rate)


def test_sensor_that_the_bundle_cannot_read_leaves_no_state(state, tmp_path):
    manifest = shutil.copytree(DEFAULT_BUNDLE, tmp_path / "bundle") / MANIFEST
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"modalities": ["finger"]}))
    with pytest.raises(VeinError, match="reads finger, not palm"):
        Recognizer.open(state, Sensor(modality="palm", framing="frame"), manifest.parent)
    assert not state.exists()
