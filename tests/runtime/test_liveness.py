"""A copy of an enrolled finger is refused, and the living are not."""

import cv2
import numpy as np
import pytest

from edge_vein import EnrollmentError, Reason, Recognizer
from edge_vein.capture.dataset import Dataset
from edge_vein.capture.images import read_grey
from edge_vein.cli.main import main
from edge_vein.imaging.outline import outline_of, surest_part
from edge_vein.synthesis import copies
from reading import presentations


def printed(frame, kind="inkjet", seed=0):
    return copies.WHOLE_SHEETS[kind](np.random.default_rng(seed), frame)


def blurred(frame):
    """As a cheaper camera would show it."""
    return cv2.GaussianBlur(frame, (0, 0), 2.2)


@pytest.mark.parametrize("kind", copies.WHOLE_SHEETS)
def test_a_copy_is_a_refusal_that_names_no_one(recognizer, fingers, kind):
    for seed in range(4):
        copy = printed(fingers[0][4], kind, seed)
        for decision in (recognizer.identify(copy), recognizer.verify("ada", copy)):
            assert (decision.reason, decision.identity) == ("suspected fake", None)
            assert not decision and not decision.try_again


def test_a_copy_gets_no_further_frames_at_the_door(recognizer, fingers):
    outcomes = presentations(recognizer, [printed(fingers[0][4])] * 3 + [fingers[0][4]] * 30)
    assert [(each.reason, each.matches) for each in outcomes] == [(Reason.SUSPECTED_FAKE, ())]


@pytest.mark.parametrize("light", [0.5, 0.3, 0.2])
def test_little_light_raises_no_alarm_and_helps_no_copy(recognizer, fingers, light):
    for frame in fingers[0][3:]:
        assert recognizer.identify(np.round(light * frame)).reason in (Reason.MATCH, Reason.TOO_DARK)
        assert not recognizer.identify(np.round(light * printed(frame)))


def test_a_copy_cannot_enrol_once_three_people_have(recognizer, fingers):
    recognizer.enroll("cy", fingers[2][:3])
    with pytest.raises(EnrollmentError, match="suspected fake"):
        recognizer.enroll("paper", [printed(frame, "halftone") for frame in fingers[3][:3]])
    assert recognizer.enroll("di", fingers[3][:3]) == 3


@pytest.mark.parametrize(("zoom", "suffix"), [(0.5, ".png"), (1, ".jpg"), (1, ".webp"), (3, ".jpg")])
def test_another_resolution_or_format_gives_the_same_decisions(recognizer, fingers, tmp_path, zoom, suffix):
    for frame, reason in ((fingers[0][4], Reason.MATCH), (printed(fingers[0][4]), Reason.SUSPECTED_FAKE)):
        resized = cv2.resize(
            frame, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
        )
        cv2.imwrite(str(file := tmp_path / f"probe{suffix}"), resized)
        assert recognizer.identify(file).reason == reason


def test_after_a_change_of_camera_the_door_learns_it_afresh(state, fingers):
    with Recognizer.open(state) as recognizer:
        for number in range(4):
            recognizer.enroll(str(number), fingers[number][:3])
        assert recognizer.identify(blurred(fingers[0][4])).reason == Reason.SUSPECTED_FAKE
    assert main(["relearn", "--state", str(state)]) == 0
    with Recognizer.open(state) as recognizer:
        assert [recognizer.identify(blurred(fingers[n][4])).identity for n in range(4)] == list("0123")
        assert (
            recognizer.identify(printed(blurred(fingers[0][5]), "halftone")).reason == Reason.SUSPECTED_FAKE
        )


def test_captures_from_another_door_do_not_speak_for_this_sensor(recognizer, state, tmp_path, fingers):
    (secret := tmp_path / "secret").write_text("five words chosen at random")
    for verb, folder in (("backup", state), ("restore", tmp_path / "other")):
        assert (
            main([verb, str(tmp_path / "saved"), "--state", str(folder), "--passphrase-file", str(secret)])
            == 0
        )
    grainy = np.clip(fingers[0][4] + np.random.default_rng(0).normal(0, 9, (240, 320)), 0, 255).astype(
        np.uint8
    )
    assert recognizer.identify(grainy).reason == Reason.SUSPECTED_FAKE
    with Recognizer.open(tmp_path / "other") as other:
        assert other.identify(grainy).identity == "ada"


def test_real_laser_prints_stay_out_and_their_owners_get_in(data, state):
    live, prints = (Dataset.open(data / name).identities for name in ("vera", "vera-printed"))
    with Recognizer.open(state) as recognizer:
        for name, files in live.items():
            recognizer.enroll(name, files[:1])
        assert sum(recognizer.identify(files[1]).accepted for files in prints.values()) <= 1
        reasons = [recognizer.identify(files[1]).reason for files in live.values()]
    assert reasons.count(Reason.MATCH) >= 108 and Reason.SUSPECTED_FAKE not in reasons


def test_a_pale_print_still_has_a_soft_outline(data, state):
    live, prints = (
        list(Dataset.open(data / name).identities.values())[:12] for name in ("vera", "vera-printed")
    )
    with Recognizer.open(state) as recognizer:
        for number, files in enumerate(live):
            recognizer.enroll(str(number), files[:1])
        assert not any(recognizer.identify(100 + 0.35 * read_grey(files[1])) for files in prints)


def test_scissors_do_not_help_a_print(data, state):
    people, rng = list(Dataset.open(data / "sdumla").identities.values())[:12], np.random.default_rng(2)
    with Recognizer.open(state) as recognizer:
        for number, files in enumerate(people):
            recognizer.enroll(str(number), files[:3])
        for frame in (read_grey(files[-1]) for files in people):
            skin = surest_part(cv2.resize(outline_of("finger", frame)[0], frame.shape[::-1])) > 0
            assert recognizer.identify(frame)
            assert not recognizer.identify(copies.cut_out(rng, frame, skin))


def test_a_grainier_session_weeks_later_is_no_print(data, state):
    people = list(Dataset.open(data / "fvusm-sessions").identities.values())[236:242]
    with Recognizer.open(state) as recognizer:
        for number, files in enumerate(people):
            recognizer.enroll(str(number), files[:6])
        reasons = [recognizer.identify(file).reason for files in people for file in files[6:]]
    assert reasons.count(Reason.SUSPECTED_FAKE) <= 1
