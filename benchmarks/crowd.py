"""Makes many fingers, all different, without drawing and encoding each.

A crowd's finger is a patchwork of six pieces. Each piece comes from the same place, give or take two cells,
of a donor chosen at random, so it keeps the donors' anatomy and sensor. The donors are real fingers whose
frames were mirrored before they were encoded, so they are no one who is enrolled.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice, product
from pathlib import Path

import numpy as np

from edge_vein.capture.images import from_jpeg
from edge_vein.directory.directory import Directory
from edge_vein.directory.documents import Credential, Person
from edge_vein.imaging.reasons import Unusable
from edge_vein.matching.grid import Grid
from edge_vein.matching.template import sketches
from edge_vein.recognition import cache
from edge_vein.recognition.gallery import BLOCK_SIZE, Block, Member
from edge_vein.recognition.pipeline import Pipeline
from edge_vein.recognition.sample import Reference
from edge_vein.storage.store import new_id

_CAPTURES, _MOST_DONORS, _MOST_SHIFT = 3, 320, 2
_OWN_STRENGTH, _STRANGERS_STRENGTH = 60, 3


class Crowd:
    def __init__(self, pipeline: Pipeline, fingers: Iterable[Iterable[np.ndarray]]) -> None:
        """`fingers` has each donor's frames."""
        found = filter(None, (list(_mirrored(pipeline, frames)) for frames in fingers))
        self._donors = [
            [each[n % len(each)] for n in range(_CAPTURES)] for each in islice(found, _MOST_DONORS)
        ]
        cells = np.array([[each.template.cells for each in donor] for donor in self._donors])
        self._shape = cells.shape[-2:]
        self._cells = np.pad(cells, [(0, 0)] * 3 + [(_MOST_SHIFT, _MOST_SHIFT)] * 2)

    def member(self, number: int, id: str) -> Member:
        rng, (rows, columns) = np.random.default_rng(number), self._shape
        cells = np.empty((_CAPTURES, 2, rows, columns), np.uint32)
        pieces = product(
            [(0, rows // 2), (rows // 2, rows)], np.array([(0, 1), (1, 2), (2, 3)]) * columns // 3
        )
        choices = rng.integers([len(self._donors), 2 * _MOST_SHIFT + 1, 2 * _MOST_SHIFT + 1], size=(6, 3))
        for ((top, bottom), (left, right)), (donor, y, x) in zip(pieces, choices.tolist(), strict=True):
            piece = self._cells[donor, ..., top + y : bottom + y, left + x : right + x]
            cells[..., top:bottom, left:right] = piece
        references = []
        for reference, own in zip(self._donors[donor], cells, strict=True):
            assert isinstance(reference.template, Grid)
            references.append(
                replace(reference, template=Grid.from_cells(own, reference.template.redundancy))
            )
        return Member(id, references)


def unfitted(members: Sequence[Member]) -> Block:
    """With the strengths that strangers usually have, which only the ELM reads."""
    owners = np.repeat(np.arange(len(members)), _CAPTURES)
    strengths = np.where(np.eye(len(members))[owners], _OWN_STRENGTH, _STRANGERS_STRENGTH).astype(np.float32)
    origins = np.array([member.references[0].origin for member in members])
    templates = [template for member in members for template in member.templates]
    return Block(tuple(member.id for member in members), owners, origins, sketches(templates), strengths)


def multiply(state: Path, identities: int, *, frames: bool = True) -> None:
    """Fills a store with a crowd. Its kept frames are those of the people who were there, or none."""
    with closing(Directory.open(state)) as directory:
        store, pipeline, there = directory.store, directory.matcher.pipeline, directory.matcher.gallery.ids
        if len(there) >= identities:
            return
        with store.transaction(writing=True):
            kept = [list(store.captures(id)) for id in islice(there, _MOST_DONORS)]
            crowd = Crowd(pipeline, ([from_jpeg(each.frame) for each in captures] for captures in kept))
            for start in range(len(there), identities, BLOCK_SIZE):
                members = []
                for number in range(start, min(start + BLOCK_SIZE, identities)):
                    person = Person(
                        name=f"Person {number}", card=f"{1 + number // 2**16}:{number % 2**16}", revision=1
                    )
                    finger = Credential(person=person.id, kind="finger", sensor=directory.sensor, revision=1)
                    store.put_documents([person.stored(), finger.stored()])
                    captures = kept[number % len(kept)] if frames else []
                    store.put_captures(each._replace(id=new_id(), credential=finger.id) for each in captures)
                    members.append(crowd.member(number, finger.id))
                block = unfitted(members)
                templates = [(each.id, cache.pack_references(each.references)) for each in members]
                store.update_cache("templates", pipeline.stamp, templates, ())
                store.update_cache(
                    "heads", pipeline.stamp, [(cache.block_key(block), cache.pack_block(block))], ()
                )


def _mirrored(pipeline: Pipeline, frames: Iterable[np.ndarray]) -> Iterator[Reference]:
    for frame in islice(frames, _CAPTURES):
        try:
            yield pipeline.sample(np.flip(frame, pipeline.sensor.rotate // 90 % 2).copy()).reference()
        except Unusable:
            continue
