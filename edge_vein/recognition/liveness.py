"""Asks whether a probe is of the same material as live captures from this sensor."""

import json
from collections.abc import Container, Sequence

import numpy as np

from edge_vein.imaging.material import Material
from edge_vein.recognition import parameters as limits
from edge_vein.recognition.gallery import Gallery, Member
from edge_vein.recognition.sample import Origin


class Liveness:
    def __init__(self) -> None:
        # By credential, of the first few that this sensor let in. They speak for it where enrolments cannot:
        # those of another door, or from before a change of camera. Replaced whole, for other threads.
        self.entered: dict[str, Material] = {}

    def learn(self, credential: str, material: Material) -> None:
        if credential not in self.entered and len(self.entered) < limits.MOST_PEOPLE:
            self.entered = self.entered | {credential: material}

    def saved(self, credentials: Container[str]) -> bytes:
        return json.dumps({id: each for id, each in self.entered.items() if id in credentials}).encode()

    def restore(self, saved: bytes | None) -> None:
        self.entered = {id: Material(*values) for id, values in json.loads(saved or "{}").items()}

    def suspects(self, probe: Material, gallery: Gallery, owner: Member | None = None) -> bool:
        """By the best evidence at hand: the owner on this sensor, others on it, or the owner elsewhere."""
        if own := _materials(owner, Origin.THIS_SENSOR):
            return _least_departure(probe, own) > 1
        others = len(gallery.materials) + len(self.entered)
        if others >= limits.FEWEST_PEOPLE:
            # The closest entry is left out, since a print may have come in before anything was known.
            entered = sorted(departure(probe, each) for each in self.entered.values())[1:]
            least = min([*entered, _least_departure(probe, gallery.materials)])
            return least > limits.BETWEEN_PEOPLE + limits.BETWEEN_FEW_PEOPLE / others
        # Cameras differ too much in their grain, and less in how sharply they draw an outline.
        elsewhere = [steps(probe, each)["softening"] for each in _materials(owner, Origin.ANOTHER_DOOR)]
        return min(elsewhere, default=0) > limits.BETWEEN_SENSORS


def _materials(member: Member | None, origin: Origin) -> list[Material]:
    return [each.material for each in (member.references if member else ()) if each.origin is origin]


def _least_departure(probe: Material, captures: Sequence[Material]) -> float:
    return min((departure(probe, capture) for capture in captures), default=np.inf)


def departure(probe: Material, live: Material) -> float:
    """The largest step that the probe takes towards a copy, as a share of its limit."""
    return max(step for step in steps(probe, live).values() if not np.isnan(step))


def steps(probe: Material, live: Material) -> dict[str, float]:
    """A copy loses the finest of what it shows, and adds grain of its own."""
    more = Material(*(ours - theirs for ours, theirs in zip(probe, live, strict=True)))
    # Less light and more pixels show more of the camera's noise. Fewer pixels blur, and JPEG's blocks ripple.
    noisier, blurrier = max(-more.level, 0) + max(more.resolution, 0), max(-more.resolution, 0)
    # Beside the veins too: a warmer hand or a harder tone raises every scale alike.
    # A smear on the window raises the texture at least as much as the grain.
    beside_veins = max(more.veins + max(more.resolution, 0), noisier, more.texture - limits.SMEAR_GRAIN)
    leeway = limits.UNKNOWN_GAIN if np.isnan(live.sharpness) else 1
    return {
        "grain": (more.grain - beside_veins) / (leeway * limits.MOST_GRAIN),
        "ripple": (more.ripple - 3 * abs(more.resolution)) / limits.MOST_RIPPLE,
        "softening": (-more.sharpness - 0.4 * blurrier) / limits.MOST_SOFTENING,
        "fading": (min(more.veins, 0) - more.texture - blurrier) / limits.MOST_FADING,
    }
