"""Asks whether a probe is of the same material as live captures from this sensor."""

import json
from collections.abc import Container

import numpy as np

from edge_vein.capture.sensor import Sensor
from edge_vein.imaging.material import Material
from edge_vein.imaging.reasons import Reason
from edge_vein.recognition import parameters as limits
from edge_vein.recognition.gallery import Gallery, Member
from edge_vein.recognition.sample import Origin


class Liveness:
    def __init__(self, sensor: Sensor) -> None:
        self._coarsest_grain = limits.COARSEST_GRAIN[sensor.modality]
        # By credential, of the first few that this sensor let in. They speak for it where enrolments cannot:
        # those of another door, or from before a change of camera. Replaced whole, for other threads.
        self.entered: dict[str, Material] = {}

    def learn(self, credential: str, material: Material) -> None:
        if credential not in self.entered and len(self.entered) < limits.MOST_PEOPLE:
            self.entered = self.entered | {credential: material}

    def saved(self, credentials: Container[str]) -> bytes:
        return json.dumps({id: each for id, each in self.entered.items() if id in credentials}).encode()

    def restore(self, saved: bytes | None) -> None:
        """What an earlier release measured in another way is learnt again."""
        entries = json.loads(saved or "{}").items()
        self.entered = {
            id: Material(*values) for id, values in entries if len(values) == len(Material._fields)
        }

    def objection(self, probe: Material, gallery: Gallery, owner: Member | None = None) -> Reason | None:
        """By the best evidence at hand: the owner on this sensor, others on it, or the owner elsewhere."""
        if live := _materials(owner, Origin.THIS_SENSOR):
            leeway, most_grain = 1.0, limits.MOST_GRAIN if len(live) > 1 else limits.MOST_GRAIN_BESIDE_ONE
        elif (others := len(gallery.materials) + len(self.entered)) >= limits.FEWEST_PEOPLE:
            leeway = limits.BETWEEN_PEOPLE + limits.BETWEEN_FEW_PEOPLE / others
            most_grain = limits.MOST_GRAIN_BESIDE_ONE
            # The closest entry is left out, since a print may have come in before anything was known.
            entered = sorted(self.entered.values(), key=lambda each: self._departure(probe, each, most_grain))
            live = [*entered[1:], *gallery.materials]
        else:  # cameras differ too much in their grain, and less in how sharply they draw an outline
            elsewhere = [_softening(probe, each) for each in _materials(owner, Origin.ANOTHER_DOOR)]
            return Reason.SUSPECTED_FAKE if min(elsewhere, default=0) > limits.BETWEEN_SENSORS else None
        if any(self._departure(probe, each, most_grain) <= leeway for each in live):
            return None
        # In far less light, the camera's noise cannot be told from grain.
        brighter = (each for each in live if each.level - probe.level > limits.FAR_DARKER)
        if any(self._departure(probe, each, np.inf) <= leeway for each in brighter):
            return Reason.TOO_DARK
        return Reason.SUSPECTED_FAKE

    @staticmethod
    def mottled(probe: Material, owner: Member) -> bool:
        """Whether it has a coarse grain that its owner has not. Uneven paper and a smear look alike."""
        added = (
            (probe.grain + probe.mottling - live.grain - live.mottling) / 2
            - 0.7 * (probe.noise - live.noise)
            - 0.3 * max(live.resolution - probe.resolution, 0)
            for live in _materials(owner, Origin.THIS_SENSOR)
        )
        return min(added, default=0) > limits.MOST_MOTTLING

    def _departure(self, probe: Material, live: Material, most_grain: float) -> float:
        """The largest step towards a copy, as a share of its limit. A copy loses detail, and adds grain."""
        more = Material(*(ours - theirs for ours, theirs in zip(probe, live, strict=True)))
        # Less light and more pixels show more noise. Fewer pixels blur, and JPEG's blocks ripple.
        # A much softer outline forfeits that allowance, or dimming would hide any print.
        softening = _softening(probe, live)
        darker = max(-more.level, 0) * np.clip(2 - 2 * np.nan_to_num(softening), 0, 1)
        noisier, blurrier = darker + max(more.resolution, 0), max(-more.resolution, 0)
        # A warmer hand, more gain or a better focus raises the lines along with what lies between them.
        lines = 0.5 * more.fine + 0.1 * more.veins + 0.3 * max(more.veins, 0)
        grain = (2 * more.noise + 3 * more.grain + more.mottling) / 6 - lines - 0.3 * noisier
        # The window is out of focus, so a smear adds a coarser grain than ink does. `mottled` judges that.
        smeared = more.mottling - (more.noise + more.grain) / 2 > self._coarsest_grain
        steps = (
            0 if smeared else grain / most_grain,
            (more.ripple - 3 * abs(more.resolution)) / limits.MOST_RIPPLE,
            (min(more.veins, 0) - more.texture - blurrier) / limits.MOST_FADING,
            softening,
        )
        return float(np.nanmax(steps))


def _softening(probe: Material, live: Material) -> float:
    blurrier = max(live.resolution - probe.resolution, 0)
    return (live.sharpness - probe.sharpness - 0.4 * blurrier) / limits.MOST_SOFTENING


def _materials(member: Member | None, origin: Origin) -> list[Material]:
    return [each.material for each in (member.references if member else ()) if each.origin is origin]
