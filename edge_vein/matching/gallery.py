"""Everyone enrolled, and the decision about one probe."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from edge_vein.imaging.reasons import Reason
from edge_vein.inference.bundle import Calibration
from edge_vein.matching import elm
from edge_vein.matching.score import less_site_excess, score, threshold
from edge_vein.matching.template import Probe, Stack, Template

# Each block has its own ELM head, so that an enrolment costs the same at any gallery size.
BLOCK_SIZE = 16


@dataclass(frozen=True)
class Decision:
    accepted: bool
    identity: str | None
    score: float
    reason: Reason

    @property
    def try_again(self) -> bool:
        """The image was unusable, which says nothing about who presented it."""
        return self.reason not in (Reason.MATCH, Reason.NO_MATCH)


@dataclass(frozen=True)
class Identity:
    name: str
    templates: Sequence[Template]
    admin: bool = False


class Block:
    def __init__(self, members: Sequence[Identity], head: np.ndarray | None = None) -> None:
        """Fits the head unless a stored one is given."""
        self.members = members
        self.captures = np.array([len(member.templates) for member in members])
        self._starts = np.cumsum(self.captures) - self.captures
        templates = [template for member in members for template in member.templates]
        self._stack = Stack(templates)
        if head is None:
            strengths = np.stack([self.strengths(Probe(template)) for template in templates])
            head = elm.fit(strengths, np.repeat(np.arange(len(members)), self.captures))
        self.head = head

    def strengths(self, probe: Probe) -> np.ndarray:
        return np.maximum.reduceat(probe.strengths(self._stack), self._starts)


@dataclass(frozen=True)
class Ranking:
    names: list[str]
    scores: np.ndarray
    votes: np.ndarray  # the ELM's outputs

    def decide(self, false_accept_rate: float) -> Decision:
        """An ELM always names someone, so it chooses only among those whose score passes."""
        passing = self.scores >= threshold(false_accept_rate, len(self.names))
        if not passing.any():
            return Decision(False, None, float(self.scores.max(initial=0)), Reason.NO_MATCH)
        chosen = int(np.argmax(np.where(passing, self.votes, -np.inf)))
        return Decision(True, self.names[chosen], float(self.scores[chosen]), Reason.MATCH)

    def only(self, name: str) -> "Ranking":
        at = [self.names.index(name)]
        return Ranking([name], self.scores[at], self.votes[at])


def rank(template: Template, blocks: Iterable[Block], calibration: Calibration) -> Ranking:
    probe = Probe(template)
    names, scores, votes = [], [np.empty(0)], [np.empty(0)]
    for block in blocks:
        strengths = block.strengths(probe)
        names += [member.name for member in block.members]
        scores.append(score(strengths, block.captures, calibration))
        votes.append(elm.outputs(strengths, block.head))
    return Ranking(names, less_site_excess(np.concatenate(scores)), np.concatenate(votes))
