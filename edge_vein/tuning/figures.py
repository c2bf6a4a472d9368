"""A frame's four figures, each with what to turn. docs/figures.md says how well the limits hold."""

from dataclasses import dataclass, replace

import numpy as np

from edge_vein.capture.sensor import Sensor
from edge_vein.imaging.reasons import Reason, Unusable
from edge_vein.imaging.region import Tissue, cut_tissue, working_frame
from edge_vein.tuning import measures
from edge_vein.tuning.suggestion import suggest

_LEAST_SHARPNESS = {"finger": 35, "hand": 22}  # a hand is lit from the front, and its outline fades
_REACH = {"finger": 0.2, "hand": 0.5}
_LEVELS = (55, 235)
_MOST_CLIPPED = 10  # percent of the skin
_MOST_CLIPPED_UNFOUND = 25  # percent of the frame's middle
_LEAST_EVENNESS = 30
_LEAST_CONTRAST = 0.4
_LEAST_RANGE = 20  # grey levels; a frame with less has no edges to judge

_TOO_BRIGHT = "Too bright. Lower camera.max_exposure_ms or camera.gain, dim the LEDs, or shut out daylight."
_TOO_DARK = "Too dark. Raise camera.max_exposure_ms or camera.gain, or give the LEDs more current."
_OUT_OF_FOCUS = "Out of focus. Turn the lens, or move the camera, until this figure peaks."
_FAINT = (
    "Faint veins. Check that the LEDs are 850 nm, fit an IR-pass filter, and shield the lens from the LEDs."
)


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    wanted: str
    advice: str = ""  # empty if the value is as wanted


@dataclass(frozen=True)
class Assessment:
    figures: list[Figure]
    refusal: str = ""  # why no region was cut, if none was
    suggestion: str = ""  # a change to [sensor]. The figures are then as they would be after it.

    @property
    def advice(self) -> list[str]:
        """What to do, the cause of the others first."""
        texts = (self.suggestion, *(figure.advice for figure in self.figures), self.refusal)
        return [text for text in texts if text]

    @property
    def clear(self) -> bool:
        return not any(figure.advice for figure in self.figures if figure.name in ("exposure", "sharpness"))


def assess(grey: np.ndarray, sensor: Sensor) -> Assessment:
    """Other settings are suggested only from a clear picture, since a spoilt one can look like anything."""
    if (other := suggest(grey, sensor)) and (assessment := _assess_as(grey, other.sensor)).clear:
        return replace(assessment, suggestion=other.text)
    return _assess_as(grey, sensor)


def _assess_as(grey: np.ndarray, sensor: Sensor) -> Assessment:
    frame, tissue, reason = working_frame(grey, sensor), None, None
    try:
        tissue = cut_tissue(grey, sensor)
    except Unusable as unusable:
        reason = unusable.reason
    figures = [_exposure(frame, tissue, reason)]
    exposed = not figures[0].advice  # clipped or dark pixels spoil every other figure
    if sensor.framing == "frame" and (tissue or np.ptp(np.quantile(frame, (0.02, 0.98))) > _LEAST_RANGE):
        figures.append(_sharpness(frame, tissue, sensor, exposed))
    if tissue:
        figures += [_evenness(tissue, sensor, exposed), _contrast(tissue, Assessment(figures).clear)]
    return Assessment(figures, f"The frame is refused: {reason}." if reason and exposed else "")


def _exposure(frame: np.ndarray, tissue: Tissue | None, reason: Reason | None) -> Figure:
    rows, columns = frame.shape
    pixels = tissue.levels if tissue else frame[rows // 4 : -rows // 4, columns // 4 : -columns // 4]
    level = measures.level(pixels)
    if tissue:
        bright, dark = level > _LEVELS[1] or measures.clipped(pixels) > _MOST_CLIPPED, level < _LEVELS[0]
    else:
        bright = reason is Reason.TOO_BRIGHT or measures.clipped(pixels) > _MOST_CLIPPED_UNFOUND
        dark = reason is Reason.TOO_DARK or np.quantile(frame, 0.9) < _LEVELS[0]
    advice = _TOO_BRIGHT if bright else _TOO_DARK if dark else ""
    if advice and not tissue:
        advice += " An empty sensor may look so too."
    return Figure("exposure", round(level), "{} to {}".format(*_LEVELS), advice)


def _sharpness(frame: np.ndarray, tissue: Tissue | None, sensor: Sensor, judged: bool) -> Figure:
    value, least = measures.sharpness(frame, tissue, _REACH[sensor.part]), _LEAST_SHARPNESS[sensor.part]
    return Figure("sharpness", round(value), f"{least} or more", _OUT_OF_FOCUS * (judged and value < least))


def _evenness(tissue: Tissue, sensor: Sensor, judged: bool) -> Figure:
    value, (x, y) = measures.evenness(tissue, across=sensor.part == "hand")
    side = ("left", "right")[int(x > 0)] if abs(x) > abs(y) else ("top", "bottom")[int(y > 0)]
    where = "in the middle" if np.hypot(x, y) < 0.15 * measures.width(tissue) else f"towards the {side}"
    advice = f"Uneven light: the picture is dim {where}. Aim or add LEDs there, or fit a diffuser."
    wanted = f"{_LEAST_EVENNESS} or more"
    return Figure("evenness", round(value), wanted, advice * (judged and value < _LEAST_EVENNESS))


def _contrast(tissue: Tissue, judged: bool) -> Figure:
    value, wanted = measures.vein_contrast(tissue), f"{_LEAST_CONTRAST} or more"
    return Figure("vein contrast", round(value, 2), wanted, _FAINT * (judged and value < _LEAST_CONTRAST))
