"""Fills a store with many identities, from a few that were really enrolled."""

from contextlib import closing
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np

from edge_vein.directory.directory import Directory
from edge_vein.directory.documents import Credential, Person
from edge_vein.directory.matcher import Matcher
from edge_vein.matching.grid import Grid
from edge_vein.matching.template import Template
from edge_vein.recognition.gallery import BLOCK_SIZE, Block, Gallery, Member
from edge_vein.storage.store import new_id


def multiply(state: Path, identities: int) -> None:
    """Adds copies of the store's blocks, which must be full, until it holds that many identities."""
    rng = np.random.default_rng(0)
    with closing(Directory.open(state)) as directory:
        store, matcher = directory.store, directory.matcher
        blocks = list(matcher.gallery.blocks.values())
        starts = range(len(matcher.gallery.members), identities, BLOCK_SIZE)
        with store.transaction(writing=True):
            for start, original in zip(starts, cycle(blocks.copy())):
                turn, key, members = int(rng.integers(1, 32)), int(rng.integers(2**32)), []
                for number, twin in enumerate(original.members[: identities - start], start):
                    person = Person(name=f"Person {number}", card=f"1:{number}", revision=1)
                    finger = Credential(person=person.id, kind="finger", sensor=directory.sensor, revision=1)
                    store.put_documents([person.stored(), finger.stored()])
                    frames = list(store.captures(twin.id))
                    store.put_captures(each._replace(id=new_id(), credential=finger.id) for each in frames)
                    members.append(
                        Member(
                            finger.id,
                            [
                                replace(each, template=_disguised(each.template, turn, key))
                                for each in twin.references
                            ],
                        )
                    )
                blocks.append(Block(members, original.head if len(members) == BLOCK_SIZE else None))
            Matcher(matcher.pipeline, Gallery(dict(enumerate(blocks)))).save(store)


def _disguised(template: Template, turn: int, key: int) -> Grid:
    """With each cell's bits moved and some inverted, it matches only what was disguised in the same way."""
    assert isinstance(template, Grid)
    cells = template.cells << np.uint32(turn) | template.cells >> np.uint32(32 - turn)
    cells[0] ^= np.uint32(key)
    return Grid.from_cells(cells, template.redundancy)
