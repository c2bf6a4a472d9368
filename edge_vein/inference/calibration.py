"""The distribution that bounds strangers' match strengths, and so turns a strength into a chance."""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from edge_vein.settings import Settings

FEWEST_CALIBRATION_IDENTITIES = 100  # for a door: about 10,000 pairs of strangers, to see 1 in 10,000
# A sensor that calibration never saw may have a heavier tail than any that it did.
_MARGIN, _MARGIN_OVER_LONGEST = 1.4, 1.15  # over the mean of their tails, and over the longest
_TAIL_SHARE = 0.002
# A small set's tail is taken deeper, or one pair of people who look alike would set it.
_SMALL_SET_SHARE, _FEWEST_IN_TAIL, _ENOUGH_IN_TAIL = 0.02, 30, 150
_BOUNDED_RATES = np.array([1e-1, 1e-2, 1e-3, 1e-4])


class Calibration(Settings):
    """A Gumbel distribution."""

    location: float
    scale: float = Field(gt=0)
    identities: int = Field(ge=0)
    measured_on: list[str]

    def scaled(self, factor: float) -> "Calibration":
        return self.model_copy(update={"location": factor * self.location, "scale": factor * self.scale})


def bounding(strangers: Sequence[np.ndarray], identities: int, measured_on: list[str]) -> Calibration:
    """It lies above each set's strengths, of which there are two or more, from 1 in 10 outwards."""
    tails = list(map(_tail_length, strangers))
    scale = max(_MARGIN * float(np.mean(tails)), _MARGIN_OVER_LONGEST * max(tails))
    location = max(
        np.max(np.quantile(s, 1 - _BOUNDED_RATES) + scale * np.log(_BOUNDED_RATES)) for s in strangers
    )
    return Calibration(
        location=round(float(location), 4),
        scale=round(scale, 4),
        identities=identities,
        measured_on=measured_on,
    )


def stricter(one: Calibration, other: Calibration) -> Calibration:
    """The lowest thresholds, from 1 in 10 outwards, that are below neither's."""
    scale = max(one.scale, other.scale)
    return Calibration(
        location=max(each.location + (each.scale - scale) * math.log(10) for each in (one, other)),
        scale=scale,
        identities=max(one.identities, other.identities),  # not their sum, since they may be the same people
        measured_on=[*one.measured_on, *other.measured_on],
    )


def _tail_length(strengths: np.ndarray) -> float:
    """The mean excess over a high threshold, which estimates an exponential tail's scale."""
    least = np.clip(_SMALL_SET_SHARE * len(strengths), _FEWEST_IN_TAIL, _ENOUGH_IN_TAIL)
    tail = np.sort(strengths)[-int(max(least, _TAIL_SHARE * len(strengths))) :]
    return max(float(np.mean(tail[1:] - tail[0])), 0.01)
