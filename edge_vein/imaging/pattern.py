"""Tells veins from noise, stripes and smooth shapes, with a network that knows no sensor."""

import numpy as np

from edge_vein.imaging.finders import find
from edge_vein.imaging.flatten import log_light, without_light
from edge_vein.imaging.ranks import median

_USUAL_CONTRAST = 0.01  # of a faint vein, in log brightness
_SURE_LOGIT = 4
_ROUNDING, _LEAST_LOGIT_IF_FAINT = 0.35, 1.5  # rounding to grey levels draws so faint a relief on any slope
_LEAST_LOGIT = -1.2  # under 0, since a refused enrolment costs more than one that will never match


def shows_veins(pixels: np.ndarray, inside: np.ndarray) -> bool:
    """In doubt, it looks at the three mirror images too."""
    picture = relief(pixels, inside)
    logit = find("veins", [picture])[0].item()
    if abs(logit) < _SURE_LOGIT:
        logit = (logit + find("veins", [np.flip(picture, axes) for axes in (0, 1, (0, 1))])[0].sum()) / 4
    return bool(
        logit > (_LEAST_LOGIT if median(np.abs(picture[inside])) > _ROUNDING else _LEAST_LOGIT_IF_FAINT)
    )


def relief(pixels: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The region less its light. Unlike the flat region it keeps its contrast, so grain stays faint."""
    detail = without_light(log_light(pixels), 4, inside.astype(np.float32))
    depth = np.abs(detail) / np.float32(_USUAL_CONTRAST)
    return np.copysign(np.log(depth + np.sqrt(depth * depth + 1)), detail)  # `np.arcsinh` is not vectorised
