"""Every finger or hand that is enrolled, in blocks. With an ELM for each block, a change never costs more."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count, islice

import numpy as np

from edge_vein.imaging.material import Material
from edge_vein.matching import elm
from edge_vein.matching.cores import shared_out
from edge_vein.matching.template import Probe, Stack, Template, sketches
from edge_vein.recognition.parameters import MOST_PEOPLE
from edge_vein.recognition.sample import Origin, Reference

BLOCK_SIZE = 16


@dataclass(frozen=True, slots=True)
class Member:
    id: str
    references: Sequence[Reference]  # at least one

    @property
    def templates(self) -> list[Template]:
        return [reference.template for reference in self.references]


class Block:
    def __init__(self, members: Sequence[Member], head: np.ndarray | None = None) -> None:
        """Fits the ELM's output weights, unless they are given."""
        self.members = members
        self.sketches = sketches([template for member in members for template in member.templates])
        self.head = _fitted(members) if head is None else head


class Gallery:
    """Never changed, so any thread may read it. A change gives a new one, which shares the other blocks."""

    def __init__(self, blocks: Mapping[int, Block] | None = None) -> None:
        self.blocks = dict(blocks or {})
        self.members = [member for block in self.blocks.values() for member in block.members]

    @classmethod
    def of(cls, members: Iterable[Member]) -> "Gallery":
        everyone = list(members)
        groups = [everyone[start : start + BLOCK_SIZE] for start in range(0, len(everyone), BLOCK_SIZE)]
        return cls(dict(enumerate(map(Block, groups))))

    @cached_property
    def ids(self) -> list[str]:
        return [member.id for member in self.members]

    @cached_property
    def captures(self) -> np.ndarray:
        """How many each member has."""
        return np.array([len(member.references) for member in self.members], int)

    @cached_property
    def block_of(self) -> dict[str, int]:
        return {member.id: number for number, block in self.blocks.items() for member in block.members}

    @cached_property
    def materials(self) -> list[Material]:
        """Of a capture each from some of the members that this sensor took."""
        firsts = (member.references[0] for member in reversed(self.members))
        return list(
            islice((each.material for each in firsts if each.origin is Origin.THIS_SENSOR), MOST_PEOPLE)
        )

    def member(self, id: str) -> Member:
        return next(member for member in self.blocks[self.block_of[id]].members if member.id == id)

    def with_member(self, member: Member) -> "Gallery":
        blocks = self.blocks
        number = next(n for n in count() if n not in blocks or len(blocks[n].members) < BLOCK_SIZE)
        return Gallery(
            blocks | {number: Block([*(blocks[number].members if number in blocks else ()), member])}
        )

    def without(self, id: str) -> "Gallery":
        number, blocks = self.block_of[id], dict(self.blocks)
        if others := [member for member in blocks[number].members if member.id != id]:
            blocks[number] = Block(others)
        else:
            del blocks[number]
        return Gallery(blocks)


def _fitted(members: Sequence[Member]) -> np.ndarray:
    """Each capture meets itself, and the first capture of everyone else."""
    firsts = Stack([member.templates[0] for member in members])
    captures = [(owner, template) for owner, member in enumerate(members) for template in member.templates]

    def meet(owner: int, template: Template) -> np.ndarray:
        probe = Probe(template)
        strengths = probe.strengths(firsts)
        (strengths[owner],) = probe.strengths(Stack([template]))
        return strengths

    rows = shared_out([partial(meet, *capture) for capture in captures])
    return elm.fit(np.stack(rows), np.array([owner for owner, _ in captures]))
