import cv2
import numpy as np
import pytest

from edge_vein import Sensor
from edge_vein.capture.dataset import Dataset
from edge_vein.capture.images import read_grey, to_jpeg
from edge_vein.imaging.hand import palm
from edge_vein.imaging.hand.gaps import Gaps
from edge_vein.imaging.hand.palm import MARGIN, SIDE, find_palm
from edge_vein.imaging.hand.silhouette import find_silhouette
from edge_vein.imaging.reasons import Reason, Unusable
from edge_vein.imaging.region import find_region
from edge_vein.synthesis.fields import smooth_noise
from edge_vein.synthesis.hands.holder import Holder


@pytest.fixture(scope="module")
def holders():
    people = [Holder.of("palm", 31, identity) for identity in range(8)]
    assert {person.hand.mirrored for person in people} == {True, False}
    return people


def grey(frame):
    return frame.pixels.astype(np.float32)


def find_gaps(pixels):
    return palm.find_gaps(pixels, find_silhouette(pixels))[0]


def error(found, frame):
    """The worst gap's, in spans. Gaps are found in one order for either hand."""
    orders = (frame.gaps, frame.gaps[::-1])
    return min(np.linalg.norm(found.points - true, axis=1).max() for true in orders) / found.span


def refusal(pixels):
    with pytest.raises(Unusable) as raised:
        square = find_region(pixels.astype(np.float32), Sensor(modality="palm")).tissue
        raise Unusable(square.advice)  # what is said if it matches no one
    return raised.value.reason, raised.value.present


def drift(before, after, affine):
    expected = before.corners @ affine[:, :2].T + affine[:, 2]
    return np.linalg.norm(after.corners - expected, axis=1).max() / after.side


def turned(pixels, degrees, scale, border):
    affine = cv2.getRotationMatrix2D((384, 288), degrees, scale)
    affine[:, 2] += (96, 192)
    return cv2.warpAffine(pixels, affine, (960, 960), borderMode=border), affine


def test_the_square_lies_on_the_bisector_behind_the_gaps():
    points = np.array([(100.0, 300), (90, 250), (100, 200)])
    pose = Gaps.facing(points, np.array([-1, 0.3])).square(side=1, margin=0.2)
    assert pose.centre == pytest.approx((170, 250))
    assert pose.towards_fingers == pytest.approx((-1, 0))
    assert pose.side == pytest.approx(100)


@pytest.mark.parametrize("distance", [0.75, 1, 1.3])
def test_gaps_of_either_hand_are_found_at_any_angle(holders, distance):
    for number, holder in enumerate(holders):
        angle = 47 * number
        frame = holder.frame(number, angle=angle, distance=distance, sleeve=number % 2 == 0)
        found = find_gaps(grey(frame))
        assert error(found, frame) < 0.05
        assert found.towards_fingers @ -np.array([np.sin(np.radians(angle)), np.cos(np.radians(angle))]) > 0.8


def test_the_square_is_scaled_to_the_hand_and_lies_on_it(holders):
    for holder in holders:
        frame = holder.frame()
        pose = find_palm(grey(frame))
        outer = frame.gaps[[0, 2]]
        span = np.linalg.norm(outer[0] - outer[1])
        assert pose.side == pytest.approx(SIDE * span, rel=0.04)
        assert np.linalg.norm(pose.centre - outer.mean(0)) == pytest.approx(
            (MARGIN + SIDE / 2) * span, rel=0.06
        )
        assert (pose.sample(frame.cover, 32) > 127).mean() > 0.98


@pytest.mark.parametrize("border", [cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE])
@pytest.mark.parametrize(("degrees", "scale"), [(33, 1), (140, 0.8), (251, 1.25)])
def test_a_turned_and_scaled_frame_gives_the_same_square(holders, degrees, scale, border):
    for holder in holders[:4]:
        pixels = grey(holder.frame())
        changed, affine = turned(pixels, degrees, scale, border)
        assert drift(find_palm(pixels), find_palm(changed), affine) < 0.03


@pytest.mark.parametrize("longest", [400, 1920])
def test_a_jpeg_of_another_size_gives_the_same_square(holders, longest):
    pixels, zoom = grey(holders[0].frame()), longest / 768
    jpeg = to_jpeg(cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))
    copy = read_grey(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE))
    assert drift(find_palm(pixels), find_palm(copy), zoom * np.eye(2, 3)) < 0.02


def test_dim_light_a_bright_wall_and_lost_fingertips_do_not_matter(holders):
    for holder in holders:
        frame = holder.frame(angle=90)
        assert error(find_gaps(np.round(grey(frame) / 5)), frame) < 0.05
        assert error(find_gaps(np.where(frame.cover > 127, grey(frame), np.float32(235))), frame) < 0.08
        left = int(frame.gaps[:, 0].min() - 60)
        found = find_gaps(grey(frame)[:, left:])
        assert error(Gaps(found.points + np.array([left, 0])), frame) < 0.05


def test_closed_fingers_give_about_the_same_square_and_advice(holders):
    """The matcher shifts by a third of a span."""
    for holder in holders:
        frame = holder.frame(spread=0)
        gaps, advice = palm.find_gaps(grey(frame), find_silhouette(grey(frame)))
        assert error(gaps, frame) < 0.33 and advice == Reason.SPREAD_FINGERS


def test_the_outline_follows_the_skin_of_an_upright_frame_too(holders):
    for holder in holders:
        frame = holder.frame(sleeve=True)
        for pixels, cover in ((grey(frame), frame.cover), (grey(frame).T, frame.cover.T)):
            found = cv2.resize(find_silhouette(pixels).mask, cover.shape[::-1]) > 0
            assert np.sum(found & (cover > 127)) > 0.85 * np.sum(found | (cover > 127))


@pytest.mark.parametrize(
    ("changes", "advice"),
    [
        ({"distance": 3.2}, Reason.COME_CLOSER),
        ({"angle": 90, "offset": (0.5, 0)}, Reason.MOVE_HAND_TO_CENTRE),
        ({"angle": 90, "offset": (-0.5, 0)}, Reason.MOVE_HAND_TO_CENTRE),
        ({"angle": 90, "offset": (0, 0.5)}, Reason.MOVE_HAND_TO_CENTRE),
        ({"brightness": 900}, Reason.TOO_BRIGHT),
    ],
)
def test_a_hand_that_cannot_be_read_gets_advice(holders, changes, advice):
    assert {refusal(holder.frame(**changes).pixels) for holder in holders} == {(advice, True)}


def test_an_underexposed_hand_is_too_dark(holders):
    assert {refusal(holder.frame().pixels // 20) for holder in holders} == {(Reason.TOO_DARK, True)}


def test_an_empty_scene_holds_no_hand(holders):
    assert {refusal(holder.empty()) for holder in holders} == {(Reason.NO_HAND, False)}
    assert refusal(np.zeros((480, 640))) == (Reason.TOO_DARK, False)
    assert refusal(np.full((480, 640), 255)) == (Reason.TOO_BRIGHT, False)


@pytest.mark.parametrize("shape", [(1, 1), (32, 32), (32, 4000), (2, 40000), (3000, 33), (480, 640)])
def test_noise_ramps_and_stripes_of_any_shape_are_refused(shape):
    rng, (y, x) = np.random.default_rng(0), np.indices(shape)
    blotches = [120 + 50 * smooth_noise(rng, shape, grain) for grain in (3, 20, 60)]
    for pixels in (rng.uniform(0, 255, shape), 255 * x / shape[1], 120 + 100 * np.sin(y / 9), *blotches):
        with pytest.raises(Unusable):
            find_palm(np.clip(pixels, 0, 255).astype(np.float32))


def test_real_palms_give_the_same_square_when_turned(data):
    for number, files in enumerate(Dataset.open(data / "casia-palm", "tuning").identities.values()):
        pixels = read_grey(files[number % len(files)])
        changed, affine = turned(pixels, 37 * number, 1, cv2.BORDER_REPLICATE)
        assert drift(find_palm(pixels), find_palm(changed), affine) < 0.03
