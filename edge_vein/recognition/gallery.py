"""Every finger or hand that is enrolled, in blocks. With an ELM for each block, a change never costs more."""

from collections.abc import Callable, Iterable, KeysView, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice

import numpy as np

from edge_vein.imaging.material import Material
from edge_vein.matching import elm
from edge_vein.matching.template import Probe, Stack, Template, sketches
from edge_vein.recognition.parameters import MOST_PEOPLE
from edge_vein.recognition.sample import Origin, Reference

BLOCK_SIZE = 16
_PAGE_SIZE = 64  # blocks


@dataclass(frozen=True, slots=True)
class Member:
    id: str
    references: Sequence[Reference]  # none only if it was erased after the gallery was made

    @property
    def templates(self) -> list[Template]:
        return [reference.template for reference in self.references]


Reader = Callable[[str], Member]


@dataclass(frozen=True, eq=False)
class Block:
    """All that a search needs of a few members, until one of them is shortlisted."""

    ids: tuple[str, ...]
    owners: np.ndarray  # for each capture, its member's place among the ids
    origins: np.ndarray  # of each member's first capture
    sketches: np.ndarray  # of each capture
    strengths: np.ndarray  # (capture, member): against the member's first capture, or itself if it is theirs
    held: Mapping[str, Member] = field(default_factory=dict)  # those that are in memory

    @classmethod
    def of(cls, members: Sequence[Member]) -> "Block":
        return cls._fitted(members, np.empty((0, 0)))

    @classmethod
    def _fitted(cls, members: Sequence[Member], known: np.ndarray) -> "Block":
        """`known` is the strengths among the first of them."""
        templates = [template for member in members for template in member.templates]
        owners = np.repeat(np.arange(len(members)), [len(member.references) for member in members])
        firsts, (rows, columns) = [member.templates[0] for member in members], known.shape
        strengths = np.zeros((len(templates), len(members)), np.float32)
        strengths[:rows, :columns] = known
        everyone, newcomers = Stack(firsts), Stack(firsts[columns:])
        for row, template in enumerate(templates):
            probe = Probe(template)
            if row < rows:
                strengths[row, columns:] = probe.strengths(newcomers)
            else:
                strengths[row] = probe.strengths(everyone)
                (strengths[row, owners[row]],) = probe.strengths(Stack([template]))
        origins = np.array([member.references[0].origin for member in members])
        held = {member.id: member for member in members}
        return cls(tuple(held), owners, origins, sketches(templates), strengths, held)

    @cached_property
    def head(self) -> np.ndarray:
        """The ELM's output weights."""
        return elm.fit(self.strengths.astype(float), self.owners)

    def with_member(self, member: Member, read: Reader) -> "Block":
        others = [self.held.get(id) or read(id) for id in self.ids]
        as_fitted = [len(each.references) for each in others] == np.bincount(self.owners).tolist()
        members = [each for each in (*others, member) if each.references]
        return self._fitted(members, self.strengths) if as_fitted else self.of(members)

    def without(self, id: str) -> "Block":
        place = self.ids.index(id)
        kept = self.owners != place
        return Block(
            self.ids[:place] + self.ids[place + 1 :],
            self.owners[kept] - (self.owners[kept] > place),
            np.delete(self.origins, place),
            self.sketches[kept],
            np.delete(self.strengths[kept], place, 1),
            {other: member for other, member in self.held.items() if other != id},
        )


class Page:
    """Blocks whose sketches lie in one array, which one call searches."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.sketches = np.concatenate([block.sketches for block in blocks])
        self.owners = [block.ids[owner] for block in blocks for owner in block.owners.tolist()]
        views = np.split(self.sketches, np.cumsum([len(block.owners) for block in blocks[:-1]], dtype=int))
        self.blocks = [replace(block, sketches=view) for block, view in zip(blocks, views, strict=True)]


def _erased(id: str) -> Member:
    return Member(id, ())


@dataclass(frozen=True, eq=False)
class Gallery:
    """Never changed, so any thread may read it. A change gives a new one, which shares the other pages."""

    read: Reader = _erased  # a member that its block does not hold
    pages: Sequence[Page] = ()
    block_of: Mapping[str, Block] = field(default_factory=dict)

    @classmethod
    def of(cls, members: Iterable[Member]) -> "Gallery":
        return cls().with_blocks(map(Block.of, in_blocks(list(members))))

    @property
    def ids(self) -> KeysView[str]:
        return self.block_of.keys()

    @property
    def blocks(self) -> list[Block]:
        return [block for page in self.pages for block in page.blocks]

    @cached_property
    def materials(self) -> list[Material]:
        """Of a capture each from some of the members that this sensor took."""
        taken_here = (
            block.ids[place]
            for block in reversed(self.blocks)
            for place in reversed(np.flatnonzero(block.origins == Origin.THIS_SENSOR))
        )
        members = map(self.member, islice(taken_here, MOST_PEOPLE))
        return [each.material for member in members for each in member.references[:1]]

    def member(self, id: str) -> Member:
        return self.block_of[id].held.get(id) or self.read(id)

    def with_blocks(self, blocks: Iterable[Block]) -> "Gallery":
        """It takes a page of them at a time, so that their sketches are never all in memory twice."""
        waiting, pages = iter(blocks), []
        if not (first := next(waiting, None)):
            return self
        waiting = chain(self.pages[-1].blocks if self.pages else (), [first], waiting)
        while some := list(islice(waiting, _PAGE_SIZE)):
            pages.append(Page(some))
        return self._with_pages(self.pages[:-1], pages)

    def with_member(self, member: Member, read: Reader | None = None) -> "Gallery":
        """`read` stands in for the gallery's own."""
        if roomy := next((block for block in self.blocks if len(block.ids) < BLOCK_SIZE), None):
            return self._replacing(roomy, roomy.with_member(member, read or self.read))
        return self.with_blocks([Block.of([member])])

    def without(self, id: str) -> "Gallery":
        return self._replacing(self.block_of[id], self.block_of[id].without(id))

    def _replacing(self, old: Block, new: Block) -> "Gallery":
        at = next(number for number, page in enumerate(self.pages) if old in page.blocks)
        blocks = [new if block is old else block for block in self.pages[at].blocks]
        pages = [Page(left)] if (left := [block for block in blocks if block.ids]) else []
        return self._with_pages(self.pages[:at], pages, self.pages[at + 1 :], gone=old.ids)

    def _with_pages(
        self,
        before: Sequence[Page],
        new: Sequence[Page],
        after: Sequence[Page] = (),
        gone: Sequence[str] = (),
    ) -> "Gallery":
        changed = {id: block for page in new for block in page.blocks for id in block.ids}
        block_of = {**self.block_of, **changed}
        for id in gone - changed.keys():
            del block_of[id]
        return Gallery(self.read, [*before, *new, *after], block_of)


def in_blocks(members: Sequence[Member]) -> list[Sequence[Member]]:
    return [members[start : start + BLOCK_SIZE] for start in range(0, len(members), BLOCK_SIZE)]
