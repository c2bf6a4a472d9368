import random

import pytest

from vein_bridge.cards import Card, CardError


def as_text(data):
    return "".join(f"{byte:08b}" for byte in data)


@pytest.mark.parametrize(
    "written",
    ["12:3456", " 012 : 03456\n", "12-3456", "12/3456", "012,03456", "12 3456", "0000789888", 789_888],
)
def test_each_way_of_writing_a_card_gives_the_same_one(written):
    assert Card.parse(written) == Card(12, 3456)


def test_full_width_digits_are_digits():
    assert Card.parse("\uff11\uff12\uff1a\uff13") == Card(12, 3)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        *[(text, "not a card number") for text in ("", "-5", "1:2:3", "0x1F", "1.2E+7", "12:", "9" * 5000)],
        *((text, "one integer or two") for text in ("12,345", "12 345", "2 9", "2,9", "2, 9", "1234 5678")),
        ("1:65536", "number of card 1:65536"),
        ("65536:1", "facility of card 65536:1"),
        (2**32, "above 4294967295"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_card_number_is_refused_with_the_cause(written, cause):
    with pytest.raises(CardError, match=cause):
        Card.parse(written)


@pytest.mark.parametrize(
    ("card", "bits", "expected"),
    [
        (Card(0, 0), 26, "0 00000000 0000000000000000 1 000000"),
        (Card(12, 3456), 26, "0 00001100 0000110110000000 1 000000"),
        (Card(255, 65535), 26, "0 11111111 1111111111111111 1 000000"),
        (Card(256, 3), 34, "1 0000000100000000 0000000000000011 1 000000"),
    ],
)
def test_frame_is_parity_facility_number_parity(card, bits, expected):
    assert as_text(card.encode(bits)) == expected.replace(" ", "")


@pytest.mark.parametrize("bits", [26, 34])
def test_first_half_is_even_and_second_half_odd(bits):
    chance = random.Random(bits)
    for _ in range(1000):
        number = chance.getrandbits(bits - 2)
        card = Card.parse(number)
        frame = as_text(card.encode(bits))[:bits]
        assert (frame[: bits // 2].count("1") % 2, frame[bits // 2 :].count("1") % 2) == (0, 1)
        assert (int(frame[1:-1], 2), Card.parse(str(card))) == (number, card)


def test_card_that_does_not_fit_is_never_cut_down():
    with pytest.raises(CardError, match=r"256:1 does not fit 26 bits.*at most 255"):
        Card(256, 1).encode(26)
    with pytest.raises(CardError, match="26 or 34"):
        Card(1, 1).encode(37)
