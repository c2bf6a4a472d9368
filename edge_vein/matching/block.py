"""A few identities, and what is fitted to them. With a fit for each block, an enrolment never costs more."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from edge_vein.matching import elm
from edge_vein.matching.cores import shared_out
from edge_vein.matching.grid import Grid
from edge_vein.matching.levels import level_among
from edge_vein.matching.template import Probe, Stack, Template, sketches

BLOCK_SIZE = 16


@dataclass(frozen=True, slots=True)
class Identity:
    name: str
    templates: Sequence[Template]
    admin: bool = False


@dataclass(frozen=True)
class Fit:
    head: np.ndarray  # the ELM's output weights
    levels: np.ndarray  # each capture's among the block's other members, or NaN


class Block:
    def __init__(self, members: Sequence[Identity], fit: Fit | None = None) -> None:
        """Fits them, unless a stored fit is given."""
        self.members = members
        self.names = [member.name for member in members]
        self.captures = np.array([len(member.templates) for member in members])
        self.sketches = sketches([template for member in members for template in member.templates])
        self.fit = fit or _fitted(members)


def _fitted(members: Sequence[Identity]) -> Fit:
    """Each capture meets itself, and the first capture of everyone else."""
    firsts = Stack([member.templates[0] for member in members])
    captures = [(owner, template) for owner, member in enumerate(members) for template in member.templates]

    def meet(owner: int, template: Template) -> tuple[np.ndarray, float]:
        probe = Probe(template)
        strengths = probe.strengths(firsts)
        (strengths[owner],) = probe.strengths(Stack([template]))
        # Levels have been measured only on grids.
        return strengths, level_among(np.delete(strengths, owner)) if isinstance(template, Grid) else np.nan

    rows, levels = zip(*shared_out([partial(meet, *capture) for capture in captures]), strict=True)
    return Fit(elm.fit(np.stack(rows), np.array([owner for owner, _ in captures])), np.array(levels))
