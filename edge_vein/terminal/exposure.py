"""Chooses how much light the camera gets. Thick and thin fingers pass very different amounts."""

from itertools import cycle

import numpy as np

from edge_vein.imaging.reasons import Reason, Unusable

_TARGET_LEVEL = 140
_GOOD_LEVELS = (90, 200)
_LARGEST_STEP = 3.0
_GAINS = (0.005, 1.0)
_RESTING_GAIN = 0.15
_FRAMES_TO_TAKE_EFFECT = 3


class Exposure:
    """Its gain is the light's brightness times the exposure, each as a share of its most."""

    def __init__(self) -> None:
        self._gain = _RESTING_GAIN
        self._frames_to_wait = 0
        self._search = cycle((_RESTING_GAIN * 5, _RESTING_GAIN, _RESTING_GAIN / 5, _RESTING_GAIN))

    @property
    def share(self) -> float:
        """For the light and for the exposure alike."""
        return float(np.sqrt(self._gain))

    @property
    def changing(self) -> bool:
        return self._frames_to_wait > 0

    def see_tissue(self, levels: np.ndarray) -> None:
        """Only the skin's own pixels count: the background can be anything from black to white."""
        level = max(float(np.quantile(levels[::3], 0.75)), 1)
        step = 1 / _LARGEST_STEP if level > 250 else min(_TARGET_LEVEL / level, _LARGEST_STEP)
        self._aim(self._gain * (1 if _GOOD_LEVELS[0] <= level <= _GOOD_LEVELS[1] else step))

    def see_unusable(self, unusable: Unusable) -> None:
        if unusable.present:
            steps = {Reason.TOO_DARK: _LARGEST_STEP, Reason.TOO_BRIGHT: 1 / _LARGEST_STEP}
            self._aim(self._gain * steps.get(unusable.reason, 1))
        elif unusable.reason is Reason.TOO_BRIGHT and self._gain == _RESTING_GAIN / 5:
            self._aim(self._gain / 5)
        else:  # a very thick or thin finger can look like an empty sensor, so other gains are tried in turn
            self._aim(self._gain if self.changing else next(self._search))

    def _aim(self, gain: float) -> None:
        gain = float(np.clip(gain, *_GAINS))
        if self.changing:
            self._frames_to_wait -= 1
        elif gain != self._gain:
            self._gain, self._frames_to_wait = gain, _FRAMES_TO_TAKE_EFFECT
