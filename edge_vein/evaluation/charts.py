"""Small SVG line charts, so that the terminal needs no plotting library."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

_WIDTH, _HEIGHT, _MARGIN = 400, 280, 64
_COLOURS = (
    "#0b6bcb",
    "#c2410c",
    "#15803d",
    "#7e22ce",
    "#a16207",
    "#db2777",
    "#0e7490",
    "#444",
    "#65a30d",
    "#b91c1c",
    "#6366f1",
)


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Mapping[float, str]  # the first and last are its ends

    def place(self, values: np.ndarray, length: int) -> np.ndarray:
        return np.interp(values, (min(self.ticks), max(self.ticks)), (0, length))


def chart(x: Axis, y: Axis, lines: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> str:
    parts = []
    for at, label in zip(x.place(np.array(list(x.ticks)), _WIDTH), x.ticks.values(), strict=True):
        parts.append(f'<path d="M{at:.0f} 0V{_HEIGHT}" stroke="#ddd"/>' + _text(at, _HEIGHT + 16, label))
    for at, label in zip(_HEIGHT - y.place(np.array(list(y.ticks)), _HEIGHT), y.ticks.values(), strict=True):
        parts.append(f'<path d="M0 {at:.0f}H{_WIDTH}" stroke="#ddd"/>' + _text(-6, at + 4, label, "end"))
    for i, (name, (xs, ys)) in enumerate(lines.items()):
        points = zip(x.place(xs, _WIDTH), _HEIGHT - y.place(ys, _HEIGHT), strict=True)
        path = " ".join(dict.fromkeys(f"{across:.0f},{down:.0f}" for across, down in points))
        parts.append(f'<polyline points="{path}" fill="none" stroke="{_COLOURS[i]}" stroke-width="2"/>')
        parts.append(f'<g fill="{_COLOURS[i]}">{_text(_WIDTH - 8, 18 + 16 * i, name, "end")}</g>')
    parts += [_text(_WIDTH / 2, _HEIGHT + 36, x.title), _text(-_MARGIN + 4, -14, y.title, "start")]
    box = f"{-_MARGIN} -32 {_WIDTH + _MARGIN + 24} {_HEIGHT + 80}"
    look = 'font-size="12" font-family="sans-serif" style="background:#fff"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{box}" {look} role="img">{"".join(parts)}</svg>'


def _text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'
