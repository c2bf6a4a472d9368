"""Shows what the sensor sees, with its figures and what to turn, in a terminal."""

import shutil
import sys
import time
from argparse import Namespace
from contextlib import closing

import cv2
import numpy as np

from edge_vein.cli.borrowing import SensorAccess
from edge_vein.inference.bundle import Bundle
from edge_vein.recognition.pipeline import BundlePipeline
from edge_vein.tuning.figures import Assessment, assess
from edge_vein.tuning.views import views

_REDRAW_SECONDS, _REPRINT_SECONDS = 0.2, 1
_TEXT_LINES = 12
_HOME, _CLEAR_LINE, _CLEAR_BELOW, _PLAIN = "\x1b[H", "\x1b[K", "\x1b[J", "\x1b[0m"


def tune(arguments: Namespace) -> None:
    access, on_screen = SensorAccess(arguments.config), sys.stdout.isatty()
    heading = "Tuning. Ctrl-C ends it." + " The door reads no one until then." * access.through_daemon
    print(heading, flush=True)
    with (
        closing(BundlePipeline(access.sensor, Bundle.load())) as pipeline,
        access.borrowed("tuning", pipeline) as look,
    ):
        deadline, due = None, 0.0
        while deadline is None or time.monotonic() < deadline:
            frame = (look() or [None])[0]
            if frame is None or time.monotonic() < due:
                continue
            lines = _text(assess(frame, access.sensor))
            if on_screen:
                lines = [heading, *_drawn(list(views(frame, access.sensor).values())), *lines]
                print(
                    _HOME + "".join(f"{line}{_CLEAR_LINE}\n" for line in lines), end=_CLEAR_BELOW, flush=True
                )
            else:
                print(*lines, "", sep="\n", flush=True)
            due = time.monotonic() + (_REDRAW_SECONDS if on_screen else _REPRINT_SECONDS)
            deadline = deadline or time.monotonic() + arguments.seconds


def _text(assessment: Assessment) -> list[str]:
    figures = [f"{each.name:<14}{each.value:>5g}   wanted: {each.wanted}" for each in assessment.figures]
    return figures + (assessment.advice or ["Nothing to turn."])


def _drawn(pictures: list[np.ndarray]) -> list[str]:
    """Side by side. A character is two pixels, one above the other, in a terminal's 24 greys."""
    columns, lines = shutil.get_terminal_size()
    aspects = [picture.shape[1] / picture.shape[0] for picture in pictures]
    rows = 2 * max(2, min(lines - _TEXT_LINES, int((columns - 2) / max(sum(aspects), 3.6) / 2)))
    scaled = [
        cv2.resize(
            picture.astype(np.float32), (max(1, int(rows * aspect)), rows), interpolation=cv2.INTER_AREA
        )
        for picture, aspect in zip(pictures, aspects, strict=True)
    ]
    greys = 232 + np.round(np.hstack(scaled) * 23 / 255).astype(int)
    return [
        "".join(f"\x1b[38;5;{upper};48;5;{lower}m▀" for upper, lower in zip(*pair, strict=True)) + _PLAIN
        for pair in zip(greys[::2], greys[1::2], strict=True)
    ]
