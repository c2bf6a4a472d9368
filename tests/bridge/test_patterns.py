from functools import reduce
from pathlib import Path

import pytest

from vein_bridge.panel import Signal
from vein_bridge.patterns import BUZZER, MOST_STEPS, PATTERNS, Show


def after(*signals):
    return reduce(Show.then, signals, Show())


def test_every_signal_has_its_own_light_and_its_own_sound():
    assert set(PATTERNS) == set(Signal)
    assert len({pattern.light.strip(".") for pattern in PATTERNS.values()}) == len(Signal)
    assert len({pattern.sound.strip(".") for pattern in PATTERNS.values()}) == len(Signal)


def test_every_pattern_fits_a_heartbeat():
    assert all(len(each.sound) <= len(each.light) <= MOST_STEPS for each in PATTERNS.values())


@pytest.mark.parametrize(
    ("signals", "lasting"),
    [
        ([Signal.GRANTED], Signal.READY),
        ([Signal.PLACE, Signal.TRY_AGAIN], Signal.PLACE),
        ([Signal.PLACE, Signal.ENROLLED], Signal.READY),
        ([Signal.SHOW_ADMIN, Signal.DENIED], Signal.READY),
        ([Signal.DENIED, Signal.PAUSED], Signal.PAUSED),
        ([Signal.FAULT, Signal.GRANTED], Signal.FAULT),
        ([Signal.FAULT, Signal.READY], Signal.READY),
    ],
)
def test_what_lasts_after_a_passing_signal(signals, lasting):
    assert after(*signals).lasting is lasting


def test_ready_does_not_cut_an_outcome_short():
    assert after(Signal.ENROLLED, Signal.READY) == after(Signal.ENROLLED)


def test_repeated_prompt_sounds_again():
    assert after(Signal.PLACE, Signal.PLACE).number != after(Signal.PLACE).number


@pytest.mark.parametrize("signal", Signal)
def test_buzzer_never_lasts(signal):
    assert not any(after(signal).step(index) & BUZZER for index in range(MOST_STEPS, 3 * MOST_STEPS))


def test_docs_show_the_table_as_it_is():
    page = (Path(__file__).parents[2] / "docs" / "panel.md").read_text("utf-8")
    for signal, pattern in PATTERNS.items():
        sound = f"`{pattern.sound}`" if pattern.sound else "none"
        assert f"| {signal.value} | {pattern.role.name.lower()} | `{pattern.light}` | {sound} |" in page
